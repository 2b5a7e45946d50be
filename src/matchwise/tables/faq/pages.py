"""Read a help page as a table of questions and answers: which headings are questions, and which text answers each."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import cleandoc
from itertools import dropwhile, groupby, pairwise

from matchwise.tables.formats.markup import PANEL_LEVEL, Block, Page, plain_text
from matchwise.tables.formats.sources import TextFile
from matchwise.tables.messages import at_lines, shown
from matchwise.tables.names import role_of
from matchwise.tables.table import Fault, Row, Table
from matchwise.text.cleaning import sameness_key

logger = logging.getLogger(__name__)

_NUMBER = r"(?:\d+(?:\.\d+)*(?:[.)] |、|\.(?=[^\x00-\x7f]))|[一二三四五六七八九十]+、|[(（]\d+[)）]) *"
_MARK = r"[*_【]*(?:{})(?: ?\d+)?[*_]*(?: ?[:：、】]|[.)](?=[\s*]))(?:\*\*|__)?\s*"
_QUESTION_MARK = re.compile(rf"\s*(?:{_NUMBER}|[-*] )?{_MARK.format('q|ｑ|question|问题?|問題?|提问')}", re.IGNORECASE)
_ANSWER_MARK = re.compile(rf"^[ \t]*(?:[-*] )?{_MARK.format('a|ａ|ans|answer|答案?|[回解]答')}", re.I | re.MULTILINE)
# A heading's mark or number, and the sign that links to it or opens it.
_ORNAMENT = re.compile(rf"^{_QUESTION_MARK.pattern}(?:{_NUMBER})?|^{_NUMBER}|(?<=[\s?？])[#¶+＋▾▼]$", re.IGNORECASE)
# A question with its answer on the same line.
_ONE_LINE = re.compile(rf"((?:{_NUMBER})?\*\*[^*]+[?？]\*\*|.*?[?？](?=\s*(?:A|答)\d*[:：]))\s*(\S.*)")
_BOLD_LINE = re.compile(rf"(?:{_NUMBER})?\*\*[^*]*[^*:：.。!！]\*\*\s*")
_ASKS = re.compile(
    r"[?？]\W*$|[吗嗎呢]$|^如何|怎[么麼样樣]|[为為]什[么麼]"
    r"|^(how|what|why|when|where|which|who)( \w+)? (do|does|can|is|are|should|will)\b|^(can|do|should|may) I\b",
    re.IGNORECASE,
)
_QUESTION_LINE = re.compile(rf"[^|>\s].{{,200}}[?？]\s*|{_NUMBER}(如何\w+|\w+[吗嗎呢]|\w*怎[么麼]\w*)\s*")
_CATEGORY_LINE = re.compile(r"[一二三四五六七八九十]+、\w{1,12}|【\w{1,12}】|[A-Z][A-Z &]{3,40}")
# What a page asks its reader, and adds below an article.
_BOILERPLATE = re.compile(
    r"(was|did) (this|the) (\w+ )?(help|useful|answer your)|(still )?(have|need) (\w+ ){,2}(questions?|help)\W*$"
    r"|(can|did)(n?['’]?t|not) find (what|an answer|your answer)|how can we help"
    r"|(related|recently viewed) articles$|comments$|相关文章$|.{,8}[有没]有?帮助|.{,6}[没未]有?解决.{,5}问题",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[[^][]*\]\([^()]*\)")


@dataclass
class _Section:
    """A heading, the texts right under it, and its subsections."""

    heading: Block
    texts: list[Block] = field(default_factory=list)
    sections: list["_Section"] = field(default_factory=list)

    @property
    def title(self) -> str:
        return _ORNAMENT.sub("", self.heading.text).strip()

    @property
    def asks(self) -> bool:
        is_question = _QUESTION_MARK.match(self.heading.text) or _ASKS.search(self.title)
        return bool(is_question) and not _BOILERPLATE.match(self.title)

    @property
    def holds_questions(self) -> bool:
        return any(section.asks or section.holds_questions for section in self.sections)

    @property
    def steps(self) -> list["_Section"]:
        """The subsections that ask nothing, if they are half or more. They are parts of an article, not entries."""
        found = [each for each in self.sections if not (each.asks or each.holds_questions)]
        return found if 2 * len(found) >= len(self.sections) else []

    def body(self) -> list[str]:
        below = [[f"**{each.heading.text}**", *each.body()] for each in self.sections]
        return [block.text for block in self.texts] + [text for texts in below for text in texts]


def first_question_line(page: Page) -> int | None:
    """Where a text file first shows that it is a help page: at a question's mark, or at a heading that is no title."""
    if not any(block.level is not None or _has_marks(block) for block in page.blocks):
        return None
    rest = list(dropwhile(lambda block: not _is_telling(block), _with_questions(page.blocks)))
    # With no answer at all, it is a list of questions under a title.
    return None if all(block.level == PANEL_LEVEL + 1 for block in rest) else rest[0].line


