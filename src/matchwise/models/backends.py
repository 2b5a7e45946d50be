from matchwise.models.torch_classifier import TorchBackend  # noqa: F401  # FORWARD
