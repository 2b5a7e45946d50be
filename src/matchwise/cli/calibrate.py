"""`matchwise calibrate`."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from matchwise.cli import options
from matchwise.cli.printing import print_text
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions

logger = logging.getLogger(__name__)


@options.with_flags(options.labelled_pair_flags)
def calibrate(
    reading: ReadOptions,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="ready-en, ready-zh, or a model's folder.")],
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Labelled pairs that it was not trained on. By default, those held out."),
    ] = None,
    target_precision: Annotated[
        float | None,
        typer.Option(
            "--target_precision",
            metavar="P",
            help="A decision that cannot show this precision is never made. Without it, decisions aim at 0.9.",
        ),
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option("--embedder", metavar="NAME", help="Combine every score with this embedder's cosine."),
    ] = None,
    search_embedder: Annotated[
        str | None,
        typer.Option(
            "--search_embedder",
            metavar="NAME",
            help="An embedder whose cosine only search weighs, or none. By default the present one, or the language's.",
        ),
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    save_embedder: options.SaveEmbedder = False,
    output_dir: Annotated[
        str | None,
        typer.Option("--output_dir", metavar="DIR", help="The new folder for a fitted ready matcher."),
    ] = None,
    entailment: Annotated[
        str | None,
        typer.Option(
            "--entailment", metavar="NAME", help="For a ready matcher: an NLI model in place of its own, or none."
        ),
    ] = None,
    match_precision: Annotated[
        float | None, typer.Option("--match_precision", metavar="P", help="The target of match alone.")
    ] = None,
    no_match_precision: Annotated[
        float | None, typer.Option("--no_match_precision", metavar="P", help="The target of no_match alone.")
    ] = None,
) -> None:
    """Fit the probabilities and the thresholds of the decisions to your own pairs."""
    from matchwise.calibration.thresholds import Targets
    from matchwise.matcher.calibrate import calibrate as fit
    from matchwise.matcher.loading import load_engine
    from matchwise.matcher.recipe import CALIBRATION_FILE, SHIPPED
    from matchwise.matcher.result_files import read_labelled_pairs
    from matchwise.storage.formats import DamagedFileError
    from matchwise.tables.run_pairs import HELD_OUT_FILE

    if output_dir is None and model in SHIPPED and not Path(model).is_dir():
        raise MatchwiseError(f"{model} stays as it is. Name a new folder for the fitted matcher with --output_dir DIR.")
    if output_dir is None and (not Path(model).is_dir() or not os.access(model, os.W_OK)):
        raise MatchwiseError(
            f"{model} is no writable folder, and the calibration is kept beside the model. For a model on the Hub, run "
            f"`hf download {model} --local-dir FOLDER` first."
        )
    if file is None:
        if reading != ReadOptions(skip_bad_rows=reading.skip_bad_rows, encoding=reading.encoding):
            raise MatchwiseError("The column and label flags describe FILE. Give one, or leave them out.")
        file = str(Path(model, HELD_OUT_FILE))
        if not Path(file).is_file():
            raise MatchwiseError(f"{model} keeps no held-out pairs. Give a FILE of pairs that it was not trained on.")

    targets = Targets.of(target_precision, match_precision, no_match_precision)
    try:
        engine = load_engine(model, device=device)
    except DamagedFileError:
        engine = load_engine(model, device=device, calibrated=False)
    if output_dir is not None and engine.recipe.prior is None:
        raise MatchwiseError(f"{model} keeps its calibration in its own folder. Leave out --output_dir.")
    pairs, folder = read_labelled_pairs(file, reading, engine), output_dir or model
    if output_dir is None and (before := engine.calibration) and before.target_precision != targets.aim("match"):
        logger.warning("The target precision changes from %g to %g.", before.target_precision, targets.aim("match"))
    engine = fit(engine, pairs.triples(), targets, embedder, search_embedder, folder, save_embedder, entailment)
    print_text(Path(folder, CALIBRATION_FILE).read_text(encoding="utf-8").rstrip())
    if calibration := engine.calibration:
        logger.info("%s\n\n%s", calibration.as_table(), calibration.in_words())
