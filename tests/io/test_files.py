"""Data files as people save them."""

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from svmopt import InputError
from svmopt.base.arrays import dense
from svmopt.io.choice import Choice
from svmopt.io.classes import two_classes
from svmopt.io.data import read_data

X = [[0.5, 1], [1, -2.25], [3, 4], [4, 3.5]]
BODY = "0.5,1,no\n1,-2.25,no\n3,4,yes\n4,3.5,yes\n"
CLEAN = "size,age,ill\n" + BODY


@pytest.fixture
def read(tmp_path):
    def run(content, label=None):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        data = read_data(path, Choice(label))
        return dense(data.X).tolist(), two_classes(data)[0].tolist()

    return run


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (CLEAN, None),
        (BODY, None),
        (CLEAN, "ILL"),
        (CLEAN.replace(",", "\t"), None),
        (CLEAN.replace(",", "   "), None),
        (CLEAN.replace(",", " , "), None),
        (CLEAN.replace(",", ";").replace(".", ","), None),
        (BODY.replace(",", ";").replace(".", ","), None),
        ("sep=;\n" + CLEAN.replace(",", ";"), None),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r"), None),
        ("\n" + CLEAN.replace("\n", "\n,,\n\n"), None),
        (CLEAN.replace("\n", ",,\n"), None),
        ("Ward 7; spring, 2020\n\n" + CLEAN, None),
        ("Patients,,\n" + CLEAN, None),
        ("Exported 12:30\n" + CLEAN, None),
        ("Study A, March, 2024\n" + CLEAN, None),
        ("400.5,380,ill\n" + BODY, "ill"),
        ("Patients\n" + BODY, None),
        ("0,1,ill\n" + BODY, None),
        ("0,1,2\n" + BODY.replace("no", "0").replace("yes", "1"), None),
        (",a,b,c\n0,0.5,1,no\n1,1,-2.25,no\n2,3,4,yes\n3,4,3.5,yes\n", None),
        ("ill,a,b\n9,0.5,1\n9.0,1,-2.25\n10,3,4\n+10,4,3.5\n", "ill"),
        ("no,0.5,1\nno,1,-2.25\nYes,3,4\nYes,4,3.5\n", "1"),
        ("# patients\n-1 1:0.5 2:1\n\n-1 2:-2.25 1:1 # note\n+1 1:3 2:4\n1 1:4 2:3.5", None),
    ],
)
def test_a_file_gives_the_same_data_however_it_was_saved(read, content, label):
    assert read(content, label) == (X, [-1, -1, 1, 1])


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_files_from_scikit_learn_are_read(read, tmp_path, zero_based):
    rows = np.array([[0, 0, 0], [0, 2.5, 0], [1, 0, 1e-9]])
    dump_svmlight_file(rows, [0, 1, 1], str(tmp_path / "peer"), zero_based=zero_based)
    assert read((tmp_path / "peer").read_bytes()) == (rows.tolist(), [-1, 1, 1])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("a,b,c\n", "no rows"),
        ("1\n2\n", "single column"),
        (CLEAN.replace("-2.25", ""), 'row 3, column "age": the cell is empty'),
        (CLEAN.replace("-2.25", "NaN"), 'row 3, column "age".*NaN'),
        (CLEAN.replace("-2.25", "\x1b[2J"), r'row 3, column "age": "\\x1b\[2J" is text'),
        (BODY.replace("0.5", "half"), "row 1, column 1.*text"),
        (BODY.replace("0.5,1,no", "0.5,1"), "row 1 has 2 cells"),
        (CLEAN.replace("3,4,yes", "3,4,5,yes"), "row 4 has 4 cells"),
        (CLEAN.replace("3,4,yes", "3,4,"), "row 4.*label is empty"),
        (CLEAN.replace("3,4,yes", "3,4,Yes"), "3 classes.*letter case"),
        (CLEAN.replace("yes", "no"), "one class"),
        (CLEAN.replace("yes", "NA"), "missing"),
        ("1,234\tno\n567\tyes\n", "thousands"),
        ("1,5;no\n1.500;yes\n", "with a point"),
        ("a b\n7 0.5 no\n2 3 yes\n", "row 1 has 2 cells.*each column a name"),
        ("1.5,2,O\n0,0,0\n1,1,1\n", "3 classes"),
        ("NA,2\n" + BODY, "row 1 has 2 cells"),
        ("1.5;2;1\n" + BODY, "row 1 has 1 cells"),
        (",a,b\n7,1,no\n7,2,yes\n", "--ignore 1.*--features 1-2"),
        (CLEAN.encode("utf-16-le"), "NUL.*UTF-8"),
        ("1 1:1\n-1 2000000000:1\n", "row 2.*limit"),
        ("1 1:1\n-1 2:nan\n", "row 2, feature 2"),
        ("1 1:1\n-1 2:1 2:3\n", "row 2.*twice"),
        ("1 1:1\n1:2 2:1\n", "row 2.*label"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)
