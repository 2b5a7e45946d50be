"""A semantic cache's questions and answers, in one SQLite file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from matchwise.storage.database import Database, Schema

_TABLES = [
    """CREATE TABLE answers (
        number INTEGER PRIMARY KEY AUTOINCREMENT, context TEXT NOT NULL, question TEXT NOT NULL, answer TEXT NOT NULL,
        UNIQUE (context, question)
    )"""
]
_SCHEMA = Schema("cache", 1, _TABLES, "Delete it to start an empty cache", is_marked=True)
_DROP_THE_OLDEST = "DELETE FROM answers WHERE number <= (SELECT number FROM answers ORDER BY 1 DESC LIMIT 1 OFFSET ?)"


@dataclass(frozen=True)
class CacheStore:
    database: Database
    most_answers: int

    @classmethod
    def open(cls, path: Path, most_answers: int) -> Self:
        (database := Database(path, _SCHEMA)).check_writable()
        return cls(database, most_answers)

    def questions(self, context: str) -> list[str]:
        with self.database.reading() as store:
            return [text for (text,) in store.execute("SELECT question FROM answers WHERE context = ?", [context])]

    def answer(self, context: str, question: str) -> Any:
        with self.database.reading() as store:
            query = "SELECT answer FROM answers WHERE context = ? AND question = ?"
            row = store.execute(query, [context, question]).fetchone()
        return row and json.loads(row[0])

    def put(self, context: str, question: str, answer: Any) -> None:
        stored = json.dumps(answer, default=to_jsonable_python)
        with self.database.changing() as store:
            store.execute("REPLACE INTO answers VALUES (NULL, ?, ?, ?)", [context, question, stored])
            store.execute(_DROP_THE_OLDEST, [self.most_answers])

    def clear(self) -> None:
        with self.database.changing() as store:
            store.execute("DELETE FROM answers")
