"""Embedders and cross-encoders: finding their files, running them in torch or as graphs, and exporting them."""
