"""The limits on input, all far above real use. docs/file-formats.md states them."""

MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_COLUMNS = 2_000
MAX_JSON_DEPTH = 64
MAX_UNPACKED_BYTES = 1 << 30

# How many leading rows decide the separator, the header and the columns. Every later row is held to that choice.
SAMPLE_ROWS = 500