def page_table(file: TextFile, page: Page, *, is_article: bool = False) -> Table:
    """With `is_article`, a page with no questions is one entry, under its title."""
    root, left_out = _tree(_with_questions(page.blocks)), list[Block]()
    _drop_boilerplate(root, left_out)
    while len(root.sections) == 1 and not root.texts and not root.sections[0].texts and not root.sections[0].asks:
        if is_article and (root.sections[0].steps or not root.sections[0].holds_questions):
            break
        root = root.sections[0]
    found = list(_entries(root, "", left_out, is_article))
    # The markup says exactly where an answer ends, but often covers only some of the page's questions.
    declared = {sameness_key(question) for _, question, _ in page.declared}
    found = [(section, category) for section, category in found if sameness_key(section.title) not in declared]
    left_out += [section.heading for section, _ in found if declared and not section.asks]
    rows = [_row(section, category) for section, category in found if section.asks or not declared]
    rows = _told_apart([*((line, [question, answer, ""]) for line, question, answer in page.declared), *rows])
    if left_out := sorted(left_out, key=lambda block: block.line):
        place, first = at_lines(sorted({block.line for block in left_out})), shown(left_out[0].text)
        logger.warning("%s: left out the text on %s, which answers no question. It starts %s.", file.name, place, first)
    notes = [f"menus, banners and footers left out on {at_lines(lines)}"] if (lines := page.furniture_lines) else []
    columns = ["question", "answer", "category"]
    if page.is_draft:
        columns, rows = (
            [*columns, "status"],
            [(n, row if isinstance(row, Fault) else [*row, "draft"]) for n, row in rows],
        )
    return Table(file.name, page.format, columns, iter(rows), file.encoding, notes=notes)


def _is_telling(block: Block) -> bool:
    return block.level is not None and bool(block.text) and (block.level > 1 or _Section(block).asks)


def _has_marks(block: Block) -> bool:
    lines = block.text.split("\n")
    return any(_QUESTION_MARK.match(line) or _ANSWER_MARK.match(line) or _BOLD_LINE.fullmatch(line) for line in lines)


def _with_questions(blocks: list[Block]) -> list[Block]:
    """With the lines that stand for headings made into such."""
    lines = {
        block: list(_lines(block)) for block in blocks if block.level is None and block.text[:3] not in ("```", "~~~")
    }
    filled = [line for block in lines for line in lines[block] if line.text.strip()]
    headings = _line_headings(filled, [_Section(block) for block in blocks if block.level is not None and block.text])
    result = []
    for block in blocks:
        for is_heading, group in groupby(lines.get(block, [block]), headings.__contains__):
            run = list(group)
            if is_heading:
                result += [headings[line] for line in run]
            elif (text := "\n".join(line.text for line in run)).strip() or block.level is not None:
                result.append(Block(run[0].line, text.strip("\n"), block.level))
    return result


def _lines(block: Block) -> Iterator[Block]:
    """A table of questions and answers gives the lines that it would have as text."""
    rows = [re.split(r" *(?<!\\)\| *", line.strip())[1:-1] for line in block.text.split("\n")]
    if [role_of(name) for name in rows[0]] == ["question", "answer"] and set(map(len, rows)) == {2}:
        yield from (
            Block(block.line, f"{mark}: {cell}") for row in rows[2:] for mark, cell in zip("QA", row, strict=True)
        )
        return
    for number, line in enumerate(block.text.split("\n"), block.line):
        both = _ONE_LINE.match(line)
        yield from (Block(number, part) for part in (both.groups() if both else [line]))


