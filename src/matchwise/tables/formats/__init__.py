"""Bytes to rows and back: CSV, JSON, Excel and Parquet. Nothing here knows of pairs."""
