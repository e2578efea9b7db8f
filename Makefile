PYTHON ?= python3
BIN := .venv/bin
SOURCE := eventstore projections sync cli
# Without bytecode, every `bd` that a test starts would compile itself again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup test lint format demo bench clean

setup: .venv/ready

# The checkout is linked, not copied, under the name `beadlog`: edits take effect at once, and
# mypy and import-linter see the same module names as an installed copy has.
.venv/ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet ".[server]" -r requirements-dev.txt
	site=$$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))") && \
	  rm -rf "$$site/beadlog" .venv/src build beadlog.egg-info && \
	  echo "$(CURDIR)/.venv/src" > "$$site/beadlog.pth"
	mkdir -p .venv/src/beadlog
	for folder in $(SOURCE); do ln -s ../../../$$folder .venv/src/beadlog/$$folder; done
	touch $@

test: setup
	$(BIN)/pytest -q -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix --silent --exit-zero .
	$(BIN)/ruff format --quiet .

demo: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" sh docs/demo.sh

bench: setup
	$(BIN)/pip install --quiet matplotlib
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv build dist
