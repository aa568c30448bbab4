import pytest

from svmopt import InputError
from svmopt.io.choice import Choice
from svmopt.io.data import read_data

ROWS = "\n1,30,1\n1,35,0\n-1,50,1\n-1,61,0\n"
PAIRS = "1 1:0.5 4:.50\n-1 2:1\n1 3:-2 5:1\n-1 1:3\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **choice):
        (tmp_path / "data").write_text(text, encoding="utf-8")
        return read_data(tmp_path / "data", Choice(**choice))

    return read


@pytest.mark.parametrize(
    ("header", "role"),
    [
        ("class,age,smoker", "classes"),
        ("Label,age,smoker", "classes"),
        ("# class,age,smoker", "classes"),
        ("TARGET,0,1", "classes"),
        ("target,class,smoker", "targets"),
    ],
)
def test_a_column_that_is_named_as_the_label_is_the_label(read, header, role):
    data = read(header + ROWS, role=role)
    assert data.labels == ["1", "1", "-1", "-1"]
    assert data.X.tolist() == [[30, 1], [35, 0], [50, 1], [61, 0]]
    assert "--label" in data.remarks[0]


@pytest.mark.parametrize(
    ("header", "choice"),
    [
        ("class,age,smoker", {"label": "smoker"}),
        ("class,age,smoker", {"features": ["class,age"]}),
        ("class,age,smoker", {"ignore": ["class"]}),
        ("class,age,smoker", {"classes": ["0,1"]}),
        ("class,age,label", {}),
        ("sign,class,survived", {}),  # four classes, so it is no label
    ],
)
def test_the_last_column_stays_the_label_where_flags_or_values_say_so(read, header, choice):
    assert read(header + ROWS, **choice).labels == ["1", "0", "1", "0"]


@pytest.mark.parametrize("choice", [{}, {"classes": ["1.0,-1.0"]}])
def test_a_named_label_may_spell_a_number_in_several_ways(read, choice):
    data = read("class,age,smoker" + ROWS.replace("\n1,30", "\n+1,30"), **choice)
    assert data.labels == ["+1", "1", "-1", "-1"]


def test_a_regression_keeps_a_class_as_a_feature_and_says_so(read):
    data = read("class,age,fare" + ROWS, role="targets")
    assert data.labels == ["1", "0", "1", "0"]
    assert "--label class" in data.remarks[0]


def test_two_columns_with_such_names_need_the_flag(read):
    with pytest.raises(InputError, match="--label"):
        read("class,target,smoker" + ROWS)


def test_a_class_that_is_called_target_is_no_header(read):
    assert read("1,target\n2,decoy\n3,target\n").labels == ["target", "decoy", "target"]


def test_a_model_with_no_labels_notes_a_feature_with_such_a_name(read):
    assert "--label class" in read("class,age,smoker" + ROWS, role="nothing").remarks[0]


@pytest.mark.parametrize(
    "text",
    [PAIRS.replace("4:", "4: "), PAIRS.replace(":", ":\t"), "4 5 2\n" + PAIRS, "4 5\n" + PAIRS],
)
def test_libsvm_with_spaced_values_or_a_size_line_reads_as_the_clean_file(read, text):
    data, clean = read(text), read(PAIRS)
    assert data.labels == clean.labels
    assert data.X.toarray().tolist() == clean.X.toarray().tolist()


def test_a_size_line_shows_that_a_file_is_cut_off(read):
    with pytest.raises(InputError, match="cut off"):
        read("5 5 2\n" + PAIRS)


def test_an_empty_value_does_not_take_the_next_pair(read):
    with pytest.raises(InputError, match="feature 1: the cell is empty"):
        read(PAIRS.replace("1:0.5", "1:"))


@pytest.mark.parametrize(
    ("text", "role", "flag"),
    [
        ("y,x1,x2" + ROWS, "classes", "--label y"),
        ("Y,x1,x2" + ROWS.replace("-1", "0"), "classes", "--label Y"),
        ("y,x1,x2" + ROWS, "targets", "--label y"),
        ("sign,x1,x2" + ROWS, "classes", "--label sign"),
        (ROWS, "classes", "--label 1"),
    ],
)
def test_a_feature_that_looks_like_the_label_is_noted(read, text, role, flag):
    data = read(text, role=role)
    assert data.labels == ["1", "0", "1", "0"]
    assert [remark.endswith(f"add {flag}.") for remark in data.remarks] == [True]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("y,x1,x2" + ROWS, {"label": "x2"}),
        ("y,x1,x2" + ROWS, {"features": ["y,x1"]}),
        ("y,x1,x2" + ROWS, {"ignore": ["y"]}),
        ("y,x1,label" + ROWS, {}),
        ("x1,x2,y" + ROWS, {}),
        ("x,y,z" + ROWS, {"role": "targets"}),
        ("a,b,c" + ROWS.replace(",0", ",-1"), {}),
    ],
)
def test_a_label_that_is_not_in_doubt_needs_no_note(read, text, choice):
    assert not any("Note" in remark for remark in read(text, **choice).remarks)
