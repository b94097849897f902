PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
SCENARIO ?= single-namespace
KUBERNETES ?= 1.17.5
KIND ?= 1.17
# The tests start the commands thousands of times, and each start would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install lint test demo sandbox chaos histories bench picture reference kind

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: $(READY)
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

demo: $(READY)
	@$(BIN)/python -m tests.sandbox demo

sandbox: $(READY)
	$(BIN)/python -m tests.sandbox run $(SCENARIO) --kubernetes $(KUBERNETES)

chaos: $(READY)
	$(BIN)/pytest -n 3 --dist worksteal tests/chaos --chaos=all $(ARGS)

histories: LIVES ?= 500
histories: SEED ?= 1
histories: $(READY)
	$(BIN)/python -m tests.histories --lives $(LIVES) --seed $(SEED) $(ARGS)

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

picture: $(READY)
	$(BIN)/python -m tests.running.picture

reference: $(READY)
	$(BIN)/python -m tests.running.reference

kind: $(READY)
	kind create cluster --name faros --config kind-configs/kubernetes-$(KIND).yaml --kubeconfig kind.kubeconfig
	$(BIN)/python -m tests.sandbox load $(SCENARIO) --kubeconfig kind.kubeconfig $(ARGS)
