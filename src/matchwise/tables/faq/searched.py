from matchwise.tables.faq.reader import read_searched  # noqa: F401  # FORWARD