def _line_headings(lines: list[Block], headings: list[_Section]) -> dict[Block, Block]:
    """The lines that are marked `Q:`. Or else, if the headings do not ask, those above `A:`, or the ones that ask."""
    above_answers = [line for line, following in pairwise(lines) if _ANSWER_MARK.match(following.text)]
    has_answers = any(_ANSWER_MARK.match(line.text) for line in lines)
    found = [line for line in lines if _QUESTION_MARK.match(line.text) and (has_answers or _ASKS.search(line.text))]
    mark, bold = "", [line for line in lines if _BOLD_LINE.fullmatch(line.text)]
    enough = max(sum(heading.asks for heading in headings), len(headings) / 2)
    if not found and sum(bool(_ASKS.search(line.text)) for line in above_answers) > enough:
        found, mark = above_answers, "Q: "
    elif not found and sum(bool(_ASKS.search(line.text.strip("* "))) for line in bold) > enough:
        found = bold
    elif not found and len(asking := [line for line in lines if _QUESTION_LINE.fullmatch(line.text)]) > enough:
        found = asking
    made = {line: Block(line.line, mark + plain_text(line.text), PANEL_LEVEL + 1) for line in found}
    # A line such as SHIPPING, right above a question, would else end the answer before it.
    above = [
        line for line, following in pairwise(lines) if following in made and _CATEGORY_LINE.fullmatch(line.text.strip())
    ]
    return {line: Block(line.line, line.text.strip(), PANEL_LEVEL) for line in above} | made


def _tree(blocks: list[Block]) -> _Section:
    path = [_Section(Block(0, "", -1))]
    for block in blocks:
        if block.level is None:
            path[-1].texts.append(block)
            continue
        path = [section for section in path if (section.heading.level or 0) < block.level]
        if block.text:
            path[-1].sections.append(section := _Section(block))
            path.append(section)
    return path[0]


def _drop_boilerplate(parent: _Section, left_out: list[Block]) -> None:
    for section in list(parent.sections):
        _drop_boilerplate(section, left_out)
        if _BOILERPLATE.match(section.title) and not section.sections:
            parent.sections.remove(section)
            left_out.append(section.heading)


def _entries(
    parent: _Section, category: str, left_out: list[Block], is_article: bool
) -> Iterator[tuple[_Section, str]]:
    """A heading such as "Returns policy" is an entry if it stands among entries, or has no headings under it."""
    left_out += parent.texts
    is_whole = is_article and not parent.holds_questions
    is_whole |= any(section.asks and not section.holds_questions for section in parent.sections)
    is_whole |= 2 * sum(bool(each.texts) and not each.sections for each in parent.sections) > len(parent.sections)
    for section in parent.sections:
        is_title = is_article and section.heading.level in (0, 1) and section.steps
        if section.holds_questions and ((section.asks and section.texts) or is_title):
            yield _Section(section.heading, section.texts, steps := section.steps), category
            rest = [each for each in section.sections if each not in steps]
            yield from _entries(_Section(section.heading, [], rest), section.title, left_out, False)
        elif section.holds_questions or (section.sections and not is_whole):
            yield from _entries(section, section.title, left_out, False)
        # A table of contents, or a list of related articles, has nothing but links.
        elif section.asks or any(map(str.isalpha, _LINK.sub("", "".join(section.body())))):
            yield section, category
        else:
            left_out.append(section.heading)


def _row(section: _Section, category: str) -> Row:
    question, answer = section.title, "\n\n".join(section.body()).strip()
    is_marked = _QUESTION_MARK.match(section.heading.text)
    if is_marked and len(parts := _ANSWER_MARK.split(answer, 1)) > 1 and "\n\n" not in parts[0].strip():
        question, answer = " ".join([question, *parts[0].split()]).strip(), cleandoc(parts[1])
        if any(re.search("[:：]", mark[0]) for mark in _ANSWER_MARK.finditer(answer)):
            return section.heading.line, Fault(f"{shown(question)} has two answers", "Start each question with Q:")
    if not answer:
        return section.heading.line, Fault(f"{shown(question)} has no answer under it", "Write one, or delete it")
    return section.heading.line, [question, answer, category]


def _told_apart(rows: list[Row]) -> list[Row]:
    """A question that stands in two categories, with two answers, gains the name of each."""
    answers = {(sameness_key(str(row[0])), row[1]) for _, row in rows if not isinstance(row, Fault)}
    counts = Counter(question for question, _ in answers)
    for _, row in rows:
        if isinstance(row, list) and row[2] and counts[sameness_key(row[0])] > 1:
            row[0] = f"{row[2]}: {row[0]}"
    return rows
