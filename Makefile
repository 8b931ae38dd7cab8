# Needs only python3, 3.15 or later. Whatever a target installs stays in .tools/ and .venv/.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python .venv --constraints requirements.lock --editable .

# Without cached bytecode, every process would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint format bench faults lock

run: .venv/run
	@$(BIN)/decimal-web serve $(ARGS)

# One process more than there are cores, because many tests wait for a server.
test: .venv/develop
	$(BIN)/pytest --numprocesses=$$(($$(getconf _NPROCESSORS_ONLN) + 1)) --maxprocesses=4 --dist=worksteal $(ARGS)

lint: .venv/develop
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/djlint --lint templates
	$(BIN)/lint-imports
	data=$$(mktemp -d) && trap 'rm -r "$$data"' EXIT && DECIMAL_DATA_DIR=$$data $(BIN)/decimal-web makemigrations --check --dry-run

format: .venv/develop
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# Each script at its full size. The fault harness has a target of its own.
bench: .venv/develop
	@for name in $$(grep -l '^if __name__' benchmarks/*.py | xargs -n1 basename | sed 's/\.py$$//' | grep -vx faults); do \
	    echo "== $$name"; $(BIN)/python -m benchmarks.$$name || exit; \
	done
	$(BIN)/python -m benchmarks.pages --database postgres

faults: .venv/develop
	$(BIN)/python -m benchmarks.faults $(ARGS)

# Keeps the locked versions; ARGS=--upgrade takes newer ones.
lock: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.15 --no-header --no-annotate \
	    pyproject.toml --all-extras --group test --group lint --output-file requirements.lock $(ARGS)

.venv/run: pyproject.toml requirements.lock | .venv
	@echo "Installing Decimal Web into .venv"
	@$(INSTALL)
	@touch $@

.venv/develop: pyproject.toml requirements.lock | .venv
	@echo "Installing Decimal Web and its development tools into .venv"
	@$(INSTALL) --group test --group lint
	@touch $@

.venv: | $(UV)
	@$(UV) venv --quiet --python $(PYTHON) .venv

# A python3 may have pip but no venv module, or the other way round.
$(UV):
	@$(PYTHON) -m pip install --quiet --target .tools uv 2>/dev/null \
	    || ($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv)
