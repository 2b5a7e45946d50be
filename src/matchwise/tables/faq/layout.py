"""Which columns of an FAQ hold what, and how a cell of several phrasings is split."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean

from matchwise.tables import names
from matchwise.tables.cells import SPELLED_LIST, is_value, spelling, two_class_id
from matchwise.tables.columns import Column, ColumnChooser
from matchwise.tables.messages import quoted_list, shown
from matchwise.tables.options import NONE, ReadOptions
from matchwise.tables.table import Table

# The headers that `faq list` writes.
_LISTINGS = [["id", questions, "answer", "title", "fields"] for questions in ("question", "questions")]
_NAME_THEM = "Name the columns, or their positions from 1, with --question_columns and --answer_column"
# In order of preference: the less usual in a question, the more it means.
_JOINERS = ("##", "||", "|", "\n", "；", ";")
_SENTENCE_ENDS = tuple("?？.。!！")
_LINE_RUNS_ON = re.compile(r"[.。,，:：!！]\s*\n")
_IN_USE = re.compile(
    "published?|public|active|live|enabled|approved|current|final|online|visible|on|ok|done"
    "|已?(启用|啟用|发布|發布|生效|上线)|有效|正常|公開中?|有効"
)
_NOT_IN_USE = re.compile(
    "drafts?|archived?|deleted|disabled|inactive|unpublished|notpublished|hidden|retired|obsolete|deprecated|outdated"
    "|removed|expired|rejected|trash(ed)?|offline|off"
    "|草稿|已?(停用|禁用|删除|刪除|归档|下线|下架|过期|失效|废弃)|[未待](启用|发布|生效)|无效|下書き|非公開|削除済み?|無効"
)


@dataclass(frozen=True)
class Layout:
    """Rows with one value in `group` are one entry. Without it, rows with the same question or answer are.

    `questions` maps each column of phrasings to what joins several in a cell. `row_id` numbers rows, not entries, so an
    entry takes that of its first row. `switches` are the columns that take a row out of use. A listing is a file that
    `faq list` wrote, in which every text means what it says, "N/A" too.
    """

    questions: dict[Column, str | None]
    answer: Column | None
    group: Column | None
    row_id: Column | None
    title: Column | None
    switches: list[Column]
    fields: list[Column]
    is_listing: bool

    def describe(self) -> list[str]:
        parts: dict[str, list[Column | None]] = {
            "phrasings in": [*self.questions],
            "answers in": [self.answer],
            "ids in": [self.group or self.row_id],
            "titles in": [self.title],
            "not searched:": [*self.fields],
        }
        named = {what: [column.name for column in columns if column] for what, columns in parts.items()}
        split = [f"{shown(column.name)} is split at {joiner!r}" for column, joiner in self.questions.items() if joiner]
        return [f"{what} {quoted_list(found)}" for what, found in named.items() if found] + split


def choose_layout(table: Table, options: ReadOptions) -> Layout:
    chooser, is_listing = ColumnChooser(table, whole=True), table.columns[:5] in _LISTINGS
    if is_listing:
        options = replace(options, label_column=options.label_column or "id", split_on=options.split_on or NONE)
    questions = [chooser.take(name, "--question_columns") for name in options.text_columns or ()]
    answer, group = (
        chooser.take(name, flag) if name and name != NONE else None
        for name, flag in [(options.answer_column, "--answer_column"), (options.label_column, "--id_column")]
    )
    if answer in questions:
        raise chooser.error("--question_columns and --answer_column name the same column", _NAME_THEM)
    if not options.answer_column and (found := chooser.named("answer") or _if_named(group, "answer")):
        found = [column for column in found if column.values] or found[:1]
        answer = chooser.one(found, "the answers", "Name one with --answer_column")
    if not questions:
        questions = _named_questions(chooser, group) or [_unnamed_question(chooser, answer)]
        if stray := [column for column in _unknown_texts(chooser) if column.question_share >= 0.5]:
            cause = f"{shown(stray[0].name)} holds questions, which may or may not be more phrasings"
            raise chooser.error(cause, "Name every column of phrasings with --question_columns")
    if not options.answer_column and answer is None and (found := _unknown_texts(chooser)):
        fix = f"Name their column with --answer_column, or pass --answer_column {NONE}"
        answer = chooser.one(found, "the answers", fix)
        # A column of a word or two may as well name an owner or a topic.
        are_names = fmean(names.could_be_name(v) and not v.endswith(_SENTENCE_ENDS) for v in answer.values) >= 0.5
        if table.has_header and (answer.question_share >= 0.5 or are_names):
            raise chooser.error(f"{shown(answer.name)} may hold the answers", fix)
    row_id = None
    if not options.label_column:
        has_variants = len(questions) > 1 or questions[0].has_nested_cells or questions[0].role == "variants"
        group, row_id = _group(chooser, answer, has_variants=has_variants)
    title = next(iter(chooser.named("title") + (chooser.named("intent") if group else [])), None)
    if title and group and not is_listing and not title.follows(group):
        title = None
    switches = [c for c in chooser.named("off", "on", "status") if any(is_in_use(c, v) is not None for v in c.values)]
    fields = [c for c in chooser.columns if c not in (*questions, answer, group, row_id, title) and c.values]
    joiners = {column: _joiner(chooser, column, options.split_on) for column in questions}
    # The answer groups rows by default, and is too long to be an id.
    return Layout(joiners, answer, None if group is answer else group, row_id, title, switches, fields, is_listing)


def is_in_use(switch: Column, value: str) -> bool | None:
    """What a value under `status`, `enabled` or `deleted` says of its row. None if that is not known."""
    word = names.name_key(value)
    if _IN_USE.fullmatch(word) or _NOT_IN_USE.fullmatch(word):
        return bool(_IN_USE.fullmatch(word))
    # A status of 0 means "in use" in some systems, and "not in use" in others.
    if switch.role == "status":
        return None
    is_yes = 1 if word == "x" and switch.role == "off" else two_class_id(spelling(value))
    return None if is_yes is None else bool(is_yes) == (switch.role == "on")


def _if_named(column: Column | None, role: names.Role) -> list[Column]:
    """The column of `--id_column` may hold the questions or the answers as well."""
    return [column] if column and column.role == role else []


def _unknown_texts(chooser: ColumnChooser) -> list[Column]:
    return [column for column in chooser.named(None) if column.is_text and not column.holds_identifiers]


def _named_questions(chooser: ColumnChooser, group: Column | None) -> list[Column]:
    main = chooser.named("question") or _if_named(group, "question")
    if len({column.key.rstrip("0123456789") for column in main}) > 1:
        # Beside `question`, `text` is as likely the answer as another phrasing.
        chooser.one(main, "the questions", _NAME_THEM)
    found = main + [column for column in chooser.named("variants") if not column.mostly(len(column.numbers))]
    if not found:
        return chooser.use([c for c in chooser.named("title", "label", "group", "id") if c.question_share >= 0.5][:1])
    # A list of variants often runs on past the last name in the header.
    for column in _unknown_texts(chooser):
        before = chooser.columns[column.position - 1]
        if not column.is_named and before in found and (before not in main or before.has_nested_cells):
            found.append(column)
    return chooser.use(found)


def _unnamed_question(chooser: ColumnChooser, answer: Column | None) -> Column:
    # Some tools keep the question under `index`, with its answer under `content`.
    texts = [c for c in chooser.named("id") if c.values and fmean(map(names.could_be_name, c.values)) < 0.5]
    texts = [column for column in texts if not column.holds_identifiers] + _unknown_texts(chooser)
    if titles := chooser.named("title"):
        texts = titles if answer else titles + texts
    if len(chooser.columns) == 1 and not chooser.named("answer", "id", "group_id"):
        texts = chooser.named(None, "title")
    elif not chooser.table.has_header:
        _refuse_unknown_header(chooser)
    if len(texts) == 2 and answer is None:
        first, second = texts
        is_shorter = fmean(map(len, first.values)) * 1.5 < fmean(map(len, second.values))
        if abs(first.question_share - second.question_share) >= 0.5:
            texts = [max(texts, key=lambda column: column.question_share)]
        elif second.question_share < 0.25 and (is_shorter or second.repeats > first.repeats):
            # Short texts that repeat are the names of intents.
            texts = [second if first.repeats and not second.repeats else first]
    return chooser.one(texts, "the questions", _NAME_THEM)


def _refuse_unknown_header(chooser: ColumnChooser) -> None:
    """Names such as `Frage,Antwort` would become an entry, so a first row must show that it is data."""
    columns = [column.values for column in chooser.columns if column.values]
    first = [values[0] for values in columns]
    if any(values[0].endswith(_SENTENCE_ENDS) or is_value(values[0]) or values[0] in values[1:] for values in columns):
        return
    has_sentences = any(fmean(value.endswith(_SENTENCE_ENDS) for value in values) >= 0.5 for values in columns)
    if has_sentences or all(map(names.could_be_name, first)):
        cause = f"{quoted_list(first)} may be a header, with names that are not known"
        raise chooser.error(cause, f"{_NAME_THEM}: by name if it is a header, and by position if it is not")


def _group(chooser: ColumnChooser, answer: Column | None, *, has_variants: bool) -> tuple[Column | None, Column | None]:
    """The column whose values are entries, or else the one that only numbers the rows."""
    # An id of something else, such as `category_id`, has several answers.
    ids = [column for column in chooser.named("id") if column.key == "id" or not answer or answer.follows(column)]
    ids = [column for column in chooser.named("group_id") + ids if column.values]
    if intents := [column for column in chooser.named("intent") if column.values] or _vague_intents(chooser, answer):
        same = [column for column in ids if column.follows(intents[0]) and intents[0].follows(column)]
        return chooser.use((same or [column for column in ids if column.role == "group_id"] or intents)[:1])[0], None
    unnamed = [c for c in chooser.named(None) if not c.is_named and not c.is_id and c.holds_identifiers]
    found = ids or [column for column in unnamed if answer is None or answer.follows(column)]
    found = [column for column in found if len(set(column.values)) < len(column.cells)] or found
    if not all(a.follows(b) for a in found for b in found):
        chooser.one(found, "the entries' ids", "Name one with --id_column")
    is_unique = not found or len(set(found[0].values)) == len(found[0].cells)
    topics = [column for column in chooser.named("category", "title", None) if column.repeats and column.is_text]
    if is_unique and answer is None and not has_variants and topics:
        name = shown(topics[0].name)
        cause = f"there are no answers, and {name} may name each question's entry, or only its topic"
        fix = f"Pass --id_column {name} to group the questions by it, or --id_column {NONE} to keep them apart"
        raise chooser.error(cause, fix)
    if not found:
        return None, None
    may_number_rows = is_unique and not has_variants and found[0].role != "group_id"
    return (None, found[0]) if may_number_rows and answer and _is_shared(answer) else (found[0], None)


def _vague_intents(chooser: ColumnChooser, answer: Column | None) -> list[Column]:
    """A `label` may name an entry or a topic. It is an entry's where it has one answer, or where there are none."""
    labels = [column for column in chooser.named("label", "group") if column.values]
    if answer is not None:
        return [column for column in labels if answer.follows(column) and len(set(column.values)) > 1]
    return labels or [c for c in chooser.named("category") if c.holds_identifiers and "_" in "".join(c.values)]


