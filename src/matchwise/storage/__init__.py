"""What is kept on disk: SQLite files, atomic writes, caches, and the migrations of earlier formats."""
