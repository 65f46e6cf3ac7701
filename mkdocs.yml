site_name: Nephoscope
site_description: Clouds, sun and stars from ground-based sky cameras
strict: true
# Plain file names and no script from the web, so that the site opens from a folder, offline.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
extra_javascript: [site.js]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            members_order: source
            separate_signature: true
            show_signature_annotations: true
            docstring_options: { warnings: false, returns_multiple_items: false }
nav:
  - index.md
  - Tutorials:
      - tutorial-solar.md
      - tutorial-observatory.md
      - tutorial-research.md
  - How to:
      - analyze.md
      - camera.md
      - forecast.md
      - report.md
      - station.md
      - raspberry-pi.md
      - labelling.md
      - datasets.md
      - training.md
      - evaluate.md
      - library.md
  - Reference:
      - columns.md
      - frames.md
      - api.md
      - glossary.md
  - Evidence:
      - model-card.md
      - speed.md
      - papers.md
      - experiments.md
  - development.md
