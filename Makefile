PYTHON ?= python3
VENV_PYTHON := .venv/bin/python

# An editable install remembers where it was made. This keeps a moved copy on its own source.
export PYTHONPATH := $(CURDIR)/src

# Named after what they install, so that copying or touching files installs nothing again.
INSTALLED := .venv/installed-$(firstword $(shell cat pyproject.toml constraints.txt Makefile | cksum))

LOWEST := .venv/lowest
# Between them, these use every dependency.
QUICK_TESTS := tests/api/test_referee.py tests/boltzmann/test_clusters.py \
	tests/circuits/test_binding.py tests/circuits/test_pennylane_gates.py \
	tests/circuits/test_qiskit.py tests/datasets/test_download.py tests/datasets/test_tables.py \
	tests/gates/test_simulator.py tests/hardware/test_cloud.py tests/ising/test_kernel_cache.py \
	tests/pipeline/test_arguments.py tests/pipeline/test_chain.py tests/pipeline/test_rules.py \
	tests/report/test_page.py tests/statistics/test_forecasts.py \
	tests/statistics/test_symbolic.py tests/store

.PHONY: run test test-long test-slurm test-lowest lint bench pins

run: $(INSTALLED)
	$(VENV_PYTHON) -m qreferee run quickstart

test: $(INSTALLED)-test
	$(VENV_PYTHON) -m pytest -n auto --maxprocesses 4 --dist loadfile

test-long: $(INSTALLED)-test
	$(VENV_PYTHON) -m pytest -m long

test-slurm: $(INSTALLED)-test
	tests/slurm/one_node.sh $(VENV_PYTHON) -m pytest tests/slurm

# Without the slurm extra, whose plugin would raise NumPy, and with it Numba and SciPy.
test-lowest:
	uv venv --quiet --clear --python 3.11 $(LOWEST)
	uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		--requirements pyproject.toml --extra pennylane --extra perceval --extra qiskit
	uv pip install --quiet --python $(LOWEST) hypothesis jsonschema pytest
	$(LOWEST)/bin/python -m pytest $(QUICK_TESTS)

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

# Torch is in no extra, since users bring their own build. MerLin runs on a newer one than it asks for.
$(INSTALLED)-%: | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt 'torch==2.13.0'
	$(VENV_PYTHON) -m pip install --quiet --no-deps 'merlinquantum==0.4.2'
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ $(INSTALLED)
