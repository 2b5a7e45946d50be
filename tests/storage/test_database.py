import pickle
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from matchwise import MatchwiseError
from matchwise.storage.database import Database, Schema

NOTES = Schema("notebook", 1, ["CREATE TABLE notes (text TEXT)"], "Delete it", is_marked=True)


def shout(connection, found):
    connection.execute("UPDATE notes SET text = upper(text) || ?", [found])


LOUD_NOTES = replace(NOTES, format=2, migrate=shout)


def write(database, text):
    with database.changing() as connection:
        connection.execute("INSERT INTO notes VALUES (?)", [text])


def read(database):
    with database.reading() as connection:
        return [text for (text,) in connection.execute("SELECT text FROM notes")]


@pytest.fixture
def path(tmp_path):
    # Characters that mean something in a URI.
    write(Database(path := tmp_path / "notes #1 100%.sqlite", NOTES), "first")
    return path


def test_a_change_that_fails_leaves_nothing(path):
    with pytest.raises(KeyError), Database(path, NOTES).changing() as connection:
        connection.execute("DELETE FROM notes")
        raise KeyError
    assert read(Database(path, NOTES)) == ["first"]


def test_a_deleted_file_is_made_again_with_its_mode(path):
    database = Database(path, NOTES, mode=0o600)
    path.unlink()
    assert read(database) == []
    write(database, "second")
    assert read(database) == ["second"] and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_earlier_format_is_migrated_once_and_a_later_one_refused(path):
    assert read(Database(path, LOUD_NOTES)) == read(Database(path, LOUD_NOTES)) == ["FIRST1"]
    with pytest.raises(MatchwiseError, match=r"format 2.*Upgrade"):
        read(Database(path, NOTES))


def test_a_migration_that_fails_leaves_the_file_as_it_was(path):
    def break_off(connection, found):
        shout(connection, found)
        connection.execute("SELECT * FROM no_such_table")

    with pytest.raises(MatchwiseError):
        read(Database(path, replace(LOUD_NOTES, migrate=break_off)))
    assert read(Database(path, NOTES)) == ["first"]


def test_a_read_only_file_of_an_earlier_format_is_copied_once_for_each_change(path, monkeypatch):
    connect, database = sqlite3.connect, Database(path, LOUD_NOTES)

    def connect_to_read(place, *arguments, **options):
        """File modes do not bind root."""
        return connect(f"{path.as_uri()}?mode=ro" if place == path else place, *arguments, **options | {"uri": True})

    def read_without_writing(database):
        with monkeypatch.context() as patch, ThreadPoolExecutor(1) as another_thread:
            patch.setattr(sqlite3, "connect", connect_to_read)
            with database.reading() as first, database.reading() as second:
                (place,) = {each.execute("PRAGMA database_list").fetchone()[2] for each in (first, second)}
                return another_thread.submit(read, database).result(), place

    notes, copy = read_without_writing(database)
    assert notes == ["FIRST1"] and read_without_writing(database) == (notes, copy)
    assert copy and not Path(copy).is_file()
    assert read_without_writing(pickle.loads(pickle.dumps(database)))[0] == notes
    write(Database(path, NOTES), "second" * 2000)
    assert read_without_writing(database)[0] == ["FIRST1", "SECOND" * 2000 + "1"]


def test_another_programs_file_is_left_alone(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "theirs.sqlite")) as connection:
        connection.execute("CREATE TABLE notes (text TEXT)")
    before = path.read_bytes()
    with pytest.raises(MatchwiseError, match="not a notebook"):
        write(Database(path, NOTES), "mine")
    assert path.read_bytes() == before


def test_a_copy_is_no_more_readable_than_its_source(path, tmp_path):
    path.chmod(0o600)
    Database(path, NOTES).copy_to(copy := tmp_path / "copy.sqlite")
    assert read(Database(copy, NOTES)) == ["first"] and stat.S_IMODE(copy.stat().st_mode) == 0o600
