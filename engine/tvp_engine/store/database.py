"""One connection to a database, shared by a process's threads and safe beside other processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlite_utils import Database, Migrations

from tvp_engine.store.home import make_private, prepare
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.ledger import Ledger

Row = dict[str, Any]
LOG_BYTES = 2**24


class Store:
    def __init__(self, path: Path, migrations: Migrations, *, check_whole: bool = False) -> None:
        self.home = path.parent
        self.ledger = Ledger(self.home)
        self._path = path
        self._lock = threading.RLock()
        with self._explained(), ExitStack() as on_failure:
            prepare(self.home)
            connection = sqlite3.connect(path, timeout=30, check_same_thread=False, isolation_level=None)
            on_failure.callback(connection.close)
            self._db = Database(connection, execute_plugins=False)
            with FileLock(self.home / "locks" / "migrate"):
                self._refuse_unless_ours(migrations)
                if check_whole and (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(f"it is damaged: {verdict.splitlines()[-1]}")
                for suffix in ("", "-wal", "-shm"):
                    make_private(path.with_name(path.name + suffix))
                self._db.enable_wal()
                for pragma in ("foreign_keys = ON", "secure_delete = ON", f"journal_size_limit = {LOG_BYTES}"):
                    self._db.execute(f"PRAGMA {pragma}")
                migrations.apply(self._db)
            on_failure.pop_all()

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

    def empty_log(self) -> None:
        """Deleted rows stay readable in the write-ahead log until this."""
        if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]:
            raise UserError("library_error", f"Another program is reading {self._path}; close it and try again.")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _refuse_unless_ours(self, migrations: Migrations) -> None:
        known = {migration.name for migration in migrations.pending(Database(memory=True))}
        applied = {migration.name for migration in migrations.applied(self._db)}
        if applied - known:
            raise UserError("library_error", f"{self._path} is from a newer tvp-mcp; upgrade to open it.")
        if not applied and set(self._db.table_names()) - {migrations.migrations_table}:
            raise UserError("library_error", f"{self._path} is another program's; set TVP_HOME to another folder.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise UserError(
                "library_error",
                f"{self._path} cannot be used ({error}); check the disk, or set TVP_HOME to another folder.",
            ) from error
