"""How far the tests search. `make test-long` sets LONG_TESTS=1, for the longer searches."""

import os

IS_LONG = os.environ.get("LONG_TESTS") == "1"


def effort(usual, *, long):
    """Return how many examples, problems or rows to try."""
    return long if IS_LONG else usual
