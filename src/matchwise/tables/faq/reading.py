from matchwise.tables.faq.reader import count_in_words, read_faq  # noqa: F401  # FORWARD
