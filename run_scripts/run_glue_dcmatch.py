"""`accelerate launch run_scripts/run_glue_dcmatch.py FLAGS` is `matchwise train dcmatch FLAGS`."""

import sys

from matchwise.cli import main

if __name__ == "__main__":
    main(["train", "dcmatch", *sys.argv[1:]])
