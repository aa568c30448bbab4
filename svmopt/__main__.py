"""``python -m svmopt``."""

from svmopt.cli import app

app(prog_name="svmopt")
