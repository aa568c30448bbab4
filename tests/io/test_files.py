"""Data files as people save them."""

import bz2
import gzip
import io
import lzma
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from svmopt import InputError
from svmopt.base.arrays import dense
from svmopt.io import files
from svmopt.io.choice import Choice
from svmopt.io.classes import two_classes
from svmopt.io.data import read_data

X = [[0.5, 1], [1, -2.25], [3, 4], [4, 3.5]]
BODY = "0.5,1,no\n1,-2.25,no\n3,4,yes\n4,3.5,yes\n"
CLEAN = "size,age,ill\n" + BODY
ARFF = """% It's a comment
@RELATION 'ward 7'
@attribute\t'size, cm'\tinteger [0,9] % fractions stay
@attribute age REAL
@attribute ill{no, 'yes', not known}

@data
0.5,1,no % it's
{0 1, 1 -2.25}
% between
3, 4, 'yes'
{0 4,1 3.5,2 yes}
"""


def short(value):
    """Name a case without its bytes, which may hold the time."""
    return "bytes" if isinstance(value, bytes) else ascii(value)[:40]


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, CLEAN)
    return file.getvalue()


def matlab():
    savemat(file := io.BytesIO(), {"X": X})
    return file.getvalue()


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
        ("size,age,ill,\n" + BODY, "ill"),
        ("size,age,ill\n" + BODY.replace("\n", ",\n"), "ill"),
        ("1,2,3\n" + BODY, None),
        ("size,age,0\n" + BODY.replace("no", "0").replace("yes", "1"), None),
        ('"a" "b" "c"\n"1" 0.5 1 no\n"2" 1 -2.25 no\n"3" 3 4 yes\n"4" 4 3.5 yes\n', None),
        (",a,b,c\n7,0.5,1,no\n2,1,-2.25,no\n9,3,4,yes\n0,4,3.5,yes\n", None),
        (("a,b,año\n" + BODY).encode("cp1252"), "AÑO"),
        (("大きさ、,年齢,病\n" + BODY).encode("shift_jis"), None),
        (CLEAN.replace(",", "\t").encode("utf-16"), "ill"),
        (CLEAN.replace("yes", "sí").replace("sí", "si\u0301", 1), None),
        (gzip.compress(CLEAN.encode(), mtime=0), None),
        (bz2.compress(CLEAN.encode()), None),
        (lzma.compress(CLEAN.encode("utf-16")), None),
        (ARFF, None),
        (ARFF.replace("\n", "\r\n"), "ILL"),
        ("0 qid:3 1:0.5 2:1\n0 qid:3 1:1 2:-2.25\n1 qid:4 1:3 2:4\n1 qid:4 1:4 2:3.5", None),
        ("0,1,ill\n" + BODY, None),
        ("0,1,2\n" + BODY.replace("no", "0").replace("yes", "1"), None),
        (",a,b,c\n0,0.5,1,no\n1,1,-2.25,no\n2,3,4,yes\n3,4,3.5,yes\n", None),
        ("ill,a,b\n9,0.5,1\n9.0,1,-2.25\n10,3,4\n+10,4,3.5\n", "ill"),
        ("no,0.5,1\nno,1,-2.25\nYes,3,4\nYes,4,3.5\n", "1"),
        ("# patients\n-1 1:0.5 2:1\n\n-1 2:-2.25 1:1 # note\n+1 1:3 2:4\n1 1:4 2:3.5", None),
    ],
    ids=short,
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
        (CLEAN.replace("-2.25", "n/a"), '"n/a" marks a missing value.*--ignore age$'),
        (BODY.replace("0.5", "?"), "row 1, column 1.*missing value.*--ignore 1$"),
        (CLEAN.replace("-2.25", '"1,200.5"'), "thousands separator"),
        ("size,age,ill\ncm,years,\n" + BODY, "units"),
        (CLEAN + "5,5,maybe\n", "3 classes.*--classes"),
        (zipped("xl/workbook.xml"), "Excel workbook.*CSV"),
        (zipped("data.csv"), "archive; unpack"),
        (matlab(), "MATLAB.*CSV"),
        (pickle.dumps(X), "pickle"),
        ('[{"size": 1, "ill": 2}]', "JSON"),
        (bz2.compress(CLEAN.encode())[:-9], "cut off"),
        (ARFF.replace("3, 4,", "3, ?,"), 'row 11, column "age".*missing'),
        (ARFF.replace("3, 4,", "3,"), "row 11.*needs 3 values"),
        (ARFF.replace("1,no", "1,nay"), "row 8.*declares"),
        (ARFF.replace("REAL", "relational"), "row 4.*numeric, nominal"),
        (ARFF.replace("known}", "known"), "row 5"),
        ("1 0:1 1:4 2:6\n-1 0:2 1:6 2:18\n", "--kernel precomputed.*--features 0-2"),
        ("1 1:1\n-1 2:nan\n", "row 2, feature 2"),
        ("1 1:1\n-1 2:1 2:3\n", "row 2.*twice"),
        ("1 1:1\n1:2 2:1\n", "row 2.*label"),
    ],
    ids=short,
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


@pytest.mark.parametrize("text", ["1,2,é\n3,4,è\n", "a\n~{x~}\n", "# coding: latin-1\né−😀\n", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_short_unicode_file_is_never_taken_for_another_encoding(tmp_path, text, encoding):
    (tmp_path / "data").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "data") == text


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lambda x: lzma.compress(x, preset=0)]
)
def test_a_large_file_is_refused_before_it_fills_memory(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "data").write_bytes(pack(b"0" * 2**20) * 20)
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_data(tmp_path / "data")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20


def test_too_many_lines_are_refused_however_short(read):
    with pytest.raises(InputError, match="20,000,000 lines"):
        read(b"\n" * 20_000_001)


def test_sparse_arff_rows_count_as_filled_in(read):
    attributes = "".join(f"@attribute a{k} real\n" for k in range(2000))
    with pytest.raises(InputError, match=r"limit.*LIBSVM"):
        read(f"@relation r\n{attributes}@data\n" + "{}\n" * 70_000)


def test_a_long_list_of_nominal_values_is_read(read):
    values = ",".join(f"v{k}" for k in range(99))
    assert read(ARFF.replace("not known", values + ",not known"))[0] == X


@pytest.mark.parametrize("start", [0, 1])
def test_column_numbers_are_a_header_though_one_is_a_class(read, start):
    body = "".join(f"{k % 2},{k}.5,0.5,1.5\n" for k in range(4))
    header = ",".join(str(k + start) for k in range(4))
    assert read(f"{header}\n{body}", "1") == read(body, "1")
    assert len(read(f"{header}\n{body.replace('.5', '')}", "1")[0]) == 5
