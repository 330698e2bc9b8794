"""Text files, vocabularies and tokens."""

import numpy as np
import pytest

import sporeling as ms
import sporeling.dataset as ds
from sporeling.dataset import text, transforms


def rows(dataset):
    return [[x.tolist() for x in row] for row in dataset.create_tuple_iterator(output_numpy=True)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_become_padded_numbers(tmp_path, encoding, newline):
    (tmp_path / "a.txt").write_text("the café\n\nthe end is near", encoding, newline=newline)
    lines = ds.TextFileDataset(tmp_path / "*.txt", shuffle=False).map(text.WhitespaceTokenizer())
    vocab = text.Vocab.from_dataset(lines, top_k=3, special_tokens=["<pad>", "<unk>"])
    assert vocab.vocab() == {"<pad>": 0, "<unk>": 1, "the": 2, "café": 3, "end": 4}
    numbers = lines.map([text.Lookup(vocab, "<unk>"), transforms.PadEnd([3], 0)])
    assert rows(numbers.batch(2)) == [[[[2, 3, 0], [2, 4, 1]]]]
    with pytest.raises(RuntimeError, match="'is' is not in the vocabulary"):
        rows(lines.map(text.Lookup(vocab)))


def test_a_table_is_typed_by_its_defaults(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('n;x;note\r\n1;;"a;\r\nb"\r\n\r\n; 2.5;\r\n', "utf-8-sig", newline="")
    table = ds.CSVDataset(path, ";", [7, 0.5, "-"], shuffle=False)
    assert table.get_col_names() == ["n", "x", "note"]
    assert table.output_types()[:2] == [np.int32, np.float32]
    assert rows(table) == [[1, 0.5, "a;\r\nb"], [7, 2.5, "-"]]
    with pytest.raises(RuntimeError, match=r"t\.csv:3: invalid literal"):
        ds.CSVDataset(path, ";", [0, 0.0, 0])
    path.write_bytes("n\ncafé".encode("latin-1"))
    with pytest.raises(RuntimeError, match=r"t\.csv:2 is not UTF-8"):
        ds.CSVDataset(path)


PIECES = text.Vocab.from_list(["un", "##aff", "##able", "a"])


@pytest.mark.parametrize(
    ("transform", "given", "expected"),
    [
        (text.UnicodeCharTokenizer(), "né🌱", ["n", "é", "🌱"]),
        (text.PythonTokenizer(lambda line: line.split("-")), "a-b", ["a", "b"]),
        (text.WordpieceTokenizer(PIECES), ["unaffable", "unx"], ["un", "##aff", "##able", "[UNK]"]),
        (text.CaseFold(), "Straße", "strasse"),
        (text.RegexReplace(r"(\d)", "<$1>", False), "a1b2", "a<1>b2"),
        (text.AddToken("<end>", False), ["a"], ["a", "<end>"]),
        (text.Truncate(2), [1, 2, 3], [1, 2]),
        (text.SlidingWindow(2), [1, 2, 3], [[1, 2], [2, 3]]),
        (text.Ngram([1, 2], ("_", 3)), ["a", "b"], ["a", "b", "_ a", "a b"]),
        (text.ToNumber(ms.int8), ["1", "-7"], [1, -7]),
        (transforms.PadEnd([3], "<pad>"), ["a"], ["a", "<pad>", "<pad>"]),
        (transforms.Concatenate(prepend=np.array([0])), [1, 2], [0, 1, 2]),
    ],
)
def test_transform(transform, given, expected):
    assert transform(given).tolist() == expected


def test_a_vocabulary_answers_both_ways_and_refuses_repeats(tmp_path):
    (tmp_path / "vocab.txt").write_text("b,9\na,3\n")
    vocab = text.Vocab.from_file(tmp_path / "vocab.txt", ",", None, ["<unk>"], False)
    assert (vocab.tokens_to_ids("a"), vocab.tokens_to_ids(["<unk>", "z"])) == (1, [2, -1])
    assert vocab.ids_to_tokens([0, 9]) == ["b", ""]
    with pytest.raises(ValueError, match="'a' is given 2 times"):
        text.Vocab.from_list(["a"], ["a"])
    with pytest.raises(RuntimeError, match="300 does not fit int8"):
        text.ToNumber(ms.int8)("300")


def test_an_id_that_does_not_fit_its_type_is_refused():
    with pytest.raises(RuntimeError, match="300 does not fit int8"):
        text.Lookup(text.Vocab.from_dict({"a": 300}), data_type=ms.int8)(np.array(["a"]))


@pytest.mark.parametrize(
    ("files", "error"), [([], ValueError), (None, TypeError), ([3], TypeError)]
)
def test_files_must_be_named(files, error):
    with pytest.raises(error, match="'dataset_files'"):
        ds.TextFileDataset(files)
