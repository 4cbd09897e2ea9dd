"""What a user has taught the demo, on disk: each example that differs from the corpus, or its withdrawal.

Format 1 is an SQLite file with one table, whose records are those of the examples topic. A save touches
only the rows that changed, so neither a second demo nor a broker that has dropped records can lose others.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from streamclf.errors import CorpusError
from streamclf.topology import examples
from streamclf.topology.examples import Example

FORMAT = 1

Changes = Mapping[str, Example | None]
"""By the example's key. None is a withdrawal."""


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> Changes:
        """The latest first."""
        with self._transaction() as database:
            rows = database.execute("SELECT key, record FROM taught ORDER BY rowid DESC").fetchall()
            if any(record and msgspec.json.decode(record)["format"] > examples.FORMAT for _, record in rows):
                raise self._newer()
            return {key: record and msgspec.json.decode(record, type=Example) for key, record in rows}

    def save(self, changes: Changes) -> None:
        """All of them or none."""
        rows = [(key, example and msgspec.json.encode(example).decode()) for key, example in changes.items()]
        with self._transaction() as database:
            # They come a partition at a time. In that order, loading only the latest would overfill one.
            database.executemany("INSERT OR REPLACE INTO taught VALUES (?, ?)", sorted(rows))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise self._newer()
                if not version:
                    database.execute("CREATE TABLE taught (key TEXT PRIMARY KEY, record TEXT)")
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, msgspec.DecodeError, OSError) as error:
            raise CorpusError(
                f"cannot keep what the demo is taught in {self.path}: {error}; "
                "move that file away if it is damaged, or name another folder with --data"
            ) from None

    def _newer(self) -> CorpusError:
        return CorpusError(
            f"a newer streamclf wrote {self.path}; upgrade this one, or name another folder with --data"
        )
