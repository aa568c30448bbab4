"""Data files with real targets, or with no labels."""

import pytest

from svmopt import InputError
from svmopt.io.choice import Choice
from svmopt.io.data import read_data
from svmopt.io.targets import targets_of


def read_unlabelled(path, label):
    return read_data(path, Choice(label, role="nothing"))


@pytest.fixture
def targets(tmp_path):
    def run(text):
        (tmp_path / "data").write_text(text)
        return targets_of(read_data(tmp_path / "data", Choice(role="targets"))).tolist()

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
        ("t\n1\n2\n", "single column"),
        ("0,1,2\n1,2,3\n", "a header or data"),
    ],
)
def test_a_doubtful_target_is_refused(targets, text, words):
    with pytest.raises(InputError, match=words):
        targets(text)


@pytest.mark.parametrize("top", ["", "x\n", "petal length\n", "My data\n\nlength, in cm\n"])
def test_one_column_is_enough_without_labels(tmp_path, top):
    (tmp_path / "data").write_text(top + "1.5\n-2\n3\n")
    assert read_unlabelled(tmp_path / "data", None).X.tolist() == [[1.5], [-2], [3]]


def test_a_single_column_keeps_its_name(tmp_path):
    (tmp_path / "data").write_text("Pupils\nheight\n1.5\n2\n")
    assert read_unlabelled(tmp_path / "data", None).feature_names == ["height"]


@pytest.mark.parametrize(
    ("text", "label", "words"),
    [
        ("1\n2\n", "1", "single column"),
        ("NA\n1\n2\n", None, "row 1"),
        ("x\n#DIV/0!\n1\n2\n", None, 'row 2, column "x"'),
        ("1.5x\n1\n2\n", None, "row 1"),
        ("x\n1\n2\t3\n4\n", None, "row 3"),
        ("0\n1.5\n2.5\n", None, "a header or data"),
    ],
)
def test_a_doubtful_single_column_is_refused(tmp_path, text, label, words):
    (tmp_path / "data").write_text(text)
    with pytest.raises(InputError, match=words):
        read_unlabelled(tmp_path / "data", label)
