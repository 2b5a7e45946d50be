from matchwise.tables.cells import UNLABELLED, spelling, two_class_id  # noqa: F401  # FORWARD
