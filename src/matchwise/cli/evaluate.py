"""`matchwise evaluate`."""

from typing import Annotated

import typer

from matchwise.cli.options import AsJson, Device, Model, Order, Threads, labelled_pair_flags, with_flags
from matchwise.cli.printing import print_json, print_text
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions


@with_flags(labelled_pair_flags)
def evaluate(
    options: ReadOptions,
    model: Model,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Labelled pairs, or - for standard input.")],
    as_json: AsJson = False,
    report: Annotated[
        str | None, typer.Option("--report", metavar="FILE.html", help="Write a page with plots and the worst errors.")
    ] = None,
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Also measure each kind of small edit to the texts.")
    ] = False,
    embedder: Annotated[
        str | None,
        typer.Option(
            "--embedder",
            metavar="NAME",
            help="The untuned embedder to compare with. By default the calibration's, or the language's; or none.",
        ),
    ] = None,
    llm: Annotated[
        str | None,
        typer.Option("--llm", metavar="NAME", help="Compare with this LLM as a judge, and back-translate with it."),
    ] = None,
    llm_url: Annotated[
        str | None, typer.Option("--llm_url", metavar="URL", help="The OpenAI-compatible server that runs the LLM.")
    ] = None,
    llm_pairs: Annotated[
        int, typer.Option("--llm_pairs", min=1, metavar="N", help="The LLM gets a sample of at most this many pairs.")
    ] = 200,
    order: Order = "canonical",
    device: Device = None,
    threads: Threads = None,
    ready_pairs: Annotated[
        int,
        typer.Option("--ready_pairs", min=0, metavar="N", help="The ready matcher is compared on at most this many."),
    ] = 500,
) -> None:
    """Measure a model on labelled pairs, beside baselines.

    `--json` holds none of your texts. `accuracy_interval` is Wilson's 95% interval. `f1`, `auc` and `calibration_error`
    (in ten equal bins) are of the last label against the rest. `decisions` has each decision's share and precision, and
    `promised` what the calibration promised. `kl_divergence` is that of DC-Match's section 5.4, on up to 1,000 pairs.

    The `baselines` are the majority class, an untuned embedder, the ready matcher and any `--llm` as a two-shot judge.
    The embedder's threshold for each half of the pairs comes from the other half. Each `p_value` is McNemar's.
    """
    from matchwise.evaluation.report import check_report_path, pair_report

    if llm_url and not llm:
        raise MatchwiseError("--llm_url needs the model's name on that server. Give it with --llm.")
    if report is not None:
        check_report_path(report, file)

    from matchwise.evaluation.baselines import Baselines
    from matchwise.evaluation.pairs import evaluate_pairs
    from matchwise.matcher.loading import load_engine
    from matchwise.matcher.result_files import read_labelled_pairs

    engine = load_engine(model, order=order, device=device)
    pairs = read_labelled_pairs(file, options, engine)
    baselines = Baselines.load(engine, pairs.text_a, embedder, ready_pairs, llm, llm_url, llm_pairs)
    evaluation = evaluate_pairs(engine, pairs, baselines, robustness=robustness, for_report=report is not None)
    if report is not None:
        pair_report(evaluation).write(report, f"{model} on {pairs.name}")
    if as_json:
        print_json(evaluation.figures)
    else:
        print_text(pair_report(evaluation).in_words())
