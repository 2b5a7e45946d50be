from matchwise.tables.table import BadRows, Cells, Fault, Row, Table, unique_names  # noqa: F401  # FORWARD
