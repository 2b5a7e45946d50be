from matchwise.calibration.thresholds import DEFAULT_TARGET_PRECISION, Targets, check_target  # noqa: F401  # FORWARD
