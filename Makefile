PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTHON38 := $(CURDIR)/.venv/python38

DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

DEMO_INSTALLED := .venv/.installed-for-demo

.PHONY: install python38 older-rsl-rl demo test test-system test-slow check format

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --quiet -c constraints.txt -e '.[dev]'
	touch $@

# The package alone, from wheels: none of the other engines or the tools for development.
$(DEMO_INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --quiet --only-binary :all: -c constraints.txt -e .
	touch $@

# For the tests of Isaac Gym's worker and of Unitree's script, which use it once it is there.
python38: $(PYTHON38)/.installed
export LEGGED_AMP_TEST_PYTHON38 ?= $(if $(wildcard $(PYTHON38)/.installed),$(PYTHON38)/bin/python)

$(PYTHON38)/.installed: | $(INSTALLED)
	micromamba create --quiet --yes --prefix $(PYTHON38) --channel conda-forge python=3.8 pip pytorch-cpu=1.13.1 'numpy<1.25'
	$(PYTHON38)/bin/python -m pip install --disable-pip-version-check --quiet mujoco==3.2.3
	$(PYTHON38)/bin/python -m pip install --disable-pip-version-check --quiet --no-deps onnxruntime==1.19.2
	touch $@

# The versions that mjlab and Isaac Lab pin, for the plug-in's tests.
older-rsl-rl: .venv/rsl-rl/5.4.2 .venv/rsl-rl/5.5.1
export LEGGED_AMP_TEST_RSL_RL ?= $(wildcard $(CURDIR)/.venv/rsl-rl/*)

.venv/rsl-rl/%: | $(INSTALLED)
	$(BIN)/python -m pip install --disable-pip-version-check --quiet --no-deps --target $@ rsl-rl-lib==$*

demo: $(DEMO_INSTALLED)
	$(BIN)/legged-amp train a1 --out $(DEMO)
	$(BIN)/legged-amp report $(DEMO)

# Compiled first, for where Python keeps no bytecode by itself: the tests start many processes.
test: install
	$(BIN)/python -m compileall -q legged_amp
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

test-system: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup -m system

test-slow: install
	$(BIN)/python -m pytest -m slow

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python scripts/write_settings_page.py
