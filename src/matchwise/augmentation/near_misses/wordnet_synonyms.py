from matchwise.augmentation.near_misses.substitutions import replace_with_wordnet_synonyms  # noqa: F401  # FORWARD
