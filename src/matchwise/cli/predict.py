"""`matchwise predict` and `matchwise explain`."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from matchwise.cli import options
from matchwise.cli.printing import harmless, print_json, print_text
from matchwise.tables.options import ReadOptions

if TYPE_CHECKING:
    from rich.text import Text

    from matchwise.matcher.explanation import Explanation, LatticeWord
    from matchwise.serving.cluster import Cluster

_COLOURS = {"match": "bold green", "review": "bold yellow", "no_match": "bold red"}
_REASONS = {"subject": "another subject", "intent": "another intent", "both": "another subject and another intent"}
_SENSES_SHOWN = 2


def predict(
    model: options.Model,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The pairs, or - for standard input.")],
    output: options.Output = None,
    order: options.Order = "canonical",
    device: options.Device = None,
    threads: options.Threads = None,
    ray: options.Ray = None,
    text_columns: options.TextColumns = None,
    skip_bad_rows: options.SkipBadRows = False,
    encoding: options.Encoding = None,
    threshold: options.Threshold = None,
) -> None:
    """Score pairs. Each row keeps its columns, and gains a score, a prediction and a decision.

    The new columns are the fields of `Prediction`. The file is checked and then streamed, so it may be of any size.
    """
    from matchwise.tables.output import check_output_path
    from matchwise.tables.pairs import spool_pairs

    # The files first, so that a mistake in them is reported before torch has to load.
    check_output_path(output, file)
    reading = ReadOptions(text_columns, skip_bad_rows=skip_bad_rows, encoding=encoding)
    with spool_pairs(file, reading) as pairs, cluster_at(ray, device) as cluster:
        from matchwise.matcher.loading import load_engine
        from matchwise.matcher.result_files import write_streamed_predictions

        engine = load_engine(model, order=order, threshold=threshold, device="cpu" if cluster else device)
        write_streamed_predictions(output, engine, pairs, partial(cluster.predict, engine) if cluster else None)


def cluster_at(address: str | None, device: str | None) -> AbstractContextManager["Cluster | None"]:
    """The cluster that `--ray` names, if it was given."""
    if address is None:
        return nullcontext()
    from matchwise.serving.cluster import connect

    return connect(address, device)


def explain(
    model: options.Model,
    text_a: Annotated[str, typer.Argument(metavar="TEXT_A", help="The first text, in quotes.")],
    text_b: Annotated[str, typer.Argument(metavar="TEXT_B", help="The second text.")],
    as_json: options.AsJson = False,
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Decide one pair, and say why. `--json` prints the fields of `Explanation`."""
    from rich.console import Console

    from matchwise.matcher.matcher import Matcher

    explanation = Matcher.from_pretrained(model, device=device).explain(text_a, text_b)
    if as_json:
        print_json(asdict(explanation))
        return
    console = Console(soft_wrap=True)
    with console.capture() as capture:
        console.print(_in_words(explanation), end="")
    print_text(capture.get())


def _in_words(explanation: "Explanation") -> "Text":
    from rich.text import Text

    verdict = f" (score {explanation.score:.2f}{', truncated' * explanation.truncated})"
    lines = [Text.assemble((explanation.decision, _COLOURS[explanation.decision]), verdict)]
    if explanation.reason:
        lines[0].append(f": {_REASONS[explanation.reason]}")
    lines.append(Text(harmless(explanation.summary)))
    for side in "ab":
        text = Text(harmless(getattr(explanation, f"text_{side}")))
        for span in filter(None, (getattr(difference, f"span_{side}") for difference in explanation.differences)):
            text.stylize("underline", span.start, span.end)
        listed = []
        for kind, colour in (("keywords", "bold cyan"), ("negators", "bold magenta")):
            if (spans := getattr(explanation, f"{kind}_{side}")) is not None:
                for span in spans:
                    text.stylize(colour, span.start, span.end)
                listed.append(Text(f"   {kind}: {harmless(', '.join(span.text for span in spans)) or 'none'}"))
        lines += [Text(f"{side.upper()}: ") + text, *listed]
        lines += [Text(harmless(f"   {_senses(word)}"), "dim") for word in getattr(explanation, f"words_{side}") or ()]
    if explanation.keyword_probability is not None:
        views = f"same subject {explanation.keyword_probability:.2f}, same intent {explanation.intent_probability:.2f}"
        lines.append(Text(views))
    if explanation.search_score is not None:
        in_search = f"{explanation.search_decision} (score {explanation.search_score:.2f})"
        lines.append(Text(f"In search, which has its own calibration: {in_search}"))
    if explanation.note:
        lines.append(Text(explanation.note, "dim"))
    return Text("\n").join(lines)


def _senses(word: "LatticeWord") -> str:
    senses = (f"{' '.join(sense.sememes)} ({sense.weight:.2f})" for sense in word.senses[:_SENSES_SHOWN])
    return f"{word.text}: {'; '.join(senses) or 'no sense'}"
