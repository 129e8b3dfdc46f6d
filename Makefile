# Each target sets up .venv if need be. To use an environment that you have activated
# (conda, say), add VENV= to the command. FRESH=1 builds the book without any stored result.
PYTHON ?= $(shell command -v python3.11 || echo python3)
VENV ?= .venv
BIN := $(if $(VENV),$(VENV)/bin/)
READY := $(if $(VENV),$(VENV)/ready)
INSTALL := $(BIN)python -m pip install --quiet --constraint constraints.txt --editable
CHAPTER ?= index

export CBTLIB_CACHE ?= $(CURDIR)/.cache
ifneq ($(wildcard ../shared/data),)
export CBTLIB_DATA ?= $(abspath ../shared/data)
endif

.PHONY: book test lint unit check-book publish lab benchmark clean
.NOTPARALLEL:

book: $(READY)
	$(BIN)cbtlib book --out _build $(if $(filter-out 0,$(FRESH)),--fresh)

test: lint unit check-book

lint: $(READY)
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy

unit: $(READY)
	OMP_NUM_THREADS=1 $(BIN)pytest -q -n 2 --ignore tests/edition

check-book: book
	$(BIN)pytest -q tests/edition
	TQDM_DISABLE=1 OMP_NUM_THREADS=1 $(BIN)pytest -q -n 2 --dist loadscope book \
		--nbval --nbval-current-env --nbval-sanitize-with tests/edition/nbval.cfg

publish: book
	$(BIN)python -m cbtlib.publishing.editions _build

lab: $(READY)
	$(if $(VENV),$(INSTALL) ".[lab]")
	test -d lab || $(BIN)cbtlib notebooks --out lab --solutions
	$(BIN)jupyter lab --ServerApp.root_dir=lab lab/$(CHAPTER).ipynb

benchmark: $(READY)
	$(BIN)python -m benchmarks

clean:
	rm -rf _build .cache

ifneq ($(VENV),)
$(READY): pyproject.toml constraints.txt
	test -x $(BIN)python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) ".[test]"
	touch $@
endif
