from .layers_dasa import Lattice  # noqa: F401  # FORWARD
