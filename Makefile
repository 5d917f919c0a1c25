PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The demo has an environment of its own, which shows that grading needs no torch.
DEMO_VENV := .venv-demo
PINS_VENV := .venv-pins
# The one version that is chosen, not resolved: see CONTRIBUTING.md.
TORCH := torch==2.13.0
GPU_PYTHON ?= 3.12
EVERYTHING := '.[train,test]'
INSTALL := -m pip install --quiet --disable-pip-version-check

# Makes the environment that holds the target, and installs $(1) there. Older pips cannot pin build tools.
define install
$(PYTHON) -m venv $(@D)
$(@D)/bin/python $(INSTALL) --constraint constraints.txt --upgrade pip
$(@D)/bin/python $(INSTALL) --constraint constraints.txt --build-constraint constraints.txt --editable $(1)
@touch $@
endef

.PHONY: help demo test check bench wheels pins programs python

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-6s %s\n", $$1, $$2 }' Makefile

demo: $(DEMO_VENV)/.installed ## Grade a few synthetic studies, with no server, torch or GPU
	@rm -rf demo/home demo/studies demo/truth demo/overlays
	$(DEMO_VENV)/bin/thyrad phantoms demo
	env -u THYRAD_DATABASE_URL -u THYRAD_BROKER_URL THYRAD_HOME=demo/home \
		$(DEMO_VENV)/bin/thyrad grade demo/studies --overlays demo/overlays
	@echo "The pictures are in demo/overlays, and what was really there is in demo/truth."

# Hundreds of processes start, so the bytecode is written first. The slow acceptance tests keep their place at the front.
test: check programs ## Install what is needed, then run every check and test
	$(BIN)/python -m compileall -q pipeline worker training migrations
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

check: $(VENV)/.installed ## Lint, format, types and import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: $(VENV)/.installed programs ## Time the service beside a textbook chain (ARGS=--help)
	$(BIN)/python -m tests.benchmarks.service $(ARGS)

wheels: $(VENV)/.installed ## Download what `python -m tests.gpu` needs on an offline PyTorch machine
	rm -rf .gpu-wheels
	$(BIN)/python -m pip download --quiet --no-deps --only-binary :all: --dest .gpu-wheels \
		--python-version $(GPU_PYTHON) --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
		--constraint constraints.txt --requirement tests/gpu/requirements.txt

pins: python ## Resolve every version anew, into constraints.txt
	$(PYTHON) -m venv --clear $(PINS_VENV)
	$(PINS_VENV)/bin/python $(INSTALL) --upgrade pip hatchling editables
	$(PINS_VENV)/bin/python $(INSTALL) --no-compile $(TORCH) --editable $(EVERYTHING)
	$(PINS_VENV)/bin/python -m pip freeze --all --exclude-editable > $(PINS_VENV)/frozen
	{ echo '# Written by `make pins`.'; sed 's/+.*//' $(PINS_VENV)/frozen; } > constraints.txt
	rm -r $(PINS_VENV)

$(DEMO_VENV)/.installed: pyproject.toml constraints.txt | python
	$(call install,.)

$(VENV)/.installed: pyproject.toml constraints.txt | python programs
	$(call install,$(EVERYTHING))

programs:
	@.ci/install-programs

python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("thyrad needs Python 3.11 or newer: try make PYTHON=python3.12")'
