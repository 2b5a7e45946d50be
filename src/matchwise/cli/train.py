"""`matchwise train` and `matchwise push`. `HfArgumentParser`, and not typer, reads the flags of `train`."""

import argparse
import json
import logging
import shlex
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from matchwise.cli.options import Threads
from matchwise.cli.printing import print_text
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra
from matchwise.storage.disk import writing_to

logger = logging.getLogger(__name__)

train = typer.Typer(help="Train a matcher on labelled pairs.", no_args_is_help=True)

_PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


@train.command("dasa", context_settings=_PASS_THROUGH, help="DASA: match with a word lattice, senses and negators.")
@train.command("dcmatch", context_settings=_PASS_THROUGH, help="DC-Match: match keywords and intents apart.")
@train.command("auto", context_settings=_PASS_THROUGH)
def matcher(context: typer.Context, threads: Threads = None) -> None:
    """Start here: train what the pairs are enough for, and join it with a ready matcher."""
    flags, command = _flags(context.args), str(context.info_name)

    from matchwise.training.auto import AutoArguments, train_auto
    from matchwise.training.methods import METHODS
    from matchwise.training.parser import parse_run_arguments
    from matchwise.training.run import train_cross_encoder

    types = [*METHODS.values(), AutoArguments] if command == "auto" else [METHODS[command]]
    args, of_command = parse_run_arguments(command, flags, *types)
    # Trainer prints its log, and standard output is for results.
    with redirect_stdout(sys.stderr), writing_to(args.training.output_dir):
        results, summary = train_auto(args, *of_command) if command == "auto" else train_cross_encoder(args)
    if args.training.process_index == 0:
        print(json.dumps(results, indent=2, sort_keys=True), flush=True)
        logger.info(summary)


@train.command(context_settings=_PASS_THROUGH)
def generator(context: typer.Context, threads: Threads = None) -> None:
    """Tune the LLM that writes paraphrases for `matchwise augment`."""
    flags = _flags(context.args)

    from matchwise.training.generator.arguments import GeneratorArguments
    from matchwise.training.parser import TrainCommandParser

    args = GeneratorArguments(**TrainCommandParser("generator", GeneratorArguments).parse_values(flags))
    import_extra("trl", "generator", "Tuning a generator")
    from matchwise.training.generator.run import train_generator

    with redirect_stdout(sys.stderr), writing_to(args.output_dir):
        train_generator(args)
    command = ["matchwise", "augment", args.train_file, "--llm", args.output_dir, "--output", "augmented.csv"]
    logger.info("Next: %s", shlex.join([*command, *(["--prompts", args.prompts] if args.prompts else [])]))


def push(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder of a trained model or an export.")],
    repo_id: Annotated[str, typer.Argument(metavar="REPO_ID", help="Such as your-name/faq-matcher.")],
    private: Annotated[bool, typer.Option("--private", help="Push only to a private repository.")] = False,
    revision: Annotated[str | None, typer.Option("--revision", metavar="BRANCH", help="By default main.")] = None,
) -> None:
    """Upload a model's own files to the Hub, and none of your texts."""
    from matchwise.matcher.matcher import Matcher
    from matchwise.training.hub import HubRepository, check_can_be_pushed

    check_can_be_pushed(model)
    # Only what loads is worth publishing.
    Matcher.from_pretrained(model, device="cpu")
    repository = HubRepository.create(repo_id, None, private or None, revision)
    repository.upload(model)
    print_text(repository.repo_id)


def _flags(arguments: list[str]) -> list[str]:
    """The flags of the settings file, if one comes first, and then those that override them.

    A used output folder is refused here, before torch and transformers are imported, which takes seconds.
    """
    from matchwise.training.output_folder import check_output_folder

    if arguments and not arguments[0].startswith("-"):
        arguments = [*_flags_in_file(Path(arguments[0])), *arguments[1:]]
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--output_dir", "--output-dir", nargs="?")
    parser.add_argument("--resume_from_checkpoint", "--resume-from-checkpoint", nargs="?", const="", default="false")
    known, others = parser.parse_known_args(arguments)
    if known.output_dir is not None and {"-h", "--help"}.isdisjoint(others):
        resumes = known.resume_from_checkpoint.lower() != "false"
        check_output_folder(Path(known.output_dir).expanduser(), resumes=resumes)
    return arguments


def _flags_in_file(path: Path) -> list[str]:
    """The settings become flags, so that they get the same types and checks as typed ones."""
    import yaml

    try:
        text = path.read_text(encoding="utf-8-sig")
        # Every YAML value stays a string, as on a command line: a bare `no` may be a label or a strategy.
        settings = json.loads(text) if path.suffix.lower() == ".json" else yaml.load(text, yaml.BaseLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = error.strerror if isinstance(error, OSError) else " ".join(str(error).split())
        raise MatchwiseError(
            f"Cannot read the settings file {path}: {cause}. Give JSON or YAML here, and pairs with --train_file."
        ) from error
    if not isinstance(settings, dict):
        raise MatchwiseError(f"{path} does not map flags to values. If it holds pairs, give it with --train_file.")
    flags = []
    for name, value in settings.items():
        if isinstance(value, list):
            flags += [f"--{name}", *map(str, value)] if value else []
        elif value not in (None, "", "null", "~"):
            flags.append(f"--{name}={json.dumps(_with_numbers(value)) if isinstance(value, dict) else value}")
    return flags


def _with_numbers(value: Any) -> Any:
    """A value inside a mapping has no flag to give it a type, and transformers would leave 1e-6 or -1 a string."""
    if isinstance(value, dict):
        return {name: _with_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