def _is_shared(answer: Column) -> bool:
    """Whether most rows have their answer in common with another row, or leave it to one."""
    counts = Counter(value for value in answer.values if not is_value(value.rstrip(".。!！")))
    shared = sum(count for count in counts.values() if count > 1) + len(answer.cells) - len(answer.values)
    return shared * 2 >= len(answer.cells)


def _joiner(chooser: ColumnChooser, column: Column, split_on: str | None) -> str | None:
    """What joins several phrasings in a cell. One question may hold a line break, so that alone is never enough."""
    if split_on is not None:
        return None if split_on == NONE else split_on.replace("\\n", "\n")
    cells = [value for value in column.values if not SPELLED_LIST.fullmatch(value)]
    if column.has_nested_cells or not cells:
        return None
    is_plural = column.role == "variants" and not column.key[-1:].isdigit()
    # `Questions` often heads one question a row, which `Variants` or `Examples` does not.
    is_list = is_plural and column.key not in ("questions", "queries")
    for joiner in _JOINERS:
        if not (joined := [value for value in cells if joiner in (value if is_list else value.strip(joiner))]):
            continue
        are_questions = any(all(part.rstrip().endswith(("?", "？")) for part in v.split(joiner)) for v in joined)
        if is_list or joiner in ("##", "||") or (joiner == "|" and (is_plural or are_questions)):
            return joiner
        is_common = len(joined) * 2 >= len(cells) and (is_plural or joiner in ("|", "\n"))
        is_prose = joiner == "\n" and all(map(_LINE_RUNS_ON.search, joined))
        if (is_common and not is_prose) or (are_questions and (is_plural or len(joined) * 5 >= len(cells))):
            cause = f"{shown(joined[0])} may be one phrasing or several"
            raise chooser.error(
                cause, f"Pass --split_on {joiner!r} if it is several, or --split_on {NONE} if it is one"
            )
    return None
