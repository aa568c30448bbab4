"""A regression's data files."""

import pytest

from svmopt import InputError
from svmopt.io.numeric import read_targets


@pytest.fixture
def targets(tmp_path):
    def run(text):
        (tmp_path / "data").write_text(text)
        return read_targets(tmp_path / "data", None)[1].tolist()

    return run


@pytest.mark.parametrize(
    "text", ["x;t\n1;1,5\n2;2\n", "1.5 1:1\n2 1:2\n", "0,1,2\n1.0,1.0,1.5\n2.0,0.0,2\n"]
)
def test_targets_are_read_like_features(targets, text):
    assert targets(text) == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,t\n1,2\n\n2,NA\n", 'row 4, column "t"'),
        ("x\tt\n1\t1,250\n2\t3\n", "thousands"),
        ("x;t\n1.5;1,25\n2;3\n", "with a point"),
        ("1 1:1\nnan 1:2\n", "row 2, the first column"),
        ("0,1,2\n1,2,3\n", "a header or data"),
    ],
)
def test_a_doubtful_target_is_refused(targets, text, words):
    with pytest.raises(InputError, match=words):
        targets(text)
