# fmt: off  # FORWARD
from matchwise.tables.columns import _among  # FORWARD


def triplet_columns(columns):
    return _among(columns).triplet()  # FORWARD
