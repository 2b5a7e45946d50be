"""`matchwise train generator`."""

import logging
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from matchwise.cli.options import Encoding, LabelColumn, LabelOrder, LabelThreshold, SkipBadRows, TextColumns, Threads
from matchwise.storage.disk import writing_to

logger = logging.getLogger(__name__)


def _option(name: str, metavar: str | None, description: str, **limits: Any) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=description, **limits)


def _texts(stage: str) -> Any:
    return _option(f"{stage}_texts", "N", f"The most texts that the {stage} stage prompts with.", min=1)


def _rate(stage: str) -> Any:
    return _option(f"{stage}_learning_rate", "RATE", f"The {stage} stage's.")


def generator(
    train_file: Annotated[str, _option("train_file", "FILE", "Pairs, of which the matches are used.")],
    output_dir: Annotated[Path, _option("output_dir", "FOLDER", "The run's folder. The same command resumes it.")],
    model: Annotated[str | None, _option("model_name_or_path", "NAME", "The chat model to tune.")] = None,
    stages: Annotated[str, _option("stages", "A,B", "Which stages to run.")] = "supervised,reward,reinforcement",
    prompts: Annotated[str | None, _option("prompts", "FILE", "Prompts of your own, as for augment.")] = None,
    rankings: Annotated[str | None, _option("rankings", "FILE", "Rows of text, output and rank; 1 is best.")] = None,
    ranker: Annotated[
        str | None, _option("ranker", "MODEL", "The matcher that ranks outputs instead. By default a ready one.")
    ] = None,
    outputs: Annotated[int, _option("outputs", "K", "How many outputs of a text are compared.", min=4, max=9)] = 4,
    kl_weight: Annotated[float, _option("kl_weight", "BETA", "The penalty for leaving the supervised model.")] = 0.05,
    pretraining_file: Annotated[
        str | None, _option("pretraining_file", "FILE", "Texts that the model is not to forget, one a line.")
    ] = None,
    pretraining_weight: Annotated[
        float | None, _option("pretraining_weight", "GAMMA", "The weight of those texts. By default 0.01.")
    ] = None,
    supervised_texts: Annotated[int, _texts("supervised")] = 2000,
    reward_texts: Annotated[int, _texts("reward")] = 500,
    reinforcement_texts: Annotated[int, _texts("reinforcement")] = 500,
    supervised_learning_rate: Annotated[float, _rate("supervised")] = 5e-4,
    reward_learning_rate: Annotated[float, _rate("reward")] = 5e-4,
    reinforcement_learning_rate: Annotated[float, _rate("reinforcement")] = 1e-4,
    epochs: Annotated[float, _option("epochs", "N", "How often each stage goes through its texts.")] = 1,
    batch_size: Annotated[int, _option("batch_size", "N", "Texts in a step, for each process.", min=1)] = 4,
    lora_rank: Annotated[int, _option("lora_rank", "N", "The rank of the adapters.", min=1)] = 16,
    save_steps: Annotated[int, _option("save_steps", "N", "Steps between checkpoints.", min=1)] = 20,
    seed: Annotated[int, _option("seed", "N", "The seed of every random choice.", min=0, max=2**31)] = 42,
    bf16: Annotated[bool, _option("bf16", None, "Train in mixed precision.")] = False,
    use_cpu: Annotated[bool, _option("use_cpu", None, "Use no GPU.")] = False,
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_order: LabelOrder = None,
    label_threshold: LabelThreshold = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
    threads: Threads = None,
) -> None:
    """Tune the LLM that writes paraphrases for `matchwise augment`."""
    from matchwise.tables.options import ReadOptions, as_names
    from matchwise.training.generator.settings import STAGES, Schedule, Settings

    sizes = supervised_texts, reward_texts, reinforcement_texts
    rates = supervised_learning_rate, reward_learning_rate, reinforcement_learning_rate
    settings = Settings(
        train_file=train_file,
        read_options=ReadOptions(text_columns, label_column, label_order, label_threshold, skip_bad_rows, encoding),
        output_dir=output_dir.expanduser(),
        stages=as_names(stages) or (),
        schedules={
            stage: Schedule(size, epochs, batch_size, rate)
            for stage, size, rate in zip(STAGES, sizes, rates, strict=True)
        },
        model=model,
        prompts=prompts,
        rankings=rankings,
        ranker=ranker,
        outputs=outputs,
        kl_weight=kl_weight,
        pretraining_file=pretraining_file,
        pretraining_weight=pretraining_weight,
        lora_rank=lora_rank,
        save_steps=save_steps,
        seed=seed,
        bf16=bf16,
        use_cpu=use_cpu,
    )

    from matchwise.training.generator.run import run

    # Trainer prints its log, and standard output is for results.
    with redirect_stdout(sys.stderr), writing_to(settings.output_dir):
        run(settings)
    command = ["matchwise", "augment", train_file, "--llm", str(output_dir), "--output", "augmented.csv"]
    logger.info("Next: %s", shlex.join([*command, *(["--prompts", prompts] if prompts else [])]))
