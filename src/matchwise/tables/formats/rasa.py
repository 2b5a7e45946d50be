"""Read Rasa's training data as a table of intents, examples and responses."""

import re
from collections.abc import Iterator

import yaml

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.sources import TextFile
from matchwise.tables.messages import counted, shown
from matchwise.tables.table import Fault, Row, Table

FORMAT = "Rasa YAML"

_NLU = re.compile(r"(?:^|\r)nlu:[ \t]*(?:#|\[\]|\r|$)", re.MULTILINE)
_HEAD_CHARACTERS = 1 << 16
# `[Paris](city)`, `[Paris]{"entity": "city"}`, or a list of the latter.
_ENTITY = re.compile(r"\[([^][]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\{[^][]+\}\])")


def is_rasa(file: TextFile) -> bool:
    return bool(_NLU.search(file.read(_HEAD_CHARACTERS)))


def read_rasa(file: TextFile) -> Table:
    """An intent with no response has its name for an answer, since that is what a Rasa bot acts on."""
    try:
        # Nodes know their lines, and leave an intent named `no` a string.
        root = yaml.compose(file.read(), Loader=yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be parsed"
        raise MatchwiseError(f"{file.name}{place}: this is not valid YAML ({problem}). Correct it.") from error
    _refuse_repeated_keys(root, file.name)
    document = _mapping(root)
    if "nlu" not in document:
        raise MatchwiseError(f"{file.name}: this YAML has no `nlu:` section. Give Rasa's nlu.yml, or a table.")
    blocks = _items(document["nlu"])
    intents = [block for block in blocks if not _mapping(block).keys() & {"synonym", "regex", "lookup"}]
    responses = _mapping(document.get("responses"))
    rows = [row for block in intents for row in _rows(block, responses)]
    others = len(blocks) - len(intents)
    notes = [f"{counted(others, 'block')} of synonyms, patterns or lookups left out"] if others else []
    return Table(file.name, FORMAT, ["intent", "question", "answer"], iter(rows), file.encoding, notes=notes)


def _refuse_repeated_keys(root: yaml.Node | None, name: str) -> None:
    """The second would hide the first, as where two files were joined."""
    sections = _mapping(root)
    for node in (root, sections.get("responses"), *_items(sections.get("nlu"))):
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if _text(key) in seen:
                raise MatchwiseError(
                    f"{name}, line {key.start_mark.line + 1}: {shown(_text(key))} stands here a second time. Join the "
                    "two under one."
                )
            seen.add(_text(key))


def _rows(block: yaml.Node, responses: dict[str, yaml.Node]) -> Iterator[Row]:
    parts = _mapping(block)
    intent, examples = _text(parts.get("intent")), list(_examples(parts.get("examples")))
    if not intent or not examples:
        yield block.start_mark.line + 1, Fault("this is not an intent with examples", "Give it both")
        return
    texts = (_text(_mapping(response).get("text")) for response in _items(responses.get(f"utter_{intent}")))
    answer = next(filter(None, texts), intent)
    for line, example in examples:
        yield line, [intent, _ENTITY.sub(r"\1", example), answer] if isinstance(example, str) else example


def _examples(node: yaml.Node | None) -> Iterator[tuple[int, str | Fault]]:
    if isinstance(node, yaml.ScalarNode):
        for line, text in enumerate(node.value.split("\n"), node.start_mark.line + 1 + (node.style == "|")):
            if text.lstrip().startswith("-") and node.style == "|":
                yield line, text.lstrip()[1:].strip()
            elif text.strip() and not text.lstrip().startswith("#"):
                yield line, Fault("this is not a list of examples", "Write `examples: |`, and start each with a dash")
    for item in _items(node):
        yield item.start_mark.line + 1, _text(_mapping(item).get("text", item))


def _mapping(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return {_text(key): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _text(node: yaml.Node | None) -> str:
    return node.value.strip() if isinstance(node, yaml.ScalarNode) else ""
