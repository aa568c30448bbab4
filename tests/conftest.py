import signal

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from svmopt.cli import app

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


@pytest.fixture
def svmopt_command(tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
