"""`Index`: texts that keep arriving, with their ids and vectors, in one SQLite file."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple, Self

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.matcher.inputs import checked_count, checked_texts
from matchwise.matcher.matcher import Matcher
from matchwise.matcher.neighbours import VECTOR_TABLES, VectorTable, stored_vectors
from matchwise.matcher.search import SAME_TEXT, Grouping, Groups, Placement, TextRows, in_rows, unanswered, verified
from matchwise.matcher.signals import Cosine
from matchwise.models.embedders import EmbedderChoice, Vectors
from matchwise.results import Prediction, SearchResult
from matchwise.storage.database import Database, Schema
from matchwise.tables.messages import shown
from matchwise.text.cleaning import clean

# The scopes of the vectors. A ticket has one in each.
_TEXTS, _TITLES = "texts", "titles"
_TABLES = (
    *VECTOR_TABLES,
    # `key` and `title_key` are rows of `vectors`. `placement` is what `dedupe` decided, as JSON.
    "CREATE TABLE entries (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, title_key INTEGER, placement TEXT)",
    """CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
        DELETE FROM vectors WHERE key IN (old.key, old.title_key);
    END""",
)
_SCHEMA = Schema("text index", 1, _TABLES, "If it was an index, restore it. Or else name a new file", is_marked=True)
_ALL_ENTRIES = """SELECT entries.key, id, whole.text, whole.vector, coalesce(title.vector, whole.vector), placement
    FROM entries JOIN vectors whole USING (key) LEFT JOIN vectors title ON title.key = title_key ORDER BY entries.key"""
_REVISION = "SELECT number, token FROM revisions ORDER BY number DESC LIMIT 1"
_SET = "UPDATE entries SET {} = ? WHERE key = ?"


@dataclass(frozen=True, slots=True)
class IndexResult(SearchResult):
    """`entry_id` is `None` where the decision is `no_match`. An index has no rows, so those of entries are `None`."""

    entry_id: str | None = None
    nearest_id: str | None = None


class EmbeddedRows(NamedTuple):
    """Rows in the order of their arrival. A text with no title is its own title."""

    ids: list[str]
    texts: list[str]
    vectors: Vectors
    title_vectors: Vectors

    def extended(self, other: "EmbeddedRows", rows: list[int]) -> "EmbeddedRows":
        return EmbeddedRows(
            self.ids + [other.ids[row] for row in rows],
            self.texts + [other.texts[row] for row in rows],
            np.vstack([self.vectors, other.vectors[rows]]),
            np.vstack([self.title_vectors, other.title_vectors[rows]]),
        )


class Index:
    """Texts under ids, to be searched by meaning. Open one with `open`. Threads and processes may share the file."""

    def __init__(self, database: Database, matcher: Matcher, retriever: Cosine) -> None:
        self._database, self._retriever, self._table = database, retriever, VectorTable(retriever.embedder())
        self._engine, self._notices = matcher._engine, matcher._notices

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        matcher: Matcher | str | os.PathLike[str] = "ready-en",
        *,
        embedder: EmbedderChoice | None = None,
        embed_again: bool = False,
    ) -> Self:
        """Open the file, which is made if it is not there.

        Args:
            matcher: A `Matcher`, or what `Matcher.from_pretrained` takes.
            embedder: As in `Matcher.search`.
            embed_again: Replace the vectors of a file that another embedder filled. Without this, it is refused.
        """
        matcher = matcher if isinstance(matcher, Matcher) else Matcher.from_pretrained(matcher)
        if not (embedder or matcher._engine.cosine or matcher._engine.language):
            raise MatchwiseError("This matcher names no language, so an index needs an embedder. Give one.")
        index = cls(Database(Path(path).expanduser(), _SCHEMA), matcher, matcher._engine.retriever(embedder, []))
        with index._database.changing() if embed_again else index._database.reading() as connection:
            if embed_again and not index._table.fits(connection):
                index._table.embed_again(connection)
            index._table.require_fit(connection)
        return index

    def __len__(self) -> int:
        with self._database.reading() as connection:
            return connection.execute("SELECT count(*) FROM entries").fetchone()[0]

    def __contains__(self, id: object) -> bool:
        with self._database.reading() as connection:
            return isinstance(id, str) and _text_of(connection, id) is not None

    def add(self, texts: Mapping[str, str]) -> None:
        """Store all of the texts under their ids, or none. A new text under a known id takes the old one's place."""
        if not isinstance(texts, Mapping):
            raise MatchwiseError(f"Got a {type(texts).__name__} where texts belong. Pass a dict: {{id: text, ...}}.")
        ids, given = checked_texts(list(texts), "ids", "Id"), checked_texts(texts.values(), "texts", "Text")
        if not ids:
            return
        vectors = self._table.embed(given)
        with self._database.changing() as connection:
            rows = [row for row, id in enumerate(ids) if _text_of(connection, id) != given[row]]
            connection.executemany("DELETE FROM entries WHERE id = ?", [[ids[row]] for row in rows])
            self._insert(connection, {ids[row]: given[row] for row in rows}, vectors[rows])

    def remove(self, ids: Iterable[str]) -> int:
        """Remove the texts of these ids, and return how many there were."""
        listed = checked_texts(list(ids) if isinstance(ids, set | Mapping) else ids, "ids", "Id")
        with self._database.changing() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            return connection.executemany("DELETE FROM entries WHERE id = ?", zip(listed)).rowcount

    def search(self, queries: Iterable[str], *, top_k: int = 1, candidates: int = 10) -> list[IndexResult]:
        """For each query in turn, its `top_k` best texts, as `Matcher.search` gives them, with `entry_id`."""
        asked = checked_texts(queries, "queries", "Query")
        count = max(checked_count(top_k, "top_k"), checked_count(candidates, "candidates"))
        if not asked:
            return []
        vectors = self._table.embed(asked)
        with self._database.reading() as connection:
            found = self._table.nearest(connection, _TEXTS, vectors, count)
            texts = dict(sorted((key, text) for neighbours in found for key, text, _ in neighbours))
            query = "SELECT id FROM entries WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key"
            ids = dict(enumerate(id for (id,) in connection.execute(query, [json.dumps(list(texts))])))
        if not texts:
            return [IndexResult(**asdict(result)) for result in unanswered(asked)]
        self._notices.about_search(self._engine.calibration_for(self._retriever), self._table.embedder.name)
        proposed = [{clean(text): cosine for _, text, cosine in neighbours} for neighbours in found]
        results = verified(self._engine, self._retriever, asked, proposed, TextRows(list(texts.values())), top_k)
        return [_with_ids(result, ids) for result in results]

    def add_to_groups(
        self, batch: EmbeddedRows, titles: list[str] | None, grouping: Grouping
    ) -> tuple[EmbeddedRows, Groups]:
        """Stores the batch's new rows with their groups, all or none. Returns the whole index, and its groups."""
        while True:
            stored, keys, placements, revision = self._read_all(batch.vectors.shape[1])
            new = self._new_rows(batch, stored)
            held = stored.extended(batch, new)
            given = TextRows(held.texts)
            firsts = given.firsts()
            places = {keys[row]: place for place, row in enumerate(firsts) if row < len(keys)}
            earlier = [_loaded(placements[firsts[place]], place, places) for place in places.values()]
            placed = grouping.place([clean(held.texts[row]) for row in firsts], held.vectors[firsts], earlier)
            # Grouping takes too long to hold the write lock. If another process wrote meanwhile, it is done again.
            with self._database.changing() as connection:
                if connection.execute(_REVISION).fetchone() != revision:
                    continue
                added = self._insert(connection, {batch.ids[row]: batch.texts[row] for row in new}, batch.vectors[new])
                if titles:
                    titled = self._table.add(connection, _TITLES, [titles[at] for at in new], batch.title_vectors[new])
                    connection.executemany(_SET.format("title_key"), zip(titled, added, strict=True))
                keys += added
                key_of = [keys[row] for row in firsts]
                # A repeated text has the placement too, which it keeps when the first one is removed.
                dumped = [
                    (_dumped(placement, key_of), keys[row])
                    for placement, spellings in zip(placed, given.spellings.values(), strict=True)
                    for text in spellings
                    for row in given.rows[text]
                    if row >= len(stored.ids)
                ]
                connection.executemany(_SET.format("placement"), dumped)
            return held, in_rows(given, placed)

    def _read_all(self, width: int) -> tuple[EmbeddedRows, list[int], list[str | None], object]:
        """The entries, their keys and their placements, and the file's revision at that moment."""
        with self._database.reading() as connection:
            self._table.require_fit(connection)
            rows, revision = connection.execute(_ALL_ENTRIES).fetchall(), connection.execute(_REVISION).fetchone()
        keys, ids, texts, vectors, title_vectors, placements = ([row[at] for row in rows] for at in range(6))
        entries = EmbeddedRows(ids, texts, stored_vectors(vectors, width), stored_vectors(title_vectors, width))
        return entries, keys, placements, revision

    def _new_rows(self, batch: EmbeddedRows, stored: EmbeddedRows) -> list[int]:
        text_of = dict(zip(stored.ids, stored.texts, strict=True))
        for id, text in zip(batch.ids, batch.texts, strict=True):
            if clean(text_of.get(id, text)) != clean(text):
                raise MatchwiseError(
                    f"{self._database.path} has the id {shown(id)} with another text, so nothing was added. If the row "
                    "is new, give it an id that no earlier file used. If it was edited, leave it out, or first remove "
                    "the old one with Index.remove."
                )
        return [row for row, id in enumerate(batch.ids) if id not in text_of]

    def _insert(self, connection: Connection, texts: Mapping[str, str], vectors: Vectors) -> list[int]:
        keys = self._table.add(connection, _TEXTS, list(texts.values()), vectors)
        connection.executemany("INSERT INTO entries (key, id) VALUES (?, ?)", zip(keys, texts, strict=True))
        return keys


