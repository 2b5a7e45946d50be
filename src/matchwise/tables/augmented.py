from matchwise.tables.pairs import ADDED_COLUMNS, ORIGINAL_STAGE, generated_rows, is_augmented  # noqa: F401  # FORWARD
