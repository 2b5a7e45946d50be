from matchwise.augmentation.llm.paraphrases import Job  # noqa: F401  # FORWARD
