# `make demo` and the test targets install what they need: Debian packages, and Python packages in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock
# One worker more than cores, since many tests wait for another process.
PYTEST := $(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --dist worksteal --quiet

.PHONY: demo test test-peers faults bench lint packages peers micropython

demo: .venv/.hub
	$(BIN)/engine demo

test: packages lint
	$(PYTEST) -m 'not peers and not slow'

test-peers: packages peers .venv/.dev
	$(PYTEST) -m 'peers or slow'

faults: packages .venv/.dev
	$(BIN)/pytest --quiet --capture no --full tests/faults
	$(PYTEST) --full -m full

bench: packages .venv/.dev
	$(BIN)/python -m tests.bench.compare $(BENCH)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

packages:
	.ci/install $$(cat .ci/packages)

# The other software that tests marked `peers` need.
peers: micropython
	.ci/install $$(cat .ci/packages-peers)

# Debian has it from version 13 on. Before that it comes from conda-forge.
micropython: | $(BIN)/pip
	command -v micropython || test -x .venv/micropython/bin/micropython || .ci/install micropython 2>/dev/null || \
		micromamba create --yes --quiet --prefix $(CURDIR)/.venv/micropython --channel conda-forge micropython=1.29

$(BIN)/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/install python3 python3-venv
	$(PYTHON) -m venv .venv

.venv/.hub: pyproject.toml requirements.lock | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	touch $@ .venv/.hub

include image/targets.mk
