from matchwise.training.corpus.audit import check_report, report_in_words  # noqa: F401  # FORWARD
