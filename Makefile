PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo setup test lint proto bench zoo gallery

demo: .venv/base.stamp
	$(BIN)/dumpgraph samples/lenet.prototext --basename out --print --format dot,svg

setup: .venv/full.stamp

test: setup
	$(BIN)/pytest --numprocesses 2

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

proto: setup
	$(BIN)/python -m grpc_tools.protoc -Idumpgraph/schema=proto --python_out=. --pyi_out=. proto/*.proto

bench: setup
	$(BIN)/python -m bench.commands
	$(BIN)/python -m bench.figures
	$(BIN)/python -m bench.pytorch_capture
	$(BIN)/python -m bench.training

zoo: setup
	$(BIN)/pip install -qq --group zoo
	$(BIN)/python -m bench.zoo

gallery: setup
	grep '^dumpgraph ' docs/gallery.md | PATH="$(CURDIR)/$(BIN):$$PATH" sh -ex

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -qq --editable .
	$(BIN)/python -m compileall -q dumpgraph
	touch $@

.venv/full.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -qq --editable '.[hf,onnx,sphinx,torch]' --group dev
	$(BIN)/python -m compileall -q dumpgraph
	touch $@
