# `make demo` and the test targets install what they need: Debian packages, and Python packages in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock
# One worker more than cores, since many tests wait for another process.
PYTEST := $(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --dist worksteal --quiet

.PHONY: demo test test-peers faults bench lint bytecode packages peers micropython zigbee2mqtt esphome zigbee matter pi

# Without Zigbee, for want of a Python that is new enough, the demo has only no lamp to pair.
demo: .venv/.hub
	-@$(MAKE) --no-print-directory --quiet zigbee
	$(BIN)/engine demo

test: packages lint bytecode
	$(PYTEST) -m 'not peers and not slow'

test-peers: packages peers bytecode
	$(PYTEST) -m 'peers or slow'

faults: packages bytecode
	$(BIN)/pytest --quiet --capture no --full tests/faults
	$(PYTEST) --full -m full

bench: packages .venv/.dev
	$(BIN)/python -m tests.bench.compare $(BENCH)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Under PYTHONDONTWRITEBYTECODE, each of the hundreds of hubs that the tests start would compile the source anew.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q engine_sdk firmware_bridge hub integrations

packages:
	.ci/install $$(cat .ci/packages)

# The other software that tests marked `peers` need.
peers: micropython zigbee2mqtt esphome zigbee matter pi
	.ci/install $$(cat .ci/packages-peers)

# Debian has it from version 13 on. Before that it comes from conda-forge.
micropython: | $(BIN)/pip
	command -v micropython || test -x .venv/micropython/bin/micropython || .ci/install micropython 2>/dev/null || \
		micromamba create --yes --quiet --prefix $(CURDIR)/.venv/micropython --channel conda-forge micropython=1.29

# Zigbee2MQTT needs a newer Node than Debian's. No serial port is opened, so nothing has to be compiled.
ZIGBEE2MQTT := $(CURDIR)/.venv/zigbee2mqtt
ZIGBEE2MQTT_VERSION := 2.14.1
zigbee2mqtt: $(ZIGBEE2MQTT)/.$(ZIGBEE2MQTT_VERSION)

$(ZIGBEE2MQTT)/.$(ZIGBEE2MQTT_VERSION): | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(ZIGBEE2MQTT)/node --channel conda-forge nodejs=22.22
	PATH="$(ZIGBEE2MQTT)/node/bin:$$PATH" npm install --prefix $(ZIGBEE2MQTT) --loglevel error --no-package-lock --no-audit \
		--no-fund --ignore-scripts --omit=optional zigbee2mqtt@$(ZIGBEE2MQTT_VERSION)
	touch $@

# ESPHome needs a newer Python than the hub does. It builds its firmware for this machine with g++ alone.
ESPHOME := $(CURDIR)/.venv/esphome
ESPHOME_VERSION := 2026.10.0
ESPHOME_NODE := tests/integrations/esphome/shed.yaml
esphome: $(ESPHOME)/.built

$(ESPHOME)/.$(ESPHOME_VERSION): | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(ESPHOME)/python --channel conda-forge python=3.13 pip
	$(ESPHOME)/python/bin/pip install --quiet --no-compile --root-user-action ignore esphome==$(ESPHOME_VERSION)
	touch $@

$(ESPHOME)/.built: $(ESPHOME)/.$(ESPHOME_VERSION) $(ESPHOME_NODE)
	.ci/install g++
	cp $(ESPHOME_NODE) $(ESPHOME)
	$(ESPHOME)/python/bin/esphome --quiet compile $(ESPHOME)/shed.yaml
	touch $@

# zha needs Python 3.12. Where the machine has none so new, it comes from conda-forge.
ZIGBEE := .venv/environments/zigbee/requirements.txt
zigbee: $(ZIGBEE)

$(ZIGBEE): integrations/zigbee/requirements.lock | .venv/.hub
	@echo "Installing the libraries for Zigbee, which takes up to a minute."
	$(BIN)/engine plugins install zigbee || { command -v micromamba >/dev/null && \
		micromamba create --yes --quiet --prefix $(CURDIR)/.venv/python3.13 --channel conda-forge python=3.13 && \
		$(BIN)/engine plugins install zigbee --python .venv/python3.13/bin/python; }

# The Matter Server needs a newer Python too. Its devices are made with matter.js, on the Node of Zigbee2MQTT.
MATTER := $(CURDIR)/.venv/matter
MATTER_SERVER_VERSION := 8.1.2
MATTER_JS_VERSION := 0.18.2
matter: $(MATTER)/.server-$(MATTER_SERVER_VERSION) $(MATTER)/.devices-$(MATTER_JS_VERSION)

$(MATTER)/.server-$(MATTER_SERVER_VERSION): | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(MATTER)/python --channel conda-forge python=3.13 pip libnl
	$(MATTER)/python/bin/pip install --quiet --no-compile --root-user-action ignore \
		'python-matter-server[server]==$(MATTER_SERVER_VERSION)'
	touch $@

$(MATTER)/.devices-$(MATTER_JS_VERSION): | zigbee2mqtt
	PATH="$(ZIGBEE2MQTT)/node/bin:$$PATH" npm install --prefix $(MATTER) --loglevel error --no-package-lock --no-audit \
		--no-fund --ignore-scripts --omit=optional @matter/main@$(MATTER_JS_VERSION) @matter/nodejs@$(MATTER_JS_VERSION)
	touch $@

# The Pi coding agent, and TypeScript to check our extension against its types. They run on that Node too.
pi: .venv/pi/.installed

.venv/pi/.installed: $(wildcard tests/hub/changes/pi/package*.json) | zigbee2mqtt
	mkdir -p $(@D) && cp $^ $(@D)
	PATH="$(ZIGBEE2MQTT)/node/bin:$$PATH" npm ci --prefix $(@D) --loglevel error --no-audit --no-fund --ignore-scripts \
		--omit=optional
	touch $@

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
