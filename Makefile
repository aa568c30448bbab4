PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	.venv/bin/svmopt demo

test: .venv/installed-for-tests
	.venv/bin/pytest -n auto

lint: .venv/installed-for-tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

# The tests compare with LIBSVM, whose build needs a C++ compiler.
.venv/installed-for-tests: .venv/installed
	.venv/bin/pip install --quiet --editable '.[test]'
	touch $@
