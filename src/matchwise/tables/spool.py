from matchwise.tables.pairs import ROWS_A_CHUNK, SpooledPairs, spool_pairs  # noqa: F401  # FORWARD
