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
	$(BIN)/pytest -q -n auto

test-gits: setup
	tests/other-gits.sh -n auto tests/sync tests/cli/commands/test_sync.py tests/projections/project \
		tests/projections/integrations --ignore tests/sync/files -k "not (server or postgres)"

# Wine is slow to start a process or touch a file, so the longest tests are left out.
test-windows: setup
	tests/windows.sh tests/test_platforms.py tests/cli/commands tests/cli/flags/test_times.py \
		tests/cli/test_odd_input.py tests/cli/test_mishaps.py tests/cli/test_aftermath.py \
		tests/eventstore/test_lock.py tests/eventstore/test_transactions.py \
		tests/eventstore/test_checkpoint.py tests/projections/setup tests/sync/test_bundles.py \
		tests/sync/files/test_bd_export.py tests/sync/files/test_bookbag.py \
		tests/sync/maintenance/test_redact.py tests/sync/maintenance/test_doctor.py \
		-k "not (however_many or each_statement or mutated_header)"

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
