"""Files to rows, pairs, texts and entries, and back."""
