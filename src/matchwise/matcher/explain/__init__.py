"""The evidence behind a decision."""
