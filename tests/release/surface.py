"""Describes the public surface in the form that `surface.json` stores, using public names and commands alone."""

import argparse
import dataclasses
import inspect
import json
import pkgutil
import shutil
import typing
from contextlib import suppress
from unittest import mock

import typer
from release.stored import CHECKPOINTS, DASA, DCMATCH

import matchwise
from matchwise.cli import main

_SUBJECTS = ("password", "account", "order", "parcel", "refund", "card", "pin")
_VERBS = ("reset", "change", "close", "cancel", "track")
_PAIRS = [
    (f"how do i {verb} my {subject}?", f"can i {_VERBS[row % 3]} the {subject}", int(row % 3 == 0))
    for row, verb in enumerate(_VERBS)
    for subject in _SUBJECTS
]


def parameters(function):
    """As they are written, without annotations: `["pairs", "*", "top_k=1"]`."""
    signature = inspect.signature(function)
    written = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(part.startswith("*") for part in written):
            written.append("*")
        if parameter.name != "self":
            written.append(str(parameter.replace(annotation=parameter.empty)))
    return written


def public_name(dotted):
    return pkgutil.resolve_name(f"matchwise.{dotted}")


def stored_faq(folder):
    return shutil.copytree(CHECKPOINTS / "format1-faq" / "bot", folder / "bot")


def result_fields(folder, embedder):
    """The fields of what each call returns, in order."""
    matcher, texts = matchwise.Matcher.from_pretrained(DCMATCH), ["cancel my order", "track the parcel"]
    views = matcher.explain(*texts)
    lattice = matchwise.Matcher.from_pretrained(DASA).explain("我不能取消订单了", "怎么取消订单")
    word = next(word for word in lattice.words_a if word.senses)
    faq = matchwise.FAQ.open(stored_faq(folder))
    (reply,) = faq.ask(texts[:1])
    faq.add([{"id": "twin", "questions": [f"{question} now" for question in reply.entry.questions]}])
    results = {
        "predict": matcher.predict([texts])[0],
        "search": matcher.search(texts[:1], texts[1:], embedder=str(embedder))[0],
        "dedupe": matcher.dedupe(texts, embedder=str(embedder))[0],
        "explain": views,
        "explain.differences": views.differences[0],
        "explain.keywords_a": views.keywords_a[0],
        "explain.negators_a": lattice.negators_a[0],
        "explain.words_a": word,
        "explain.words_a.senses": word.senses[0],
        "ask": reply,
        "ask.entry": reply.entry,
        "ask.candidates": reply.candidates[0],
        "check": faq.check()[0],
    }
    return {call: [field.name for field in dataclasses.fields(result)] for call, result in results.items()}


def command(words):
    """Its arguments in order, and its flags by name."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as call:
        main([])
    found = typer.main.get_command(call.call_args.args[0])
    for word in words.split():
        found = found.get_command(typer.Context(found), word)
        assert found is not None, f"`matchwise {words}` is no command"
    arguments = [parameter for parameter in found.params if parameter.param_type_name == "argument"]
    options = [parameter for parameter in found.params if parameter.param_type_name == "option"]
    annotations = typing.get_type_hints(found.callback)
    return {
        "arguments": [
            {"name": argument.metavar.strip("[]"), "required": argument.required, "many": argument.nargs == -1}
            for argument in arguments
        ],
        "flags": {
            name: _flag(option.default, 0 if option.is_flag else 1, _choices(annotations[option.name]))
            | ({"required": True} if option.required else {})
            for option in options
            for name in option.opts
        },
    }


def _choices(annotation):
    return typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else None


def training_flags(method):
    """Training's flags are argparse's, so they are read from the parser that answers `--help`."""
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help, suppress(SystemExit):
        main(["train", method, "--help"])
    return argparse_flags(print_help.call_args.args[0])


def argparse_flags(parser):
    return {
        name: _flag(action.default, 1 if action.nargs is None else action.nargs, action.choices)
        | ({"bare": action.const} if action.nargs == "?" else {})
        | ({"required": True} if action.required else {})
        for action in parser._actions
        for name in action.option_strings[:1]
    }


def _flag(default, values, choices):
    return {"default": default, "values": values} | ({"choices": list(choices)} if choices else {})


def output_commands(folder, embedder):
    """The commands that print fields, by name. This writes their files, into a `folder` that serves only one."""
    pairs, flawed, texts = folder / "pairs.tsv", folder / "flawed.tsv", folder / "texts.txt"
    table = "text_a\ttext_b\tlabel\n" + "".join(f"{a}\t{b}\t{label}\n" for a, b, label in _PAIRS)
    pairs.write_text(table, encoding="utf-8")
    flawed.write_text(table + "a text with no partner\t\t1\n", encoding="utf-8")
    texts.write_text("".join(f"{a}\n" for a, _, _ in _PAIRS[:4]), encoding="utf-8")
    labelled = folder / "labelled.csv"
    rows = ["query,entry", "please cancel my order,cancel_order", "where did my parcel go,track_parcel", "zebra jump,"]
    labelled.write_text("\n".join(rows), encoding="utf-8")
    model, faq = shutil.copytree(DCMATCH, folder / "model"), stored_faq(folder)
    training = ["--train_file", pairs, "--validation_file", pairs, "--test_file", pairs, "--max_steps", 1, "--use_cpu"]
    training += ["--search_embedder", "none", "--output_dir", folder / "run"]
    return {
        "predict": ["predict", model, pairs],
        "search": ["search", model, texts, texts, "--embedder", embedder],
        "dedupe": ["dedupe", model, texts, "--embedder", embedder],
        "check": ["check", pairs, flawed, "--json", "--skip_bad_rows"],
        "evaluate": ["evaluate", model, pairs, "--json", "--robustness", "--embedder", embedder],
        "explain dcmatch": ["explain", model, "cancel my order", "track the order", "--json"],
        "explain dasa": ["explain", DASA, "我不能取消订单了", "不能修改密码", "--json"],
        "calibrate": ["calibrate", model, pairs, "--search_embedder", embedder],
        "faq ask": ["faq", "ask", faq, texts],
        "faq check": ["faq", "check", faq],
        "faq evaluate": ["faq", "evaluate", faq, labelled, "--json"],
        "train dcmatch": ["train", "dcmatch", "--model_name_or_path", DCMATCH, *training],
        "train dasa": ["train", "dasa", "--model_name_or_path", DASA, *training],
    }


def json_keys(printed):
    """Each value's path, such as `files[].labels`."""
    return list(dict.fromkeys(_paths(json.loads(printed), "")))


def _paths(value, path):
    if isinstance(value, dict):
        for key, item in value.items():
            # These keys come from the user's texts: the labels, and the kinds of edit that apply.
            inner = f"{path}.{'*' if path.endswith(('.labels', '.robustness')) else key}"
            yield inner[1:]
            yield from _paths(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{path}[]")
