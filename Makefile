PYTHON ?= python3
VENV_PYTHON := .venv/bin/python

# An editable install remembers where it was made. This keeps a moved copy on its own source.
export PYTHONPATH := $(CURDIR)/src

# Named after what they install, so that copying or touching files installs nothing again.
INSTALLED := .venv/installed-$(firstword $(shell cat pyproject.toml constraints.txt | cksum))

.PHONY: run test test-long test-slurm lint bench pins

run: $(INSTALLED)
	$(VENV_PYTHON) -m qreferee run quickstart

test: $(INSTALLED)-test
	$(VENV_PYTHON) -m pytest -n auto --maxprocesses 4 --dist loadfile

test-long: $(INSTALLED)-test
	$(VENV_PYTHON) -m pytest -m long

test-slurm: $(INSTALLED)-test
	tests/slurm/one_node.sh $(VENV_PYTHON) -m pytest tests/slurm

lint: $(INSTALLED)-test
	$(VENV_PYTHON) -m ruff check .
	$(VENV_PYTHON) -m ruff format --check .
	$(VENV_PYTHON) -m mypy
	$(VENV_PYTHON) .venv/bin/lint-imports

bench: $(INSTALLED)-bench
	$(VENV_PYTHON) benchmarks/all.py

pins:
	echo '# The versions that `make` installs. `make pins` rewrites this file.' > constraints.txt
	uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file .venv/pins.txt
	cat .venv/pins.txt >> constraints.txt

$(VENV_PYTHON):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"qreferee needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(INSTALLED): | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(INSTALLED)-%: | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ $(INSTALLED)
