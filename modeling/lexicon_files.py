from .lexicon import Senses, read_lines, read_senses, unquoted  # noqa: F401  # FORWARD
