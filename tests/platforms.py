"""Marks for the tests that Windows cannot run."""

import os

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
