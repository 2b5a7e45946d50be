"""Brings an FAQ's store of format 1 or 2 to today's. Format 2 only marked an export, which its settings also do."""

import json
from sqlite3 import Connection

from matchwise.storage.cache import digest
from matchwise.text.cleaning import sameness_key


def migrate_faq(connection: Connection, _format: int) -> None:
    run = connection.execute
    # The earlier key ignored every space. Two stored phrasings may share today's, and both are kept.
    run("DROP TABLE wordings")
    run("CREATE TABLE phrasings (phrasing TEXT, key INTEGER, PRIMARY KEY (phrasing, key)) WITHOUT ROWID")
    run("CREATE INDEX phrasings_by_key ON phrasings (key)")
    for key, questions in run("SELECT key, questions FROM entries").fetchall():
        rows = [(sameness_key(question), key) for question in json.loads(questions)]
        connection.executemany("INSERT OR IGNORE INTO phrasings VALUES (?, ?)", rows)

    # Of what was removed, only the entries' ids were kept.
    run("CREATE TABLE removed_texts (digest TEXT PRIMARY KEY) WITHOUT ROWID")
    for (name,) in run("SELECT name FROM settings WHERE name GLOB 'removed:*'").fetchall():
        run("INSERT INTO removed_texts VALUES (?)", [digest([name.removeprefix("removed:"), "entry", ""])])
    run("DELETE FROM settings WHERE name GLOB 'removed:*'")
    run("ALTER TABLE entries DROP COLUMN edited")

    run("CREATE TABLE revisions (number INTEGER PRIMARY KEY, token INTEGER NOT NULL)")
    run("INSERT INTO revisions (token) VALUES (random())")

    # The first builds gave the nearest phrasing no share of a score.
    run("""UPDATE settings SET value = json_insert(value, '$.nearest', 0.0, '$.is_exported', json('false'))
        WHERE name = 'build'""")
    run("UPDATE settings SET name = 'idf' WHERE name = 'rarity'")
    run("""UPDATE settings SET value = json_set(
        value, '$.fingerprint', json((SELECT value FROM settings WHERE name = 'calibrated_on'))
    ) WHERE name = 'calibration'""")
    run("DELETE FROM settings WHERE name = 'calibrated_on'")
