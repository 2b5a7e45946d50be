"""`accelerate launch run_scripts/run_dasa.py FLAGS` is `matchwise train dasa FLAGS`."""

import sys

from matchwise.cli import main

if __name__ == "__main__":
    main(["train", "dasa", *sys.argv[1:]])
