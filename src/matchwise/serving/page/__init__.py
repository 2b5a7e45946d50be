"""The page for trying a matcher and an FAQ, and for keeping the FAQ up to date."""
