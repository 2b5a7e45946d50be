"""Using a trained model: scores, decisions, explanations, search, de-duplication and exports."""
