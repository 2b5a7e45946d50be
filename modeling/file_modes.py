from .pretrained import follow_umask  # noqa: F401  # FORWARD
