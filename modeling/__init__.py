"""The code that travels inside a checkpoint. `matchwise.modeling` exports its models, and registers them.

Every other file here is copied into checkpoints, and must run where matchwise is not installed. So the folder is flat,
and its files reach one another only by `from .x import y`. This file imports nothing, so that exports and the command's
help can use the files that work on plain text without loading torch or transformers.
"""
