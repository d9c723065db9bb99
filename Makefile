PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers/bin
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1

.PHONY: figures test lint site bench

figures: .venv/ready
	$(BIN)/agency reproduce

test: .venv/ready
	$(BIN)/python -m pytest -n 2 --dist loadfile --nbval --nbval-current-env notebooks tests agency

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

site: .venv/ready
	$(BIN)/python tools/build_site.py

bench: .venv/ready .venv-peers/ready
	$(BIN)/python benchmarks/quality.py
	$(BIN)/python benchmarks/speed.py
	$(PEERS)/python benchmarks/peer_uct.py
	$(PEERS)/python benchmarks/peer_dice.py
	$(BIN)/python benchmarks/report.py

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[paper,test]"
	touch $@

.venv-peers/ready: pyproject.toml benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	$(PEERS)/python -m pip install --quiet -r benchmarks/peers.txt -e .
	touch $@
