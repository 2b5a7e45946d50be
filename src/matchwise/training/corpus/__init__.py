"""A run's pairs on their way to training: read from files or the Hub, mined, split and audited."""
