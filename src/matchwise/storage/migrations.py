"""Turns what earlier releases stored into today's values. No other code knows that there was an earlier format."""

import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from sqlite3 import Connection

from matchwise.storage.cache import digest
from matchwise.storage.formats import Fields
from matchwise.text.cleaning import sameness_key

# The checkpoint code that has since been merged into other files. A folder that holds one of these still owns it.
RETIRED_CODE_FILES = (
    *("encoders.py", "file_modes.py", "graph_dasa.py", "japanese.py", "lexicon_files.py", "losses_dcmatch.py"),
    *("operators_dasa.py", "own_embeddings.py", "packing_probe.py"),
)


def migrate_recipe(fields: Fields, found: int) -> Fields:
    """Format 1 had a fixed set of signals, and its embedders were given no `query` prompt.

    Its prior was the ready matcher of its day, which it did not copy. Its models read traditional characters as given.
    """
    signals = {"cosine": fields["embedder"] | {"query_prompt": False}, "differences": {}}
    if fields.get("has_model"):
        signals["model"] = {}
    if fields["entailment"]:
        signals["entailment"] = fields["entailment"]
    priors = json.loads(Path(__file__).with_name("format1_priors.json").read_bytes())
    prior = "first_calibration.json" if fields.get("is_trained") else priors.get(fields["language"])
    return {"signals": signals, "language": fields["language"], "prior": prior, "keeps_traditional": True}


def migrate_calibration(fields: Fields, found: int) -> Fields:
    """Formats 1 and 2 had a `combination` with an embedder's cosine, for `search` alone or for every score."""
    shared = {name: fields[name] for name in ("pairs", "target_precision")}
    shared["no_match_precision"] = fields.get("no_match_precision")
    calibration = _calibration(fields)
    if combination := fields["combination"]:
        combined = _calibration(combination) | shared
        calibration = combined if combination["scores_pairs"] else calibration | {"search": combined}
        calibration["added_signals"] = {"cosine": {"name": combination["embedder"], "query_prompt": False}}
    # The languages of a user's pairs were not recorded. An exported ready matcher has seen only its own.
    if str(fields.get("origin")).startswith("The thresholds of ready-"):
        calibration["languages"] = []
    return calibration


def _calibration(fields: Fields) -> Fields:
    """A `Calibration` ignores the fields that it no longer has."""
    today = fields | {"thresholds": fields["thresholds"] | {"estimates": fields.get("estimates", {})}}
    if "matcher_weight" in fields:
        today["weights"] = {
            "model": {"log_odds": fields["matcher_weight"]},
            "cosine": {"cosine": fields["cosine_weight"]},
        }
    if fields.get("shortcut"):
        today["shortcut"] = fields["shortcut"] | {"signal": "entailment"} if "entailment" in fields["weights"] else None
    return today


def migrate_faq(connection: Connection, new_tables: Sequence[str]) -> None:
    """Formats 1 and 2 have the same tables. Format 2 only marked an export, which its settings also do."""
    run = connection.execute
    for statement in new_tables:
        run(statement)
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

    # A score came from both embedders, the query as typed, and no answer. The first builds gave the nearest phrasing
    # no share of it. The confidence had the first three of today's features.
    stored = dict(run("SELECT name, value FROM settings WHERE name IN ('build', 'calibration')"))
    build, calibration = json.loads(stored["build"]), json.loads(stored["calibration"])
    nearest = build.pop("nearest", 0.0)
    build = {"is_exported": False, "untuned_floor": build["floor"], "asks_both": True} | build
    build |= {"reads_answers": False, "corrects_typos": False}
    build["shares"] = [0.75 * (1 - nearest), 0.75 * nearest, 0.25, 0]
    calibration["weights"] += [0, 0]
    for name, value in (("build", build), ("calibration", calibration)):
        run("UPDATE settings SET value = ? WHERE name = ?", [json.dumps(value), name])
    run("UPDATE settings SET name = 'idf' WHERE name = 'rarity'")
    run("""UPDATE settings SET value = json_set(
        value, '$.fingerprint', json((SELECT value FROM settings WHERE name = 'calibrated_on'))
    ) WHERE name = 'calibration'""")
    run("DELETE FROM settings WHERE name = 'calibrated_on'")


def migrate_review_queue(connection: Connection, tables: Sequence[str], mask: Callable[[str], str]) -> None:
    """Format 1 kept the queries as typed, under a key without spaces. Rows that now share a key are merged."""
    connection.create_function("mask", 1, mask)
    connection.create_function("sameness_key", 1, sameness_key)
    for statement in (
        "PRAGMA secure_delete = ON",
        "DROP INDEX waiting_by_need",
        "ALTER TABLE waiting RENAME TO old_waiting",
        "ALTER TABLE labels RENAME TO old_labels",
        *tables,
        """INSERT INTO waiting SELECT sameness_key(mask(query)), mask(query), sum(times), max(last_asked)
        FROM old_waiting GROUP BY 1 ORDER BY min(rowid)""",
        """INSERT INTO labels SELECT sameness_key(mask(query)), mask(query), sum(times), entry
        FROM old_labels GROUP BY 1, entry ORDER BY min(rowid)""",
        "DROP TABLE old_waiting",
        "DROP TABLE old_labels",
        # Free pages still hold the queries that were deleted earlier, and VACUUM cannot run in a transaction.
        """CREATE TABLE zeros AS SELECT zeroblob(freelist_count * page_size)
        FROM pragma_freelist_count, pragma_page_size""",
        "DROP TABLE zeros",
    ):
        connection.execute(statement)


def migrate_cache(connection: Connection, tables: Sequence[str]) -> None:
    """Format 1 had no scopes, times or vectors. The vectors put here fit no embedder, so the cache computes them."""
    run = connection.execute
    for statement in (*tables, "INSERT INTO embedder VALUES ('an earlier release', NULL)"):
        run(statement)
    for number, context, question, answer in run("SELECT * FROM answers").fetchall():
        key = None
        if question and 'tool_calls": [{' not in answer and '"function_call": {' not in answer:
            query = "INSERT INTO vectors VALUES (NULL, ?, ?, zeroblob(8), zeroblob(2))"
            key = run(query, [digest(["", digest(context)]), question]).lastrowid
        fields = [number, digest(question), digest(context), time.time(), math.inf, key, answer]
        run("INSERT INTO entries VALUES (?, '', ?, ?, ?, ?, ?, ?)", fields)
    run("PRAGMA secure_delete = ON")
    run("DROP TABLE answers")
