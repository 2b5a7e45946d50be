from matchwise.augmentation.llm.calls import parse_sentences  # noqa: F401  # FORWARD
