"""A program that was written against a release keeps working.

`surface.json` holds what the released docs and `--help` show, and nothing else. A change to it needs an upgrade step in
CHANGELOG.md. The code may have more than the file does, but where position matters (parameters, arguments, fields,
columns) the new goes last.
"""

import dataclasses
import json
import pkgutil
import re
from itertools import takewhile
from pathlib import Path

import pytest
from release import surface
from transformers import HfArgumentParser, TrainingArguments

import matchwise

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text(encoding="utf-8"))


def assert_starts_with(present, released):
    assert present[: len(released)] == released


def assert_accepts_every_released_call(present, released):
    def by_position(written):
        return [part.partition("=")[0] for part in takewhile(lambda part: not part.startswith("*"), written)]

    def defaults(written):
        # No caller sees what `*args` and `**kwargs` are named.
        parts = (re.sub(r"^(\*+)\w+", r"\1", part).partition("=") for part in written if part != "*")
        return {name: default for name, _, default in parts}

    assert_starts_with(by_position(present), by_position(released))
    now, then = defaults(present), defaults(released)
    assert [name for name in then if name not in now] == []
    assert {name: now[name] for name in then if then[name]} == {name: then[name] for name in then if then[name]}
    assert [name for name in now if name not in then and not now[name] and not name.startswith("*")] == []


def assert_keeps_flags(present, released):
    assert [name for name in released if name not in present] == []
    for name, flag in released.items():
        now = present[name]
        kept = {key: flag[key] for key in ("default", "values", "bare") if key in flag}
        assert {key: now.get(key) for key in kept} == kept, name
        assert flag.get("required") or not now.get("required"), name
        if "choices" in now:
            assert "choices" in flag and set(flag["choices"]) <= set(now["choices"]), name
    assert [name for name, flag in present.items() if flag.get("required") and name not in released] == []


def test_names():
    assert set(RELEASED["names"]) <= set(matchwise.__all__)
    assert [name for name in RELEASED["names"] if not hasattr(matchwise, name)] == []


@pytest.mark.parametrize("name", RELEASED["parameters"])
def test_parameters(name):
    assert_accepts_every_released_call(surface.parameters(surface.public_name(name)), RELEASED["parameters"][name])


@pytest.mark.parametrize("name", RELEASED["bases"])
def test_library_base_classes(name):
    assert issubclass(surface.public_name(name), pkgutil.resolve_name(RELEASED["bases"][name]))


@pytest.mark.parametrize("name", RELEASED["configs"])
def test_config_fields_and_defaults(name):
    defaults = {field.name: field.default for field in dataclasses.fields(getattr(matchwise, name))}
    released = RELEASED["configs"][name]
    assert {field: defaults.get(field, "no such field") for field in released} == released


def test_result_fields(tmp_path, embedder_folder):
    present = surface.result_fields(tmp_path, embedder_folder)
    assert {call: present[call][: len(fields)] for call, fields in RELEASED["results"].items()} == RELEASED["results"]


def test_the_retrievers_fields():
    assert set(RELEASED["retriever"]) <= set(surface.public_name("serving.langchain.FAQRetriever").model_fields)


def test_the_columns_of_read_pairs(tmp_path):
    (tmp_path / "pairs.csv").write_text("question1,question2,is_duplicate\nwhy,how,0\nwhere,where to,1\n", "utf-8")
    assert_starts_with(matchwise.read_pairs(tmp_path / "pairs.csv").column_names, RELEASED["read_pairs"])


@pytest.mark.parametrize("words", RELEASED["commands"])
def test_arguments_and_flags(words):
    present, released = surface.command(words), RELEASED["commands"][words]
    assert_keeps_flags(present["flags"], released["flags"])
    count = len(released["arguments"])
    for now, then in zip(present["arguments"][:count], released["arguments"], strict=True):
        assert now["name"] == then["name"] and now["required"] <= then["required"] and now["many"] >= then["many"]
    assert [argument for argument in present["arguments"][count:] if argument["required"]] == []


@pytest.mark.parametrize("method", ["auto", "dcmatch", "dasa"])
def test_training_flags(method):
    of_transformers = surface.argparse_flags(HfArgumentParser(TrainingArguments))
    ours = RELEASED["training_flags"]["all"] | RELEASED["training_flags"][method]
    assert_keeps_flags(surface.training_flags(method), of_transformers | ours)


def test_the_generators_flags():
    assert_keeps_flags(surface.training_flags("generator"), RELEASED["training_flags"]["generator"])


@pytest.fixture
def printed_by(matchwise_command, embedder_folder, tmp_path):
    def run(name):
        status, output, errors = matchwise_command(*surface.output_commands(tmp_path, embedder_folder)[name])
        assert status == 0, errors
        return output

    return run


@pytest.mark.parametrize("name", RELEASED["columns"])
def test_printed_columns(name, printed_by):
    assert_starts_with(printed_by(name).splitlines()[0].split("\t"), RELEASED["columns"][name])


@pytest.mark.parametrize("name", RELEASED["json_keys"])
def test_printed_json_keys(name, printed_by):
    present = surface.json_keys(printed_by(name))
    assert [key for key in RELEASED["json_keys"][name] if key not in present] == []
