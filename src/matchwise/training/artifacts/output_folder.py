from matchwise.training.output_folder import PREDICTIONS_FILE, RESULTS_FILE  # noqa: F401  # FORWARD
