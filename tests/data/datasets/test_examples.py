import pytest

from edgetask import InputError
from edgetask.data.datasets import match_classes, read_examples
from tests.data.datasets.samples import put

ROWS = [('Good, "really"', "1"), ("Café", "0")]


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"Good, ""really""",1\nCafé,0\n',
        '\ufeffsep=;\r\nLabel;Text;\r\n1;"Good, ""really""";\r\n;;\r\n0;Café;\r\n',
        'My reviews,\n\nid,sentence,label\n7, "Good, ""really""",1\n8,Café,0',
        'sentence\tlabel\nGood, "really"\t1\nsentence\tlabel\nCafé\t0\n',
        'Review\tStars\r\n"Good, ""really"""\t1\r\nCafé\t0\r\n'.encode("utf-16"),
        'text,label\r"Good, ""really""",1\rCafé,0\r'.encode("cp1252"),
        '{"text": "Good, \\"really\\"", "label": 1}\n\n{"label": "0", "text": "Café"}\n',
        '[{"text": "Good, \\"really\\"", "label": 1},\n{"text": "Café", "label": 0}]',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read_examples(put(tmp_path / "data.txt", content)) == ROWS


def test_stray_quotes_in_a_tsv_do_not_join_rows(tmp_path):
    path = put(tmp_path / "a.tsv", 'text\tlabel\n"Open\t1\nmiddle\t0\nshut"\t1\n')
    assert read_examples(path) == [('"Open', "1"), ("middle", "0"), ('shut"', "1")]


def test_a_spreadsheets_cell_may_hold_a_line_break(tmp_path):
    path = put(tmp_path / "a.tsv", 'text\tlabel\n"one\ntwo"\t1\n')
    assert read_examples(path) == [("one\ntwo", "1")]


def test_pairs_and_named_columns(tmp_path):
    path = put(tmp_path / "a.csv", "index,question,sentence,label,mine\n0,Why?,Because,yes,no\n")
    assert read_examples(path) == [(("Why?", "Because"), "yes")]
    assert read_examples(path, columns=["sentence", "Mine"]) == [("Because", "no")]
    with pytest.raises(InputError, match=r"no column 'sentense'\. Did you mean 'sentence'"):
        read_examples(path, columns=["sentense", "label"])


def test_files_are_found_from_the_table(tmp_path):
    files = [put(tmp_path / "photos" / "a.jpg", b""), put(tmp_path / "images" / "b.png", b"")]
    path = put(tmp_path / "labels.csv", "file,index\nphotos\\a.jpg,3\nb.png,4\ngone.jpg,5\n")
    assert read_examples(path) == [(files[0], "3"), (files[1], "4"), (tmp_path / "gone.jpg", "5")]


def test_class_folders_skip_what_systems_leave(tmp_path):
    kept = [put(tmp_path / name, b"") for name in ("cat/a.JPG", "cat/more/b.png", "dog/c.jpg")]
    for name in ("cat/._a.JPG", "cat/Thumbs.db", "__MACOSX/cat/a.jpg", ".git/x.png"):
        put(tmp_path / name, b"")
    (tmp_path / "dog" / "loop").symlink_to(tmp_path / "dog")
    put(tmp_path / "dog" / "note.txt", "Woof\r\n")
    assert read_examples(tmp_path) == list(zip(kept, ["cat", "cat", "dog"], strict=True))
    assert read_examples(tmp_path, modality="text") == [("Woof", "dog")]
    with pytest.raises(InputError, match="one folder for each class, with audio files"):
        read_examples(tmp_path, modality="audio")


def test_incomplete_rows_and_totals_are_reported(tmp_path):
    path = put(tmp_path / "a.csv", "text,label\nfine,1\nunlabelled,\nTotal,1\n")
    with pytest.warns(UserWarning, match="line 3, 4"):
        assert read_examples(path) == [("fine", "1")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nok,1\nwell, fine,1\n", "line 3: expected 2 columns, got 3"),
        ('text,label\nok,1\n"open,1\nnext,0\n', "line 3: expected a cell that opens"),
        ("good,1\nbad,0\n", "expected headings such as 'text,label', got 'good,1'"),
        ("index\tsentence\n0\tgood\n", "expected headings"),
        ("text,label\n", "got none"),
        ('{"text": "a", "label": 1}\n{"text": }', "line 2"),
        (b"PK\x03\x04", "spreadsheet"),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_examples(put(tmp_path / "a.csv", content))


def test_labels_match_by_name():
    classes = ["Hot dog", "tench, Tinca tinca", "crane", "crane", "airplane", "C", "C++"]
    labels = ["hot_dog", "Tinca tinca", "crane", "aeroplane", "c++", "emu", "1"]
    assert match_classes(labels, classes) == {
        "hot_dog": 0,
        "Tinca tinca": 1,
        "aeroplane": 4,
        "c++": 6,
    }


def test_numbers_are_positions_unless_they_are_names():
    labels = ["1", "0.0", "1E+00", "-1", "7", "0.5"]
    assert match_classes(labels, ["no", "yes"]) == {"1": 1, "0.0": 0, "1E+00": 1}
    assert match_classes(["1", "2.0"], ["1", "2", "3"]) == {"1": 0, "2.0": 1}


def test_labels_that_cannot_be_placed_are_errors():
    with pytest.raises(InputError, match="from 0 to 2, got 1 to 3"):
        match_classes(["1", "2", "3"], ["a", "b", "c"])
    with pytest.raises(InputError, match=r"\('pos'\).*\('a', 'b'\), but none is"):
        match_classes(["pos"], ["a", "b"])