def _text_of(connection: Connection, id: str) -> str | None:
    row = connection.execute("SELECT text FROM entries JOIN vectors USING (key) WHERE id = ?", [id]).fetchone()
    return row and row[0]


def _dumped(placement: Placement, keys: Sequence[int]) -> str:
    """The key of the representative and those of the undecided, each with its verdict."""
    verdicts = [(placement.representative, placement.verdict), *placement.undecided.items()]
    return json.dumps([[keys[place], *astuple(verdict)] for place, verdict in verdicts])


def _loaded(dumped: str | None, place: int, places: Mapping[int, int]) -> Placement:
    """A text that `add` stored, or whose representative was removed, is a representative."""
    verdicts = [(places.get(key), Prediction(*fields)) for key, *fields in json.loads(dumped or "[]")]
    undecided = {other: verdict for other, verdict in verdicts[1:] if other is not None}
    representative, verdict = verdicts[0] if verdicts else (None, SAME_TEXT)
    if representative is None:
        return Placement(place, SAME_TEXT, undecided)
    return Placement(representative, verdict, undecided)


def _with_ids(result: SearchResult, ids: Mapping[Any, str]) -> IndexResult:
    fields: dict[str, Any] = asdict(result) | {"entry_row": None, "nearest_row": None}
    return IndexResult(**fields, entry_id=ids.get(result.entry_row), nearest_id=ids.get(result.nearest_row))
