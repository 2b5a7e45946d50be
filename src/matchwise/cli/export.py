"""`matchwise export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from matchwise.cli.options import Encoding, SaveEmbedder, TextColumns, Threads
from matchwise.cli.printing import print_text
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="ready-en, ready-zh, a model, a Hub id or an FAQ.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    form: Annotated[
        Literal["stock", "onnx", "openvino", "checkpoint"],
        typer.Option("--format", help="checkpoint is the matcher as it is, whole. stock needs no remote code."),
    ],
    int8: Annotated[bool, typer.Option("--int8", help="Quantize the encoder, for onnx and openvino.")] = False,
    sample_file: Annotated[
        str | None,
        typer.Option(
            "--sample_file",
            metavar="FILE",
            help="Pairs to check the export on, and to set OpenVINO's int8 scales. By default the bundled sample.",
        ),
    ] = None,
    text_columns: TextColumns = None,
    encoding: Encoding = None,
    save_embedder: SaveEmbedder = False,
    threads: Threads = None,
) -> None:
    """Write a model or an FAQ for another server or runtime, and check it against its source."""
    from matchwise.faq.store import Store
    from matchwise.tables.pairs import read_pair_files

    is_faq = Store(Path(model).expanduser()).exists()
    if form == "checkpoint":
        if is_faq or int8 or sample_file:
            raise MatchwiseError("A checkpoint is a matcher as it is, so it takes no FAQ, --int8 or --sample_file.")
        from matchwise.matcher.matcher import Matcher

        return Matcher.from_pretrained(model, device="cpu").save_pretrained(folder)

    samples = read_pair_files(
        [sample_file] if sample_file else [], ReadOptions(text_columns, encoding=encoding), labels=False
    )
    pairs = [pair for sample in samples for pair in zip(sample.text_a, sample.text_b, strict=True)]

    from matchwise.faq.export import export as export_faq
    from matchwise.matcher.folders import export_matcher
    from matchwise.models.exports import Target
    from matchwise.storage.atomic import atomic_folder

    if is_faq:
        agreement = export_faq(model, folder, form, int8=int8, pairs=pairs)
    else:
        target = Target(form, int8)
        with atomic_folder(folder) as draft:
            agreement = export_matcher(model, draft, target, pairs, save_embedder=save_embedder)
    print_text(f"{folder} agrees with its source: {agreement}.")
