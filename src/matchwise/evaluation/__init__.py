"""How good a model is: metrics, baselines, robustness and the report."""
