PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCE := plugins encodings problems runners
FILES := $(sort $(shell find $(SOURCE) -type f -not -path '*/__pycache__/*'))

# A strict editable install links each file, so it is redone when the list of files changes.
LINKED := $(VENV)/linked-$(shell echo $(FILES) | cksum | cut -d' ' -f1)

.PHONY: demo test install benchmark

demo: install
	$(BIN)/hybridneat run bit-mirroring --generations 200 --switch 100 --seed 1 \
		--set column_regularity=0.6
	$(BIN)/hybridneat study demo
	$(BIN)/hybridneat run gymnasium --set env=Pendulum-v1 --target -200 --seed 1

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCE)
	$(BIN)/pytest -q -n auto

benchmark: install
	$(BIN)/python benchmarks/speed.py

install: $(LINKED)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(LINKED): pyproject.toml | $(BIN)/python
	rm -f $(VENV)/linked-*
	$(BIN)/python -m pip install -q -e '.[quadruped,gymnasium,onnx,ribs,dask,test]' \
		--config-settings editable_mode=strict
	touch $@
