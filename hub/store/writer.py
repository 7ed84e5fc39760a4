"""The connection that writes. What may have to wait for the disk runs on its thread, and the rest on the loop.

A small commit that is not synced only hands a few pages to the kernel. That takes less time than waking a thread
and being woken by it, and every command waits for one.
"""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import aiosqlite

from hub.clock.virtual import time_stands_still

MAX_ROWS_ON_THE_LOOP = 200
# A checkpoint syncs, so SQLite may not choose its moment. A row dirties about one page of the log.
CHECKPOINT_AFTER_ROWS = 4000

Statement = tuple[str, Sequence[Sequence[Any]]]


class Writer(aiosqlite.Connection):
    def __init__(self, path: Path) -> None:
        super().__init__(lambda: sqlite3.connect(path, isolation_level=None, check_same_thread=False), 64)
        self._visits = 0
        self._rows_in_log = CHECKPOINT_AFTER_ROWS  # nothing says what a killed hub left there

    def can_write_at_once(self, rows: int) -> bool:
        return rows <= MAX_ROWS_ON_THE_LOOP and not self._visits and self._rows_in_log + rows < CHECKPOINT_AFTER_ROWS

    def transact_at_once(self, statements: Sequence[Statement], rows: int) -> None:
        """All or nothing, on the loop and with no sync. Ask `can_write_at_once` first."""
        self._rows_in_log += rows + 1
        _transact(self._conn, statements, sync=False)

    async def transact(self, statements: Sequence[Statement], *, sync: bool) -> None:
        """All or nothing, on the thread."""
        self._rows_in_log += sum(len(rows) for _, rows in statements) + 1
        checkpoint = self._rows_in_log >= CHECKPOINT_AFTER_ROWS
        await self._execute(_transact, self._conn, statements, sync=sync)
        if checkpoint:
            self._rows_in_log = 0
            await self._execute(_checkpoint, self._conn)

    async def _execute(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Every visit to the thread comes through here."""
        self._visits += 1
        try:
            with time_stands_still():
                return await super()._execute(fn, *args, **kwargs)  # type: ignore[no-untyped-call]
        finally:
            self._visits -= 1


def _transact(database: sqlite3.Connection, statements: Sequence[Statement], *, sync: bool) -> None:
    try:
        if sync:
            database.execute("PRAGMA synchronous = FULL")
        database.execute("BEGIN")
        for statement, rows in statements:
            if rows:
                database.executemany(statement, rows)
        database.commit()
    finally:
        if database.in_transaction:
            database.rollback()
        if sync:
            database.execute("PRAGMA synchronous = NORMAL")


def _checkpoint(database: sqlite3.Connection) -> None:
    """If it fails, everything is still in the log, and the next commit meets the same fault."""
    with contextlib.suppress(sqlite3.Error):
        database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        # The first write after a checkpoint starts the log over and syncs its header, so make that write here.
        [(version,)] = database.execute("PRAGMA user_version")
        database.execute(f"PRAGMA user_version = {version}")
