"""Which methods the command line leaves out as too slow."""

import numpy as np
import pytest

from svmopt import Problem
from svmopt.solving.slow import unasked


@pytest.mark.parametrize(("shape", "is_skipped"), [((20_000, 300), True), ((100, 50_000), False)])
def test_smo_is_left_out_on_many_wide_rows_and_not_on_few(shape, is_skipped):
    names, slow = unasked(Problem(np.ones(shape), np.arange(shape[0]) % 2))
    assert ("smo" in slow) == ("smo" not in names) == is_skipped
