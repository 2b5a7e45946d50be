from matchwise.tables.messages import at_lines, counted, listed, quoted_list, shown  # noqa: F401  # FORWARD
