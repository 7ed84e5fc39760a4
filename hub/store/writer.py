"""The connection that writes. What may have to wait for the disk runs on its thread, and the rest on the loop.

A small commit that is not synced only hands a few pages to the kernel. That takes less time than waking a thread
and being woken by it, and every command waits for one.
"""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

MAX_ROWS_ON_THE_LOOP = 200
# A checkpoint syncs, so SQLite may not choose its moment. A row dirties about one page of the log. Each checkpoint
# rewrites every record that has changed, so rarer ones spare the SD card, at the price of a log of 8 MB.
CHECKPOINT_AFTER_ROWS = 8000

Statement = tuple[str, Sequence[Sequence[Any]]]
_T = TypeVar("_T")


class Writer:
    """One SQLite connection, and the one thread that may use it besides the loop. They never use it at once."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")
        self._jobs_on_thread = 0
        self._rows_in_log = CHECKPOINT_AFTER_ROWS  # nothing says what a killed hub left there

    def can_write_at_once(self, rows: int) -> bool:
        if self._jobs_on_thread or rows > MAX_ROWS_ON_THE_LOOP:
            return False
        return self._rows_in_log + rows < CHECKPOINT_AFTER_ROWS

    def transact_at_once(self, statements: Sequence[Statement], rows: int) -> None:
        """Run one transaction on the event loop, with no sync. Ask `can_write_at_once` first."""
        self._rows_in_log += rows + 1
        _transact(self._connection, statements, sync=False)

    async def transact(self, statements: Sequence[Statement], *, sync: bool) -> None:
        """Run one transaction on the store's thread."""
        self._rows_in_log += sum(len(rows) for _, rows in statements) + 1
        checkpoint = self._rows_in_log >= CHECKPOINT_AFTER_ROWS
        await self.on_thread(lambda connection: _transact(connection, statements, sync=sync))
        if checkpoint:
            self._rows_in_log = 0
            await self.on_thread(_checkpoint)

    async def execute_fetchall(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return await self.on_thread(lambda connection: connection.execute(query, parameters).fetchall())

    async def executescript(self, script: str) -> None:
        await self.on_thread(lambda connection: connection.executescript(script).close())

    async def close(self) -> None:
        try:
            await self.on_thread(lambda connection: connection.close())
        finally:
            self._thread.shutdown(wait=False)

    async def on_thread(self, job: Callable[[sqlite3.Connection], _T]) -> _T:
        """Run a job after those that came before it. It runs to its end even if the caller is cancelled."""
        running = asyncio.get_running_loop().run_in_executor(self._thread, job, self._connection)
        self._jobs_on_thread += 1
        running.add_done_callback(self._job_done)
        return await asyncio.shield(running)

    def _job_done(self, _: object) -> None:
        self._jobs_on_thread -= 1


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
    """Checkpoint the log. If that fails, everything is still in the log, and the next commit meets the same fault."""
    with contextlib.suppress(sqlite3.Error):
        database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        # The first write after a checkpoint starts the log over and syncs its header, so make that write here.
        [(version,)] = database.execute("PRAGMA user_version")
        database.execute(f"PRAGMA user_version = {version}")
