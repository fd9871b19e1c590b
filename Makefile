# Every target sets up .venv first, from the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test lint wheel-check gpu-check benchmarks results constraints

train: .venv/ready
	$(BIN)/python train.py experiment=reacher_sfdqn $(ARGS)

test: .venv/ready
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/ready
	.ci/check-wheel

gpu-check: .venv/ready
	$(BIN)/python benchmarks/gpu_check.py $(ARGS)

results: .venv/ready
	$(BIN)/python benchmarks/results.py $(ARGS)
	$(BIN)/python benchmarks/any_environment.py
	$(BIN)/python benchmarks/learned.py reacher
	$(BIN)/python benchmarks/learned.py puck

# The peers pin versions of their own, so they get a separate environment.
benchmarks: .venv/ready .venv-bench/ready
	.venv-bench/bin/python benchmarks/against_sb3.py
	.venv-bench/bin/python benchmarks/against_gpi_ls.py peer sfrl
	$(BIN)/python benchmarks/scaling.py

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-bench/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet $$(grep '^torch==' constraints.txt) --editable '.[bench]'
	touch $@

# After upgrading packages in .venv. Without its +cpu label, torch's pin suits any build.
constraints:
	$(BIN)/pip freeze --exclude-editable --all | grep -viE '^(pip|nvidia|cuda|triton)' | sed 's/+.*//' > constraints.txt
