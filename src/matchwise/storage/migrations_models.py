"""What earlier releases wrote into a model's folder, and this one does not."""

# The checkpoint code that has since been merged into other files. A folder that holds one of these still owns it.
RETIRED_CODE_FILES = (
    *("encoders.py", "file_modes.py", "graph_dasa.py", "japanese.py", "lexicon_files.py", "losses_dcmatch.py"),
    *("operators_dasa.py", "own_embeddings.py", "packing_probe.py"),
)
