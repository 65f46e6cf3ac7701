PYTHON ?= python3
# The demo has its own environment, to show that the bare install is enough.
BARE = .venv-demo
FULL = .venv
# Users' paths reach the shell through the environment, so that none is read as a command.
export DEMO_IMAGES := $(or $(value IMAGES),demo/rendered-skies)
unexport IMAGES

.PHONY: demo test lint docs

demo: $(BARE)/installed
ifeq ($(value IMAGES),)
	@rm -rf demo/rendered-skies
	@$(BARE)/bin/nephoscope samples demo/rendered-skies
endif
	@$(BARE)/bin/nephoscope analyze --format table --overlays demo/overlays --overwrite \
		-- "$$DEMO_IMAGES" || test $$? = 1
ifeq ($(value IMAGES),)
	@rm -rf demo/rendered-run
	@$(BARE)/bin/nephoscope samples demo/rendered-run --run
	@echo "An hour of cloud drifting from 250 degrees. Its last rows, with the forecast:"
	@$(BARE)/bin/nephoscope analyze demo/rendered-run/frames --format table --overwrite \
		--camera demo/rendered-run/camera.toml --forecast 2,5,10,15 --movie demo/forecast.gif \
		> demo/forecast.txt
	@sed -n '1p;52,$$p' demo/forecast.txt
	@echo "Open demo/forecast.gif to watch it."
endif
	@echo "The overlays are in demo/overlays. The command is $(BARE)/bin/nephoscope."

test: $(FULL)/installed
	$(FULL)/bin/pytest

lint: $(FULL)/installed
	$(FULL)/bin/ruff check .
	$(FULL)/bin/ruff format --check .
	$(FULL)/bin/mypy
	$(FULL)/bin/lint-imports

docs: $(FULL)/installed
	$(FULL)/bin/mkdocs build
	@echo "Open site/index.html. To search it too, run $(FULL)/bin/mkdocs serve."

$(BARE)/installed: pyproject.toml
	$(PYTHON) -m venv $(BARE)
	$(BARE)/bin/pip install --quiet --disable-pip-version-check -e .
	@touch $@

$(FULL)/installed: pyproject.toml
	$(PYTHON) -m venv $(FULL)
	$(FULL)/bin/pip install --quiet --disable-pip-version-check -e ".[dev]"
	@touch $@
