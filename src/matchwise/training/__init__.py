"""The training commands, and `MatchingTrainer`. Start reading at `run.py`."""
