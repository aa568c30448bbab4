PYTHON ?= python3
# The newest Python for which every dependency has a wheel.
NEWEST_PYTHON ?= python3.14
PYTEST_ARGS ?= -n auto --dist worksteal
# Idle BLAS threads spin by default, which takes the cores from the other test processes.
export OPENBLAS_THREAD_TIMEOUT ?= 4

.PHONY: demo test test-long test-oldest test-newest lint docs

demo: .venv/installed
	.venv/bin/svmopt demo

test: .venv/installed-for-tests
	.venv/bin/pytest $(PYTEST_ARGS)

# The same tests, with more examples in each random search.
test-long: .venv/installed-for-tests
	LONG_TESTS=1 .venv/bin/pytest $(PYTEST_ARGS)

test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest $(PYTEST_ARGS)

test-newest: .venv-newest/installed
	.venv-newest/bin/pytest $(PYTEST_ARGS)

lint: .venv/installed-for-tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# The manual, as a site that opens from docs/_site/index.html.
docs: .venv/installed-for-docs
	rm -rf docs/reference docs/_site
	.venv/bin/sphinx-build --quiet --fail-on-warning docs docs/_site

.venv/installed-for-docs: .venv/installed
	.venv/bin/pip install --quiet --editable '.[docs]'
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

# The tests compare with LIBSVM, whose build needs a C++ compiler.
.venv/installed-for-tests: .venv/installed
	.venv/bin/pip install --quiet --editable '.[test]'
	touch $@

# Each dependency at its minimum in pyproject.toml. PYTHON must be the oldest one supported, as old
# releases have no wheels for a newer one.
.venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet uv
	$(@D)/bin/uv pip compile --quiet --python $(@D) --resolution lowest-direct --extra dask \
		--output-file $(@D)/pins.txt pyproject.toml
	$(@D)/bin/uv pip install --quiet --python $(@D) --constraint $(@D)/pins.txt --editable '.[test]'
	touch $@

.venv-newest/installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --editable '.[test]'
	touch $@
