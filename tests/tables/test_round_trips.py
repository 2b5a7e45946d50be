"""Random tables in every dialect read back as the same rows or are refused, and never as other rows."""

import csv
import gzip
import io
import json
import random
import re
from collections import Counter

import pytest

from matchwise import MatchwiseError
from matchwise.tables.output import write_table
from matchwise.tables.pairs import read_pair_files

TABLES = 400
ENGLISH = ["where is", "my parcel", "reset the PIN", "café au lait", "don’t close", "refund", "it is late"]
CHINESE = ["怎么修改密码", "我的订单", "申请退款", "在哪里", "可以开发票吗"]
AWKWARD = [
    '"',
    '"',
    '""',
    "'",
    ",",
    ", ",
    ";",
    "\t",
    "|",
    "\n",
    "\r\n",
    "\r",
    "\\",
    " ",
    "=",
    "-",
    "#",
    "{",
    "null",
    "1",
]
HEADERS = [("text_a", "text_b", "label"), ("Question 1", "Question 2", "is_duplicate"), ("句子1", "句子2", "标签")]
SPELLINGS = [("0", "1"), ("0.0", "1.0"), ("no", "yes"), ("FALSE", "TRUE"), ("not_duplicate", "duplicate")]
QUOTING = {"minimal": csv.QUOTE_MINIMAL, "all": csv.QUOTE_ALL, "texts": csv.QUOTE_NONNUMERIC}


def random_text(rng, words, awkward):
    pieces = rng.choices(words, k=rng.randint(1, 3)) + rng.choices(awkward, k=rng.choice([0, 0, 1, 2, 4]))
    rng.shuffle(pieces)
    return "".join(pieces).strip()


def random_file(rng):
    """A file's bytes, the rows that it holds, and the name of its dialect."""
    dialect = rng.choice([*QUOTING, "bare", "bare", "json", "jsonl"])
    separator, line_end = rng.choice(",\t;|"), rng.choice(["\n", "\r\n", "\r"])
    is_chinese = rng.random() < 0.5
    awkward = AWKWARD
    if dialect == "bare":
        awkward = [piece for piece in AWKWARD if not set(piece) & {separator, "\r", "\n"}]
    is_labelled = rng.random() < 0.8
    texts = lambda: random_text(rng, CHINESE if is_chinese else ENGLISH, awkward)  # noqa: E731
    rows = [(texts(), texts(), rng.randint(0, 1) if is_labelled else None) for _ in range(rng.randint(1, 8))]

    header, spelled = rng.choice(HEADERS if is_chinese else HEADERS[:2]), rng.choice(SPELLINGS)
    order = rng.choice([(0, 1, 2), (2, 0, 1)]) if is_labelled else (0, 1)
    grid = [list(header), *([a, b, spelled[label or 0]] for a, b, label in rows)]
    grid = [[cells[position] for position in order] for cells in grid]
    if rng.random() < 0.3:
        grid = [[first, *cells] for first, cells in zip(["id", *range(5001, 5009)], grid, strict=False)]

    if dialect in ("json", "jsonl"):
        records = [dict(zip(grid[0], cells, strict=True)) for cells in grid[1:]]
        values = [records] if dialect == "json" else records
        indent, escape = rng.choice([None, 2]), rng.random() < 0.5
        text = "".join(json.dumps(value, ensure_ascii=escape, indent=indent) + "\n" for value in values)
        text = text.replace("\n", line_end)
    else:
        if rng.random() < 0.3:
            del grid[0]
        elif rng.random() < 0.3:
            grid[:0] = [["Support pairs"], []]
        if rng.random() < 0.2:
            grid.insert(rng.randint(1, len(grid)), [""] * len(grid[-1]))
        if is_another_table_too(grid, separator, dialect):
            return random_file(rng)
        text = f"sep={separator}{line_end}" if rng.random() < 0.1 else ""
        text += line_end.join(join(cells, separator, dialect) for cells in grid) + rng.choice(["", line_end])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "gb18030" if is_chinese else "cp1252"])
    if encoding == "utf-8-sig" and any(re.match(r"'+\s*[=-]", text) for row in rows for text in row[:2]):
        return random_file(rng)  # These are the very bytes of a guarded formula.
    content = text.encode(encoding)
    return gzip.compress(content) if rng.random() < 0.1 else content, rows, dialect


def join(cells, separator, dialect):
    if dialect == "bare":
        return separator.join(map(str, cells))
    line = io.StringIO()
    csv.writer(line, delimiter=separator, quoting=QUOTING[dialect]).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def is_another_table_too(grid, separator, dialect):
    """Whether a more usual dialect gives the same bytes for other rows, so that no reader could know."""
    lines = [join(cells, separator, dialect) for cells in grid if any(cells)]
    if separator == "," and all("\t" in line for line in lines):
        return True
    if dialect != "bare":
        return False
    if any(re.fullmatch(r'"([^"]|"")*"', str(cell)) for cells in grid for cell in cells):
        return True
    try:
        by_the_standard = list(csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return False
    # Labels show where rows end, and so does a tab, but an unlabelled CSV has only the standard to go by.
    is_unlabelled = not any(str(cell) in spelled for cell in grid[-1] for spelled in SPELLINGS)
    return is_unlabelled and separator != "\t" and len(by_the_standard) < len(lines)


def read_back(path):
    (pairs,) = read_pair_files([path])
    return list(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))


def test_a_file_gives_its_own_rows_or_is_refused(write):
    refused, written = Counter(), Counter()
    for seed in range(TABLES):
        content, rows, dialect = random_file(random.Random(seed))
        written[dialect] += 1
        try:
            assert read_back(write(content)) == rows, f"seed {seed}: {content!r}"
        except MatchwiseError:
            refused[dialect] += 1
    # A reader that refused everything would pass the loop.
    assert all(refused[dialect] <= 0.02 * written[dialect] for dialect in written), refused


def test_damaged_bytes_never_raise_anything_else(write):
    outcomes = Counter()
    for seed in range(TABLES // 3):
        rng = random.Random(seed)
        content = bytearray(random_file(rng)[0])
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.choice([0, 1, 5, 1000])] = rng.randbytes(rng.randint(0, 2))
        try:
            outcomes[bool(read_back(write(bytes(content))))] += 1
        except MatchwiseError as error:
            assert "pairs.txt" in str(error)
            outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "xlsx"])
def test_our_own_output_reads_back_exactly(tmp_path, extension):
    awkward = [*AWKWARD, "+", "@", "'=", "\x08", "_x0008_", "😀"]
    for seed in range(5 if extension == "xlsx" else 60):
        rng = random.Random(seed)
        texts = [random_text(rng, ENGLISH + CHINESE, awkward) for _ in range(200 if extension == "xlsx" else 8)]
        rows = [(a, b, rng.randint(0, 1)) for a, b in zip(texts[::2], texts[1::2], strict=True)]
        write_table(tmp_path / f"out.{extension}", ["text_a", "text_b", "label"], rows)
        assert read_back(tmp_path / f"out.{extension}") == rows, f"seed {seed}"
