"""Runs an export as it is meant to be run: in a process that has no heavy library."""

import json
import subprocess
import sys

_PROGRAM = """
import json, sys
from matchwise.cli import main

for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as stop:
        assert not stop.code, arguments
heavy = {"torch", "transformers", "sentence_transformers", "sklearn", "datasets"} & set(sys.modules)
assert not heavy, heavy
"""


def run_without_torch(*commands):
    listed = json.dumps([list(map(str, command)) for command in commands])
    done = subprocess.run([sys.executable, "-c", _PROGRAM, listed], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
