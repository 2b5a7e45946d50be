from matchwise.tables.faq.reader import count_in_words, read_faq  # noqa: F401  # FORWARD

# fmt: off  # FORWARD
_NAMES = (
    "question_columns",
    "answer_column",
    "id_column",
    "split_on",
    "fill_down",
    "skip_bad_rows",
    "encoding",
)  # FORWARD


def read_entries(path, options):
    return read_faq(path, **dict(zip(_NAMES, options, strict=True)))  # FORWARD
