CALIBRATION_FILE = "calibration.json"  # FORWARD
