"""An answer as plain sentences, for searching. The answer itself is stored and returned as it came."""

import re
from contextlib import suppress

from matchwise.text.cleaning import clean

# The sentences are part of the stored format, since each has a stored vector.
_MOST_SENTENCES = 40
# "Yes." says nothing by itself. It is in bytes, so that a short Chinese sentence counts.
_SHORTEST_SENTENCE = 13
_MARKUP = re.compile(r"[<&\[*`#|\n]")
_BLOCKS = re.compile(r"^(p|div|li|br|tr|d[td]|h\d|pre|summary)$")
_END_OF_BLOCK = "\u2029"
_BETWEEN_SENTENCES = re.compile(rf"(?<=[.!?])\s+|(?<=[。！？])|{_END_OF_BLOCK}")


def split_answer(answer: str | None) -> tuple[str, list[str]]:
    """The part of an answer that is searched, without its HTML or Markdown, and the sentences of that part."""
    parts = [text for part in _BETWEEN_SENTENCES.split(_without_markup(answer or "")) if (text := clean(part))]
    parts = parts[:_MOST_SENTENCES]
    return " ".join(parts), [text for text in parts if len(text.encode()) >= _SHORTEST_SENTENCE]


def _without_markup(answer: str) -> str:
    if _MARKUP.search(answer):
        # Imported here, since most queries need no answer to be parsed.
        from bs4 import BeautifulSoup, ParserRejectedMarkup
        from markdown_it import MarkdownIt

        # Markdown would take indented HTML for code, and keep its tags.
        html = MarkdownIt().enable("table").render("\n".join(map(str.lstrip, answer.splitlines())))
        # What is too broken to be HTML is plain text.
        with suppress(ParserRejectedMarkup):
            soup = BeautifulSoup(f"<div>{html}</div>", "html.parser")
            for block in soup.find_all(_BLOCKS):
                block.insert(0, _END_OF_BLOCK)
                block.append(_END_OF_BLOCK)
            for cell in soup.find_all(["td", "th"]):
                cell.append(" ")
            return soup.get_text()
    return answer
