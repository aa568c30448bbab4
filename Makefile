PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	.venv/bin/svmopt demo

test: .venv/installed
	.venv/bin/pytest -n auto

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable '.[test]'
	touch $@
