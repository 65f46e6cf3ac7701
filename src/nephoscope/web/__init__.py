"""The styles, chart and picture viewer that every page shares.

They are plain scripts that add to the global `Nephoscope`, and set no inline style, so they work
both served under a strict Content-Security-Policy and pasted into one offline file.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
STYLES = "shared.css"
#: In the order of loading.
SCRIPTS = ("elements.js", "clock.js", "bins.js", "gestures.js", "chart.js", "viewer.js")
