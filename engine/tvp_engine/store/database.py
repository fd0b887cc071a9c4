"""One connection to a database, shared by a process's threads and safe beside other processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlite_utils import Database, Migrations

from tvp_gpu_tools.errors import UserError

Row = dict[str, Any]


class Store:
    def __init__(self, path: Path, migrations: Migrations) -> None:
        self.home = home = path.parent
        self._path = path
        self._lock = threading.RLock()
        with self._explained():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            connection = sqlite3.connect(self._path, timeout=30, check_same_thread=False, isolation_level=None)
            self._db = Database(connection, execute_plugins=False)
            with FileLock(home / "locks" / "migrate"):
                known = {migration.name for migration in migrations.pending(Database(memory=True))}
                if any(applied.name not in known for applied in migrations.applied(self._db)):
                    raise UserError("library_error", f"{self._path} is from a newer tvp-mcp; upgrade to open it.")
                self._db.enable_wal()
                self._db.execute("PRAGMA foreign_keys = ON")
                self._db.execute("PRAGMA secure_delete = ON")
                migrations.apply(self._db)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        with self._lock, self._explained():
            return list(self._db.query(sql, parameters))

    def row(self, sql: str, *parameters: Any) -> Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def change(self, sql: str, *parameters: Any) -> int:
        """Run one statement, and give the number of rows that it changed."""
        with self.transaction() as db:
            return db.execute(sql, parameters).rowcount

    def insert(self, table: str, **row: Any) -> Any:
        """Add a row, and give its primary key."""
        with self.transaction() as db:
            return db.table(table).insert(row).last_rowid

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        with self._lock, self._explained():
            if self._db.conn.in_transaction:
                yield self._db
                return
            # A deferred transaction that has read fails at once, without waiting, if another process wrote meanwhile.
            self._db.conn.execute("BEGIN IMMEDIATE")
            with self._db.conn:
                yield self._db

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise UserError(
                "library_error",
                f"{self._path} cannot be used ({error}); check the disk, or set TVP_HOME to another folder.",
            ) from error
