from matchwise.calibration.thresholds import Thresholds  # noqa: F401  # FORWARD
