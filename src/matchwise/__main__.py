"""`python -m matchwise`, and so `accelerate launch -m matchwise`."""

from matchwise.cli import main

main()
