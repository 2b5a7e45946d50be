"""Read HTML or Markdown as a run of headings and texts. The texts are Markdown, whichever the page was."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape, unescape
from itertools import groupby, takewhile
from typing import Any

from bs4 import BeautifulSoup, Comment, Tag
from markdown_it import MarkdownIt
from markdownify import MarkdownConverter

from matchwise.errors import MatchwiseError
from matchwise.tables.formats.sources import TextFile

# Below `h6`: the heading of an accordion's panel, which has no level of its own.
PANEL_LEVEL = 7

_HTML = re.compile(r"\s*(<!--.*?-->\s*)*<(!doctype|\?xml|[a-z][\w-]*)[\s>]", re.IGNORECASE | re.DOTALL)
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=[\w-]+ *[:=])(?s:.*?)\n\1 *\n")
_TITLE = re.compile(r"""^title *[:=] *(["']?)(.+)\1 *$""", re.MULTILINE)
_DRAFT = re.compile(r"^(draft *[:=] *true|published *[:=] *false)\b", re.MULTILINE | re.IGNORECASE)
_HEADINGS = (
    "h1, h2, h3, h4, h5, h6, [role=heading], summary, dt, :is(button, a, [role=button])[aria-expanded]:not(p *), "
    "button:is(.accordion, .collapsible, [data-toggle=collapse], :-soup-contains('?', '？')):not(p *), "
    ":is(.q, [class$=question i], .accordion-title, .accordion__title):not(:has(p, div))"
)
_NO_TEXT = (
    "head, script, style, template, noscript, svg, select, textarea, img[src^='data:'], a[href='#top'], .headerlink, "
    ".hash-link, .sr-only, .visually-hidden, :is(span, i):is([aria-hidden=true], [class*=material-icons], "
    "[class*=material-symbols])"
)
_FURNITURE = (
    "nav, footer, dialog, header:not(main *, article *, section *), button:not(p *, li *, td *), form, "
    "[role=navigation], [role=banner], [role=contentinfo], [role$=dialog], [role=search], "
    "#footer, .footer, .site-footer, .navbar, .breadcrumb, .breadcrumbs, .sidebar, #sidebar, #onetrust-consent-sdk, "
    ":is([id*=cookie i], [class*=cookie i]):is([id*=banner i], [class*=banner i], [id*=consent i], [class*=consent i])"
)
# A table's cells are reached only if it holds headings, and so is the page's layout.
_WRAPPERS = ("div", "section", "article", "dd", "p", "tbody", "tr", "td", "markdown-source")
_MARKDOWN = MarkdownIt("commonmark").enable("table")
# Code, which may show a comment, or a comment.
_COMMENT = re.compile(r"(`+).*?\1|<!--.*?-->", re.DOTALL)


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Only what would become a tag is escaped, since an answer is as often shown plain as rendered."""
        return re.sub(r"(?<!\\)(\\*)<(?=[A-Za-z/!?])", r"\1\1\\<", text)


_CONVERTER = _Converter(heading_style="atx", bullets="-", table_infer_header=True)


@dataclass(frozen=True)
class Block:
    """A heading has a `level`. One with no text only ends the sections of that level and below."""

    line: int
    text: str
    level: int | None = None


@dataclass
class Page:
    """`declared` has the line, the text and the answer of each question in schema.org's markup."""

    format: str
    blocks: list[Block] = field(default_factory=list)
    declared: list[tuple[int, str, str]] = field(default_factory=list)
    furniture_lines: list[int] = field(default_factory=list)
    is_draft: bool = False


def is_html(file: TextFile) -> bool:
    """Markdown may open with a tag too, such as a centred logo."""
    return not file.name.lower().endswith((".md", ".markdown", ".mdx")) and bool(_HTML.match(file.read(1 << 16)))


def read_markup(file: TextFile, characters: int = -1) -> Page:
    source = re.sub(r"\r\n?", "\n", file.read(characters)).replace("\N{NO-BREAK SPACE}", " ")
    page = Page("HTML" if is_html(file) else "Markdown")
    if front := _FRONT_MATTER.match(source):
        source, page.is_draft = "\n" * front[0].count("\n") + source[front.end() :], bool(_DRAFT.search(front[0]))
        page.blocks += [Block(1, title, 0) for _, title in _TITLE.findall(front[0])]
    try:
        # BeautifulSoup warns of XHTML's declaration, and of a text with no tag.
        html = re.sub(r"^\s*<\?xml", "<!", source) if page.format == "HTML" else f"<body>{_as_html(source)}"
        soup = BeautifulSoup(html, "html5lib")
        page.declared += _linked_questions(soup, file.name)
        for unseen in [*soup.select(_NO_TEXT), *soup.find_all(string=lambda text: isinstance(text, Comment))]:
            unseen.extract()
        page.declared += _microdata_questions(soup)
        mains = soup.select("main, [role=main]")
        root = mains[0] if len(mains) == 1 else soup.select("body, frameset")[0]
        headings = _outermost(root, _HEADINGS)
        for line_break in [tag for heading in headings for tag in heading.select("br")]:
            line_break.replace_with(" ")
        in_headings = {id(tag) for heading in headings for tag in (heading, *heading.descendants)}
        # A form may wrap the whole page, and a header one question.
        for tag in root.select("form, header:not(:has(h1, nav, li, img))"):
            if tag.select_one(_HEADINGS) or 2 * len(_words_of(tag)) > len(_words_of(root)):
                tag.name = "div"
        furniture = [tag.extract() for tag in _outermost(root, _FURNITURE) if id(tag) not in in_headings]
        page.furniture_lines = sorted({tag.sourceline or 1 for tag in furniture if tag.get_text(strip=True)})
        page.blocks += _Outline(root).blocks(root)
    except RecursionError as error:
        raise MatchwiseError(f"{file.name}: its elements are nested too deeply. Close their tags.") from error
    return page


def plain_text(markdown: str) -> str:
    """One line of Markdown with no marks."""
    parts = _MARKDOWN.parseInline(markdown)[0].children or ()
    return "".join(part.content or " " * part.type.endswith("break") for part in parts if part.type != "html_inline")


def _as_html(source: str) -> str:
    """Each line keeps its number, and all but headings and HTML its spelling. Markdown may hold `<details>`."""
    lines, html = source.split("\n"), [""] * (source.count("\n") + 1)
    found: dict[str, Any] = {}
    tokens = _MARKDOWN.parse(source, found)
    for at, token in enumerate(tokens):
        if token.level or token.map is None or token.type == "hr":
            continue
        start, end = token.map
        # Dashes under a sentence, or under several lines, are meant as a rule.
        is_ruled = token.markup in ("-", "=") and token.type == "heading_open"
        is_ruled = is_ruled and (end - start > 2 or bool(re.search(r"[.。]\s*$|^A\d*:|^答", lines[start])))
        if token.type == "html_block":
            html[start:end] = lines[start:end]
        elif token.type == "heading_open" and not is_ruled:
            text = plain_text(re.sub(r"\s*\{#[\w-]+\}$", "", tokens[at + 1].content))
            html[start] = f"<{token.tag}>{escape(text)}</{token.tag}>"
        else:
            text = "\n".join(lines[start : end - is_ruled])
            if token.tag != "code":
                text = _COMMENT.sub(lambda part: part[0] if part[1] else "\n" * part[0].count("\n"), text)
            # The addresses of such links stand at the foot of the page, apart from the answer.
            for label, link in found.get("references", {}).items() if token.tag != "code" else ():
                used = rf"(?i)(\[[^][]+\](?=\[))\[{re.escape(label)}\]|(\[{re.escape(label)}\])(\[\])?(?![(\[])"
                text = re.sub(used, lambda use, href=link["href"]: f"{use[1] or use[2]}({href})", text)  # type: ignore[misc]
            html[start : end - is_ruled] = f"<markdown-source>{escape(text)}</markdown-source>".split("\n")
    return "\n".join(html)


class _Outline:
    """Finds the headings under an element, and where the section of each ends."""

    def __init__(self, root: Tag) -> None:
        headings = [tag for tag in _outermost(root, _HEADINGS) if _words_of(tag)]
        self._levels = {id(tag): _level(tag) for tag in headings}
        self._inside: dict[int, Counter[int]] = {}
        for tag in headings:
            for parent in tag.parents:
                self._inside.setdefault(id(parent), Counter())[self._levels[id(tag)]] += 1
        self._ends = {id(self._section_of(tag)): self._levels[id(tag)] for tag in reversed(headings)}

    def blocks(self, parent: Tag) -> Iterator[Block]:
        line = parent.sourceline or 1
        for stands_alone, run in groupby(list(parent.children), self._stands_alone):
            nodes: list[Any] = list(run)
            if not stands_alone and (text := _markdown("".join(map(_html_of, nodes)))):
                yield Block(next((node.sourceline for node in nodes if isinstance(node, Tag)), None) or line, text)
            for node in nodes if stands_alone else ():
                line = node.sourceline or line
                if id(node) in self._levels:
                    yield Block(line, _words_of(node), self._levels[id(node)])
                elif node.name == "markdown-source":
                    yield Block(line, node.get_text().rstrip())
                else:
                    yield from self.blocks(node)
        if id(parent) in self._ends:
            yield Block(line, "", self._ends[id(parent)])

    def _stands_alone(self, node: Any) -> bool:
        return node.name in _WRAPPERS or id(node) in self._inside or id(node) in self._levels

    def _section_of(self, heading: Tag) -> Tag | None:
        """The largest element that the heading shares with no other of its rank. It must hold more than the heading."""
        if heading.name == "summary":
            return heading.parent
        level = self._levels[id(heading)]

        def is_its_own(tag: Tag) -> bool:
            return sum(count for other, count in self._inside[id(tag)].items() if other <= level) == 1

        own = [heading, *takewhile(is_its_own, heading.parents)][-1]
        return own if not _words_of(own).endswith(_words_of(heading)) else own.parent


def _level(heading: Tag) -> int:
    """Whatever stands in a `<details>` is below its summary."""
    rank = int(heading.name[1]) if re.fullmatch("h[1-6]", heading.name) else PANEL_LEVEL
    return rank + 10 * max(len(heading.find_parents("details")) - (heading.name == "summary"), 0)


def _outermost(root: Tag, selector: str) -> list[Tag]:
    # Tags are equal if their content is, so they are told apart by `id`.
    found = {id(tag): tag for tag in root.select(selector)}
    return [tag for tag in found.values() if not any(id(parent) in found for parent in tag.parents)]


def _words_of(tag: Tag) -> str:
    return " ".join(tag.get_text().split())


def _html_of(node: Any) -> str:
    return str(node) if isinstance(node, Tag) else escape(node)


def _markdown(html: str) -> str:
    return _CONVERTER.convert_soup(BeautifulSoup(f"<div>{html}</div>", "html.parser")).strip() if html.strip() else ""


def _linked_questions(soup: Tag, name: str) -> Iterator[tuple[int, str, str]]:
    """The questions in JSON-LD, however deep they stand."""
    for script in soup.select("script[type='application/ld+json']"):
        if 'Question"' not in (source := str(script.string)):
            continue
        line = script.sourceline or 1
        try:
            # Pages often leave line breaks in their strings, and search engines accept that.
            data = json.loads(source, strict=False)
        except json.JSONDecodeError as error:
            place = f"{name}, line {line + error.lineno - 1}"
            raise MatchwiseError(f"{place}: the JSON-LD is broken ({error.msg}). Correct or delete it.") from error
        for item in _of_type("Question", data):
            answer = item.get("acceptedAnswer") or item.get("suggestedAnswer") or ""
            answer = answer[0] if isinstance(answer, list) else answer
            question = BeautifulSoup(f"<p>{item.get('name') or item.get('text') or ''}</p>", "html.parser")
            text = str((answer.get("text") if isinstance(answer, dict) else answer) or "")
            # Many sites escape an answer's HTML once more.
            yield line, _words_of(question), _markdown(unescape(text) if "&lt;/" in text and "<" not in text else text)


def _of_type(name: str, data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict) and re.search(rf"\b{name}\b", str(data.get("@type"))):
        yield data
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _of_type(name, part)


def _microdata_questions(soup: Tag) -> Iterator[tuple[int, str, str]]:
    """Takes them out of the page, so that they are not read again by their headings."""
    for item in soup.select("[itemtype$='schema.org/Question']"):
        answer = item.select_one("[itemprop~=acceptedAnswer]") or item.select_one("[itemprop~=suggestedAnswer]")
        answer = answer and (answer.extract().select_one("[itemprop~=text]") or answer)
        name = item.extract().select_one("[itemprop~=name]") or item
        text = answer and str(answer.get("content") or answer.decode_contents())
        yield item.sourceline or 1, str(name.get("content") or _words_of(name)), _markdown(text or "")
