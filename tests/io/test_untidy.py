"""Tables with comments, stray quotation marks, aligned columns and other clutter."""

import io

import numpy as np
import pytest

from svmopt import InputError
from svmopt.io.choice import Choice
from svmopt.io.data import read_data

X, LABELS = [[0.5, 1], [1, -2.25], [3, 4], [4, 3.5]], ["0", "0", "1", "1"]
BODY = "0.5,1,0\n1,-2.25,0\n3,4,1\n4,3.5,1\n"
ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute y {0,1}\n@data\n"


@pytest.fixture
def read(tmp_path):
    def run(text, **choice):
        (tmp_path / "data").write_text(text)
        return read_data(tmp_path / "data", Choice(**choice))

    return run


def led_by(cells, separator=","):
    lines = zip(cells, BODY.replace(",", separator).splitlines(), strict=True)
    return "".join(f"{cell}{separator}{line}\n" for cell, line in lines)


@pytest.mark.parametrize(
    ("text", "ignore"),
    [
        ("# made by a script\n#\n\n# seeds 1, 2, 3\n" + BODY, []),
        ("# one\n# two, or more; 3\na b y\n" + BODY.replace(",", " "), []),
        ("# 7,7,1\n" + BODY, []),
        ("#,a,b,y\n" + led_by("1234"), ["#"]),
        ("# of rooms,a,b,y\n" + led_by("2232"), ["# of rooms"]),
        (led_by(["#ff0000", "#N/A", "#00ff00", "#"]), ["1"]),
        (BODY + "\x1a", []),
        ("0.5\t1\t0\n1\t\t-2.25\t0\n3\t4 1\n4\t3.5\t\t1\n", []),
        ('"a" "b" "y"\n' + led_by(['"7"', '"2"', '"9"', '"4"'], " "), ["1"]),
        (led_by(["2020-01-31 12:30"] * 4, " "), ["1-2"]),
        (led_by(["7\t12:30"] * 4, "\t"), ["1-2"]),
        (led_by(['"He said', "so", 'it is 12"', "no"], "\t"), ["1"]),
        (led_by(["so", '"He said', "so", "no"]), ["1"]),
        (led_by(['"two, or\nthree"', "so", "so", "no"]), ["1"]),
        (ARFF + BODY.replace(",", "\t"), []),
        (ARFF + BODY.replace("\n", ",\n"), []),
    ],
)
def test_every_row_is_read(read, text, ignore):
    data = read(text, ignore=ignore)
    assert (data.X.tolist(), data.labels) == (X, LABELS)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_numpys_header_names_the_columns(read, separator):
    header = "A title\n" + separator.join(["id", "a", "b", "y"])
    table = np.column_stack([[7, 2, 9, 4], X, [0, 0, 1, 1]])
    np.savetxt(file := io.StringIO(), table, "%g", separator, header=header)
    data = read(file.getvalue())
    assert (data.X.tolist(), data.feature_names, data.lines) == (X, ["a", "b"], [3, 4, 5, 6])
    assert (data.other_columns, data.notes[1]) == (["id"], "line 1 taken as a comment")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (led_by(["so", '"two\nlines"', "so", "no"]), "row 2 has a line break"),
        (led_by(["so", '"open', "so", "no"]), "quotation marks taken as text"),
        ("2019,2020,2021,2022\n" + led_by("5555"), "line 1 taken as data"),
    ],
)
def test_a_doubtful_reading_is_noted(read, text, note):
    assert note in read(text, ignore=["1"], role="targets").notes[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a b y\n" + led_by("7294", " "), "add --ignore 1"),
        (("a,b,y\n" + BODY) * 2, "row 6 repeats the header.*--classes"),
        ("1\t\t2\t0\n\t3\t4\t1\n5\t6\t\t1\n", "the cell is empty"),
    ],
)
def test_clutter_that_is_refused_is_named(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_a_first_row_of_a_class_that_was_asked_for_is_no_header(read):
    assert read("1,2,w\n2,3,u\n3,1,v\n", classes=["w,v"]).labels == ["w", "v"]


@pytest.mark.parametrize("header", ["", "a,b,y\n", "a,b,true\n", "A title\na,b,y\n"])
@pytest.mark.parametrize("labels", ["0011", "ppqq", ["True", "False", "False", "False"]])
def test_true_and_false_are_one_and_zero(read, header, labels):
    rows = ["True,FALSE", "false,TRUE", "False,False", "False,True"]
    data = read(header + "".join(f"{x},{y}\n" for x, y in zip(rows, labels, strict=True)))
    assert data.X.tolist() == [[1, 0], [0, 1], [0, 0], [0, 1]]
    assert (data.labels, data.feature_names) == (list(labels), ["a", "b"] if header else None)


def test_numpys_footer_is_a_comment(read):
    table = np.column_stack([X, [0, 0, 1, 1]])
    np.savetxt(file := io.StringIO(), table, "%g", ",", header="a,b,y", footer="4 rows\nend")
    data = read(file.getvalue() + "\n")
    assert (data.X.tolist(), data.notes[1:]) == (X, ["lines 6-7 taken as a comment"])


DISTANCES = "km;age;kind\n12.500;3;a\n80.000;7;b\n950;1;a\n45.300;5;b\n"


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        (DISTANCES, {}),
        (DISTANCES.replace(";", "\t"), {}),
        (DISTANCES.replace("950", "9.500"), {}),
        (DISTANCES, {"label": "km", "ignore": ["kind"], "role": "targets"}),
    ],
)
def test_a_point_that_may_separate_thousands_is_noted(read, text, choice):
    note = read(text, **choice).remarks[-1]
    assert 'row 2, column "km": "12.500" is read as 12.5,' in note
    assert "thousands" in note


@pytest.mark.parametrize(
    "text",
    [
        DISTANCES.replace(";", ","),
        DISTANCES.replace("45.300", "45.3"),
        DISTANCES.replace("45.300", "0.300"),
        DISTANCES.replace("950", "1950"),
        DISTANCES.replace(";7;", ";7.5;"),
        DISTANCES.replace("950", "9.500").replace(";", "\t"),
    ],
)
def test_a_point_that_the_file_shows_to_be_decimal_needs_no_note(read, text):
    data = read(text)
    assert data.X[:2, 0].tolist() == [12.5, 80]
    assert not data.remarks
