from .modeling_dcmatch import view_divergences  # noqa: F401  # FORWARD
