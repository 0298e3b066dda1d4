WANTED := python$(shell cat .python-version)
PYTHON ?= $(if $(shell $(WANTED) -V 2>/dev/null),$(WANTED),python3)
VENV := .venv
BIN := $(VENV)/bin
SOURCE := plugins encodings problems runners
FILES := $(sort $(shell find $(SOURCE) -type f -not -path '*/__pycache__/*'))

# A strict editable install links each file, so it is redone when the list of files changes.
LINKED := $(VENV)/linked-$(shell echo $(FILES) | cksum | cut -d' ' -f1)
EXTRAS_demo := gymnasium
EXTRAS_all := gymnasium,onnx,ribs,dask,test

# pip is told to compile no bytecode, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install benchmark

demo: $(LINKED)-demo
	$(BIN)/hybridneat run bit-mirroring --generations 200 --switch 100 --seed 1 \
		--set column_regularity=0.6
	$(BIN)/hybridneat study demo
	$(BIN)/hybridneat run gymnasium --set env=Pendulum-v1 --target -200 --seed 1

test:
	$(MAKE) -j 2 lint $(VENV)/pybullet
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: $(LINKED)-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCE)

benchmark: install
	$(BIN)/python benchmarks/speed.py

install: $(LINKED)-all $(VENV)/pybullet

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(LINKED)-%: pyproject.toml | $(BIN)/python
	rm -f $(VENV)/linked-*
	$(BIN)/python -m pip install -q --no-compile -e '.[$(EXTRAS_$*)]' --config-settings editable_mode=strict
	touch $@

# PyBullet has no wheel. It compiles much sooner without debug symbols and newer C++ headers.
$(VENV)/pybullet: | $(BIN)/python
	CFLAGS='-O1 -w' CXXFLAGS='-O1 -w -std=gnu++11' $(BIN)/python -m pip install -q 'pybullet>=3.2.7'
	touch $@
