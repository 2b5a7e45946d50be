from matchwise.augmentation.llm.client import open_llm, tally  # noqa: F401  # FORWARD
