"""Writes reference.md from the commands' help and the public names' docstrings. A test fails until it is current."""

import dataclasses
import inspect
import pkgutil
import typing
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from transformers import HfArgumentParser

import matchwise
from matchwise.cli import app
from matchwise.training import arguments, auto, methods
from matchwise.training.generator.arguments import GeneratorArguments

PAGE = Path(__file__).with_name("reference.md")
OPENING = """\
<!-- docs/make_reference.py writes this page from the code. -->
# Reference

This page lists the [commands](#commands), the [flags of training](#flags-of-training), the [Python names](#python) and
[what they return](#results). With [the server's routes](serving.md#routes), they are the whole public surface.

Results go to standard output, and progress to standard error. A mistake ends with status 2 and one message."""
TRAINING_FLAGS = {
    "Data": arguments.DataArguments,
    "Model": arguments.ModelArguments,
    "Calibration": arguments.CalibrationArguments,
    "`train auto`": auto.AutoArguments,
    "`train dcmatch` and `train auto`": methods.METHODS["dcmatch"],
    "`train dasa` and `train auto`": methods.METHODS["dasa"],
    "`train generator`, which takes no others": GeneratorArguments,
}
NAMES = [*matchwise.__all__, "serving.langchain.VerifiedCache", "serving.langchain.FAQRetriever"]
# They have no underscore, since other parts of matchwise or its libraries call them.
NOT_FOR_USERS = {"add_to_groups", "check_health", "create_model_card", "get_text_config", "model_post_init", "pad"}
RESULTS = {
    "results": ["Prediction", "SearchResult", "GroupMember"],
    "matcher.explanation": ["Explanation"],
    "lexicons.differences.results": ["Difference"],
    "matcher.index": ["IndexResult"],
    "cache.cache": ["CacheHit", "CacheStats"],
    "tables.faq.entries": ["Entry"],
    "faq.answerer": ["Reply", "Candidate"],
    "faq.suggest": ["Group", "SampledAnswer"],
    "tables.faq.marks": ["Mark"],
    "faq.precision": ["Precision"],
    "faq.check": ["Finding"],
}
# A flag that so many commands share is described once.
SHARED_FROM = 3


def table(heading: str, rows: Any) -> str:
    lines = [f"| `{name}` | {' '.join(text.split())} |" for name, text in rows]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines])


def described(text: str, default: Any, choices: Any = None) -> str:
    if choices:
        text += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    return text if default is None or default is False else f"{text} By default `{default}`."


def leaves(command: Any, words: str) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield words, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, f"{words} {word}")


def rows_of(command: Any) -> Iterator[tuple[str, str]]:
    annotations = typing.get_type_hints(command.callback)
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            yield parameter.metavar + "..." * (parameter.nargs == -1), parameter.help
            continue
        annotation = annotations[parameter.name]
        choices = typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else None
        name = f"{parameter.opts[0]} {parameter.metavar or ''}".strip()
        yield name, described(parameter.help, parameter.default, choices)


def commands() -> Iterator[str]:
    found = dict(leaves(typer.main.get_command(app), "matchwise"))
    uses = Counter(row for command in found.values() for row in rows_of(command))
    shared = sorted(flag for flag, count in uses.items() if count >= SHARED_FROM and flag[0].startswith("-"))
    for words, command in found.items():
        rows = list(rows_of(command))
        yield f"### {words}"
        yield inspect.cleandoc(command.help)
        if words.startswith("matchwise train"):
            yield "It takes the [flags of training](#flags-of-training), and `--threads`."
            continue
        yield table("Argument", (argument for argument in rows if argument not in shared))
        if names := [f"`{name.split()[0]}`" for name, text in rows if (name, text) in shared]:
            yield f"It also takes the [shared flags](#shared-flags) {', '.join(names)}."
    yield "### Shared flags"
    yield table("Flag", shared)


def training_flags() -> Iterator[str]:
    yield "The flags of `TrainingArguments` apply too. The first argument may be a YAML or JSON file of flags."
    for heading, group in TRAINING_FLAGS.items():
        # The parser adds a --no_ twin to a flag that is on by default.
        actions = [
            flag for flag in HfArgumentParser(group, add_help=False)._actions if f"--{flag.dest}" in flag.option_strings
        ]
        yield f"### {heading}"
        yield table(
            "Flag", ((flag.option_strings[0], described(flag.help, flag.default, flag.choices)) for flag in actions)
        )


def summary(thing: Any) -> str:
    return " ".join(inspect.getdoc(thing).partition("\n\n")[0].split())


def call(name: str, function: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def python() -> Iterator[str]:
    yield "Import these from `matchwise`, unless the heading names a module. `help()` describes each argument."
    for dotted in NAMES:
        thing, name = pkgutil.resolve_name(f"matchwise.{dotted}"), dotted.rpartition(".")[2]
        yield f"### {name if name == dotted else f'matchwise.{dotted}'}"
        if inspect.isfunction(thing):
            yield f"`{call(name, thing)}`"
            yield summary(thing)
            continue
        # A class that is opened, or that takes its arguments from transformers, has no constructor to show.
        if "__init__" in vars(thing) and {"open", "from_encoder", "to_dict"}.isdisjoint(dir(thing)):
            yield f"`{call(name, thing.__init__)}`"
        yield summary(thing)
        ours = [base for base in thing.__mro__ if base.__module__.startswith("matchwise.")]
        members = {key: getattr(thing, key) for base in ours for key in vars(base) if not key.startswith("_")}
        yield "\n".join(
            f"- **`{call(key, method)}`** {summary(method)}"
            for key, method in members.items()
            if inspect.isroutine(method) and method.__doc__ and key not in NOT_FOR_USERS
        )


def results() -> Iterator[str]:
    for module, names in RESULTS.items():
        for name in names:
            result = pkgutil.resolve_name(f"matchwise.{module}:{name}")
            yield f"### {name}"
            yield ", ".join(f"`{field.name}`" for field in dataclasses.fields(result))
            yield inspect.getdoc(result)


def reference() -> str:
    sections = {"Commands": commands, "Flags of training": training_flags, "Python": python, "Results": results}
    blocks = [block for heading, write in sections.items() for block in (f"## {heading}", *write())]
    return "\n\n".join([OPENING, *filter(None, blocks)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
