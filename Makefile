PYTHON ?= python3
BIN := .venv/bin
# Without bytecode, every `bd` that a test starts would compile itself again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup test test-gits test-windows lint format demo bench clean

setup: .venv/ready

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable . --group dev
	touch $@

test: setup
	$(BIN)/pytest -q -n auto --dist worksteal -m "not long"

test-gits: setup
	tests/other-gits.sh -n auto tests/sync tests/cli/commands/test_sync.py tests/projections/project \
		tests/projections/integrations --ignore tests/sync/files -k "not (server or postgres)"

# Every test that can run there. ARGS=tests/sync runs one folder.
test-windows: setup
	tests/windows.sh $(ARGS)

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
	$(BIN)/pip install --quiet matplotlib "eventsourcing==9.5.*"
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv build dist
