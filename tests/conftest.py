import gc
import signal

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from svmopt.cli import app
from tests.effort import IS_LONG

matplotlib.use("Agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or else every full garbage collection walks all that the tests have imported


@pytest.fixture
def short_searches(monkeypatch):
    """Have `svmopt.claims` try the first of its problems only. The docs' examples try them all."""
    if not IS_LONG:
        monkeypatch.setattr("svmopt.claims.search.PROBLEMS", 80)


@pytest.fixture
def svmopt_command(tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def skl2onnx():
    """skl2onnx 1.20 cannot be imported beside scikit-learn 1.10."""
    return pytest.importorskip("skl2onnx", exc_type=ImportError)
