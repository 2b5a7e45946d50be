"""Runs the stages that were asked for, and skips those that are finished."""

import logging
import os
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import combinations, cycle, islice
from typing import TYPE_CHECKING, Any

from accelerate import PartialState
from huggingface_hub import constants
from transformers import set_seed

from matchwise.augmentation.llm.prompts import load_prompts
from matchwise.augmentation.llm.tuned import REINFORCEMENT, REWARD, SUPERVISED
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.matcher.loading import load_engine
from matchwise.storage.cache import digest
from matchwise.tables.options import ReadOptions
from matchwise.tables.pairs import read_pair_files
from matchwise.tables.texts import read_texts
from matchwise.text.languages import detect_language
from matchwise.training.artifacts.output_folder import check_output_folder
from matchwise.training.generator.examples import Example, examples_of
from matchwise.training.generator.folder import StageFolder
from matchwise.training.generator.rankings import Ranking, ranked_by_matcher, read_rankings, write_rankings
from matchwise.training.generator.settings import STAGES, Settings

if TYPE_CHECKING:
    from matchwise.training.generator.stages import Stages

logger = logging.getLogger(__name__)

RANKINGS_FILE = "rankings.jsonl"


def run(settings: Settings) -> None:
    import_extra("trl", "generator", "Tuning a generator")
    from matchwise.training.generator.stages import Stages

    # TRL would report each trainer that is made to Hugging Face.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    check_output_folder(settings.output_dir, resumes=False)
    _check_order(settings)
    if PartialState(cpu=settings.use_cpu).num_processes != int(os.environ.get("WORLD_SIZE") or 1):
        raise MatchwiseError("The launched processes have not joined. On a machine with no GPU, add --use_cpu.")
    stages = Stages(settings, load_prompts(settings.prompts))
    (pairs,) = read_pair_files([settings.train_file], settings.read_options)
    shares = _shares(examples_of(pairs, stages.prompts, settings.seed), settings)
    texts = {stage: [example.text for example in share] for stage, share in shares.items()}
    # All files are read first, so that none is found wrong after hours.
    given = read_rankings(settings.rankings, settings.read_options) if settings.rankings else None
    pretraining = []
    if settings.pretraining_file:
        options = ReadOptions(
            skip_bad_rows=settings.read_options.skip_bad_rows, encoding=settings.read_options.encoding
        )
        pretraining = read_texts(settings.pretraining_file, options, "a file of one column").texts

    ranker = None if given else settings.ranker or f"ready-{detect_language(texts[REWARD])}"
    ranked = [asdict(ranking) for ranking in given] if given else texts[REWARD]
    facts: dict[str, dict[str, Any]] = {
        SUPERVISED: {"model": settings.model, "pairs": digest([asdict(example) for example in shares[SUPERVISED]])},
        REWARD: {"ranker": ranker, "outputs": settings.outputs, "rankings": digest(ranked)},
        REINFORCEMENT: {"pairs": digest(texts[REINFORCEMENT]), "outputs": settings.outputs},
    }
    facts[REINFORCEMENT] |= {"kl_weight": settings.kl_weight, "pretraining": digest([settings.gamma, pretraining])}
    trainers: dict[str, Callable[[], Any]] = {
        SUPERVISED: partial(stages.supervised, shares[SUPERVISED]),
        REWARD: lambda: stages.reward(given or _model_labelled(stages, texts[REWARD], str(ranker))),
        REINFORCEMENT: partial(stages.reinforcement, texts[REINFORCEMENT], pretraining),
    }
    for stage in (stage for stage in STAGES if stage in settings.stages):
        _run_stage(stages, stage, facts[stage], trainers[stage])


def _run_stage(stages: "Stages", stage: str, facts: dict[str, Any], make_trainer: Callable[[], Any]) -> None:
    settings, folder = stages.settings, stages.folder(stage)
    shared = {
        "lora_rank": settings.lora_rank,
        "seed": settings.seed,
        "prompts": digest({language: asdict(prompts) for language, prompts in stages.prompts.items()}),
        "the stages before it": digest([stages.folder(one).facts() for one in STAGES[: STAGES.index(stage)]]),
    }
    folder.claim(asdict(settings.schedules[stage]) | shared | facts)
    if folder.is_finished:
        logger.info("The %s stage is finished already.", stage)
        return
    logger.info("Stage %d of %d: %s", STAGES.index(stage) + 1, len(STAGES), stage)
    set_seed(settings.seed)
    trainer = make_trainer()
    trainer.train(resume_from_checkpoint=folder.checkpoint())
    folder.finish(trainer)


def _check_order(settings: Settings) -> None:
    last = max(map(STAGES.index, settings.stages))
    for stage in STAGES[:last]:
        if stage not in settings.stages and not StageFolder(settings.output_dir, stage).is_finished:
            raise MatchwiseError(
                f"The {STAGES[last]} stage needs the {stage} stage, which {settings.output_dir} does not hold. Add it "
                "to --stages."
            )
    for earlier, later in combinations((StageFolder(settings.output_dir, stage) for stage in STAGES), 2):
        if earlier.stage in settings.stages and not earlier.is_finished and later.is_finished:
            raise MatchwiseError(
                f"{later.model} was made from another {earlier.stage} stage than this run would make. Remove it, or "
                "choose another --output_dir."
            )


def _shares(examples: list[Example], settings: Settings) -> dict[str, list[Example]]:
    """Each stage gets texts of its own while they last, since the model has learned the answers to the earlier ones."""
    supply = cycle(examples)
    return {stage: list(islice(supply, min(len(examples), settings.schedules[stage].texts))) for stage in STAGES}


def _model_labelled(stages: "Stages", texts: list[str], ranker: str) -> list[Ranking]:
    """Kept in the run's folder, for a resumed run and for a person to correct."""
    path, state, work = stages.settings.output_dir / RANKINGS_FILE, PartialState(), stages.folder(REWARD).work
    is_made = work / "ranked"
    if path.exists() and not is_made.exists():
        raise MatchwiseError(
            f"{path} is from an earlier reward stage, and may hold corrections. Give it as --rankings, or remove it."
        )
    state.wait_for_everyone()
    if not path.exists():
        engine = load_engine(ranker, device=state.device)
        answers = stages.sampled(texts)
        if state.is_main_process:
            logger.info("Ranking the outputs with %s. The rankings, in %s, are model-labelled.", ranker, path)
            rankings = ranked_by_matcher(
                answers, stages.prompts, lambda pairs: engine.judge(pairs).probabilities[:, -1]
            )
            work.mkdir(exist_ok=True)
            is_made.touch()
            write_rankings(path, rankings, ranker)
        state.wait_for_everyone()
    return read_rankings(path)
