"""The progress bar of a long job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

Advance = Callable[[float], object]


@contextmanager
def progress(total: int, description: str = "Scoring", unit: str = "pair") -> Iterator[Advance]:
    """A bar on standard error for a job that takes a while."""
    # A job may advance by a fraction, which is not for showing.
    layout = "{l_bar}{bar}| {n:,.0f}/{total:,} [{elapsed}<{remaining}, {rate_fmt}]"
    # One item has no progress to show, however long a cold start makes it take.
    with tqdm(
        total=total, desc=description, unit=unit, delay=3, mininterval=1, bar_format=layout, disable=total <= 1
    ) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))


def unwatched(done: float) -> None:
    """The `Advance` of a job with no bar."""
