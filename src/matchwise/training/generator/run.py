"""Runs the stages of `matchwise train generator` that were asked for, and skips those that are finished."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import combinations, cycle, islice
from typing import Any

from accelerate import PartialState
from huggingface_hub import constants
from transformers import set_seed

from matchwise.augmentation.llm.client import REINFORCEMENT, REWARD, SUPERVISED
from matchwise.augmentation.llm.prompts import load_prompts
from matchwise.errors import MatchwiseError
from matchwise.matcher.loading import load_engine
from matchwise.storage.cache import digest
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files
from matchwise.tables.texts import read_texts
from matchwise.text.languages import detect_language
from matchwise.training.generator.arguments import STAGES, GeneratorArguments
from matchwise.training.generator.data import (
    RankedOutputs,
    rank_with_matcher,
    read_rankings,
    training_examples,
    write_rankings,
)
from matchwise.training.generator.stages import Stages
from matchwise.training.run import check_processes_joined

logger = logging.getLogger(__name__)

RANKINGS_FILE = "rankings.jsonl"


def train_generator(args: GeneratorArguments) -> None:
    # TRL would report each trainer that is made to Hugging Face.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    stages = Stages(args, load_prompts(args.prompts))
    _check_order(stages)
    check_processes_joined(PartialState(cpu=args.use_cpu).num_processes)

    # All files are read first, so that none is found to be wrong after hours of training.
    (pairs,) = read_pair_files([args.train_file], args.read_options())
    options = ReadOptions(skip_bad_rows=args.skip_bad_rows, encoding=args.encoding)
    rankings = read_rankings(args.rankings, options) if args.rankings else None
    file = args.pretraining_file
    pretraining = read_texts(file, options, "a file of one column").texts if file else []
    # Each stage gets new texts while they last, since the model has learned the answers to the earlier ones.
    supply = cycle(examples := training_examples(pairs, stages.prompts, args.seed))
    shares = {stage: list(islice(supply, min(len(examples), args.of_stage(stage, "texts")))) for stage in STAGES}
    texts = {stage: [example.text for example in share] for stage, share in shares.items()}

    ranker = None if rankings else args.ranker or f"ready-{detect_language(texts[REWARD])}"
    ranked = list(map(asdict, rankings)) if rankings else texts[REWARD]
    records: dict[str, dict[str, Any]] = {
        SUPERVISED: {"model": args.model_name_or_path, "pairs": digest(list(map(asdict, shares[SUPERVISED])))},
        REWARD: {"ranker": ranker, "outputs": args.outputs, "rankings": digest(ranked)},
        REINFORCEMENT: {"pairs": digest(texts[REINFORCEMENT]), "outputs": args.outputs, "kl_weight": args.kl_weight},
    }
    records[REINFORCEMENT]["pretraining"] = digest([args.pretraining_weight, pretraining])
    builders: dict[str, Callable[[], Any]] = {
        SUPERVISED: partial(stages.supervised_trainer, shares[SUPERVISED]),
        REWARD: lambda: stages.reward_trainer(rankings or _model_labelled_rankings(stages, texts[REWARD], str(ranker))),
        REINFORCEMENT: partial(stages.reinforcement_trainer, texts[REINFORCEMENT], pretraining),
    }
    for stage in args.stages_to_run:
        _run_stage(stages, stage, records[stage], builders[stage])


def _run_stage(stages: Stages, stage: str, record: dict[str, Any], build_trainer: Callable[[], Any]) -> None:
    args, folder = stages.args, stages.folder(stage)
    shared = {name: args.of_stage(stage, name) for name in ("texts", "learning_rate")}
    shared |= {name: getattr(args, name) for name in ("epochs", "batch_size", "lora_rank", "seed")}
    shared["prompts"] = digest({language: asdict(prompts) for language, prompts in stages.prompts.items()})
    shared["the stages before it"] = digest([stages.folder(one).record() for one in STAGES[: STAGES.index(stage)]])
    folder.claim(shared | record)
    if folder.is_finished:
        logger.info("The %s stage is finished already.", stage)
        return
    logger.info("Stage %d of %d: %s", STAGES.index(stage) + 1, len(STAGES), stage)
    set_seed(args.seed)
    folder.train(build_trainer())


def _check_order(stages: Stages) -> None:
    to_run = stages.args.stages_to_run
    for stage in STAGES[: STAGES.index(to_run[-1])]:
        if stage not in to_run and not stages.folder(stage).is_finished:
            raise MatchwiseError(
                f"The {to_run[-1]} stage needs the {stage} stage, which {stages.args.output_dir} does not hold. Add it "
                "to --stages."
            )
    for earlier, later in combinations(map(stages.folder, STAGES), 2):
        if earlier.stage in to_run and not earlier.is_finished and later.is_finished:
            raise MatchwiseError(
                f"{later.model} was made from another {earlier.stage} stage than this run would make. Remove it, or "
                "choose another --output_dir."
            )


def _model_labelled_rankings(stages: Stages, texts: list[str], ranker: str) -> list[RankedOutputs]:
    """They are kept in the run's folder, for a resumed run and for a person to correct."""
    state, folder = PartialState(), stages.folder(REWARD)
    # The marker goes with the stage's checkpoints, so it shows that the rankings are those of the unfinished stage.
    path, marker = folder.run / RANKINGS_FILE, folder.checkpoints / "ranked"
    if path.exists() and not marker.exists():
        raise MatchwiseError(
            f"{path} is from an earlier reward stage, and may hold corrections. Give it as --rankings, or remove it."
        )
    state.wait_for_everyone()
    if not path.exists():
        engine = load_engine(ranker, device=state.device)
        answers = stages.sample_outputs(texts)
        if state.is_main_process:
            logger.info("Ranking the outputs with %s. The rankings, in %s, are model-labelled.", ranker, path)
            ranked = rank_with_matcher(answers, stages.prompts, lambda pairs: engine.judge(pairs).probabilities[:, -1])
            folder.checkpoints.mkdir(exist_ok=True)
            marker.touch()
            write_rankings(path, ranked, ranker)
        state.wait_for_everyone()
    return read_rankings(path, ReadOptions())
