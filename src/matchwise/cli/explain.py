"""`matchwise explain`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from matchwise.cli.options import AsJson, Device, Model, Threads
from matchwise.cli.printing import harmless, print_json, print_text

if TYPE_CHECKING:
    from rich.text import Text

    from matchwise.matcher.explain.explanation import Explanation, LatticeWord

_COLOURS = {"match": "bold green", "review": "bold yellow", "no_match": "bold red"}
_REASONS = {"subject": "another subject", "intent": "another intent", "both": "another subject and another intent"}
_SENSES_SHOWN = 2


def explain(
    model: Model,
    text_a: Annotated[str, typer.Argument(metavar="TEXT_A")],
    text_b: Annotated[str, typer.Argument(metavar="TEXT_B")],
    as_json: AsJson = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Decide one pair, and say why."""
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
