import pytest

from matchwise import MatchwiseError
from matchwise.tables.labels import TWO_CLASSES, LabelScheme
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files

TWO = ("no_match", "match")


@pytest.fixture
def labels(write):
    """Read a file for each string of labels, and give the last file's ids and scheme."""

    def labels(*files, scheme=None, **options):
        contents = ["text_a;text_b;label\n" + "".join(f"a;b;{x}\n" for x in file.split("|")) for file in files]
        paths = [write(content, f"file{number}") for number, content in enumerate(contents, 1)]
        pairs = read_pair_files(paths, ReadOptions(**options), scheme and LabelScheme(scheme))[-1]
        return pairs.labels, pairs.scheme and pairs.scheme.names

    return labels


@pytest.mark.parametrize(
    "file",
    [
        *["1|0", "1.0|0.0", "1,0|0,0", "1e0|0e0", "１|０", "TRUE|false", "Yes| no", "y|N", "是|否", "相似|不相似"],
        *["Duplicate|Not Duplicate", "duplicate|non-duplicate", "same|different", "match|mismatch", "匹配|不匹配"],
    ],
)
def test_two_class_spellings_are_ordered_by_meaning(labels, file):
    assert labels(file) == ([1, 0], TWO)
    for names in (TWO, ("LABEL_0", "LABEL_1"), ("not_equivalent", "equivalent")):
        assert labels(file, scheme=names) == ([1, 0], names)


@pytest.mark.parametrize(
    ("file", "options", "ids", "names"),
    [
        ("2|0|1.0", {}, [2, 0, 1], ("0", "1", "2")),
        ("10|9|8", {}, [2, 1, 0], ("8", "9", "10")),
        ("-1|-2|0", {}, [1, 0, 2], ("-2", "-1", "0")),
        ("1|-1|", {}, [1, 0, None], ("-1", "1")),
        ("1|-1|0|NA||n/a", {}, [1, None, 0, None, None, None], TWO),
        ("-1|-1.0", {}, [None, None], None),
        ("1|1", {}, [1, 1], TWO),
        ("1|-1|0", {"label_order": "-1,0,1"}, [2, 0, 1], ("-1", "0", "1")),
        ("Full|none|NA", {"label_order": ["none", "part", "full"]}, [2, 0, None], ("none", "part", "full")),
        ("1|0", {"label_order": "1,0"}, [0, 1], ("1", "0")),
        ("是的|略有", {"label_order": "略有，是的"}, [1, 0], ("略有", "是的")),
        ("2.9|3|4,5|-1", {"label_threshold": 3}, [0, 1, 1, None], TWO),
        ("-1|-0.5|0.5", {"label_threshold": 0}, [0, 0, 1], TWO),
        ("2|0", {"scheme": ("LABEL_0", "LABEL_1", "LABEL_2")}, [2, 0], ("LABEL_0", "LABEL_1", "LABEL_2")),
        ("blue|green", {"scheme": TWO, "label_order": "green,blue"}, [1, 0], TWO),
        ("1|0|1|maybe", {"skip_bad_rows": True}, [1, 0, 1], TWO),
    ],
)
def test_schemes(labels, file, options, ids, names):
    assert labels(file, **options) == (ids, names)


def test_the_first_file_with_labels_settles_the_scheme(labels):
    assert labels("1|2|3", "3|2") == ([2, 1], ("1", "2", "3"))
    assert labels("1|0", "yes|no") == ([1, 0], TWO)
    assert labels("-1|1", "-1|-1") == ([0, 0], ("-1", "1"))
    assert labels("0|1", "-1|-1") == ([None, None], None)
    assert labels("NA", "0|1|2", "1") == ([1], ("0", "1", "2"))


def test_what_could_surprise_is_said(labels, caplog):
    labels("1|NA|0|-1")
    assert "2 unlabelled rows (empty, NA or -1), on lines 3, 5" in caplog.text
    assert labels("0|1", "-1|1")[0] == [0, 1]
    assert "exactly -1 and 1" in caplog.text
    labels("0|1|11|0|1")
    assert "the classes 0, 1, 11 leave gaps. If one is a slip, see line 4" in caplog.text
    labels("0|1", label_threshold=3)
    assert "every score is below --label_threshold 3" in caplog.text


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["red|amber"], {}, "file1, line 2: .* 'red', 'amber'.*--label_order"),
        (["red|amber|1"], {"skip_bad_rows": True}, "--label_order"),
        (["1|0|#DIV/0!"], {}, "line 4: .*'#DIV/0!'.*--skip_bad_rows"),
        (["unrelated|related|duplicate"], {}, "line 4: .*'duplicate' and 'related' may be one class or two"),
        (["0|1|0.5"], {"skip_bad_rows": True}, "line 4: .*graded score.*--label_threshold"),
        (["|".join(map(str, range(12)))], {}, "runs from 0 to 11"),
        (["0|1,000"], {}, "line 3: .*'1,000'"),
        (["3|3"], {}, "the only label"),
        (["0|1", "0|2"], {}, "file2, line 3: the label '2' is not one of the classes 'no_match', 'match'"),
        (["0|1|2", "yes"], {}, "file2, line 2: the label 'yes'"),
        (["low|1"], {"label_order": "low,high"}, "line 3: the label '1'"),
        (["4|high"], {"label_threshold": 3}, "line 3: the label 'high' is not a number"),
        (["4"], {"label_threshold": 3, "scheme": ("0", "1", "2")}, "the model has 3"),
        (["low"], {"label_order": "high,low", "scheme": ("low", "high")}, "the model's classes are 'low', 'high'"),
        (["low"], {"label_order": "low,mid,high", "scheme": TWO}, "one label for each class"),
        (["1"], {"label_order": "low,Low"}, "two or more different labels"),
        (["1"], {"label_order": "a,b", "label_threshold": 1}, "Pass only one"),
        (["1"], {"label_threshold": float("nan")}, "finite number"),
    ],
)
def test_refusals(labels, files, options, message):
    with pytest.raises(MatchwiseError, match=message):
        labels(*files, **options)


def test_a_scheme_is_rebuilt_from_its_names():
    assert LabelScheme(["no_match", "match"]) == TWO_CLASSES
    with pytest.raises(MatchwiseError, match="two or more"):
        LabelScheme(("LABEL_0",))
