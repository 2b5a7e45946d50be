from matchwise.tables.cells import as_number, as_string  # noqa: F401  # FORWARD
