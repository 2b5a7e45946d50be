"""`train auto`: a cross-encoder and a tuned embedder, joined with a ready matcher's signals."""
