"""The one writer. Changes wait in memory and go to disk together, in one transaction.

| After | A change survives |
|---|---|
| `put`, `note`, `append` | anything, within 30 s |
| `commit()` | `kill -9` at once, and a power cut within 30 s |
| `commit(sync=True)` | anything, at once |

While the disk is full, only a `vital` commit is written, into the space that was kept for it.
"""

import asyncio
import contextlib
import contextvars
import functools
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite
from pydantic import TypeAdapter, ValidationError

from engine_sdk import canonical_json
from hub.clock.virtual import time_stands_still
from hub.errors import Cause, Refusal
from hub.store.chain import ChainEnd, EntryKind, JournalRow
from hub.store.database import lock, open_reader, open_writer
from hub.store.reserve import DiskReserve
from hub.store.writer import Statement, Writer

HUB_RECORDS = "hub"  # the kind of the records that a hub has one of each
SYNC_AFTER = 25.0
MAX_UNWRITTEN_ENTRIES = 500  # while the disk refuses writes; they must fit in the reserve
FULL = "the disk is full"

_T = TypeVar("_T")

_PUT = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body"
_DELETE = "DELETE FROM records WHERE kind = ? AND key = ?"
_APPEND = "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?)"


_codec: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)


class Storable(ABC):
    """A runtime object that goes to disk in a shape of its own, so that its class can change freely."""

    __slots__ = ()

    @abstractmethod
    def stored(self) -> object:
        """A dataclass. A field that has its default is left out, so the defaults are part of the format."""


def _encode(record: object) -> str:
    if isinstance(record, Storable):
        stored = record.stored()
        return _codec(type(stored)).dump_json(stored, exclude_defaults=True).decode()
    return _codec(type(record)).dump_json(record).decode()


def _batch(records: Mapping[tuple[str, str], object], rows: Sequence[JournalRow]) -> list[Statement]:
    to_put = []
    gone = []
    for key, record in records.items():
        if record is None:
            gone.append(key)
        else:
            to_put.append((*key, _encode(record)))
    return [(_PUT, to_put), (_DELETE, gone), (_APPEND, rows)]


def _answer(waiters: Iterable[asyncio.Future[bool]], written: bool) -> None:
    for waiter in waiters:
        if not waiter.cancelled():
            waiter.set_result(written)


class Store:
    """The database: records by kind and key, and the rows of the journal."""

    def __init__(self, path: Path, database: Writer, end: ChainEnd, reserve: DiskReserve) -> None:
        self.path = path
        self._database = database
        self.end = end
        self._reserve = reserve
        self.fault: str | None = None
        """Why the last write failed, until one succeeds."""
        self.on_fault: Callable[[str | None], None] = lambda fault: None
        self.commits = 0
        self.before_sync: Callable[[], None] = lambda: None
        self._records: dict[tuple[str, str], object] = {}
        self._noted: dict[tuple[str, str], object] = {}
        self._rows: list[JournalRow] = []
        self._statements: list[Statement] = []
        self._waiters: list[asyncio.Future[bool]] = []
        self._sync_wanted = self._vital = False
        self._timer: asyncio.TimerHandle | None = None
        self._about_to_write = False
        self._writer: asyncio.Task[None] | None = None

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, state_dir: Path) -> AsyncIterator["Store"]:
        """Leaving writes nothing more: commit first."""
        with lock(state_dir):
            path = state_dir / "engine.db"
            reserve = DiskReserve(state_dir)
            with time_stands_still():
                database = await open_writer(path)
                last = await database.execute_fetchall("SELECT * FROM journal ORDER BY sequence DESC LIMIT 1")
            store = cls(path, database, next((ChainEnd.of(JournalRow(*row)) for row in last), ChainEnd()), reserve)
            try:
                yield store
            finally:
                await store._close()

    async def load(self, kind: str, shape: type[_T]) -> dict[str, _T]:
        """Every record of a kind, as of the last commit."""
        return await self._load(kind, None, shape)

    async def get(self, kind: str, key: str, shape: type[_T]) -> _T | None:
        return (await self._load(kind, key, shape)).get(key)

    async def _load(self, kind: str, only: str | None, shape: type[_T]) -> dict[str, _T]:
        query = "SELECT key, body FROM records WHERE kind = ?1 AND (?2 IS NULL OR key = ?2)"
        rows = await self._database.execute_fetchall(query, (kind, only))
        try:
            return {key: _codec(shape).validate_json(body) for key, body in rows}
        except ValidationError as error:
            raise Refusal(Cause.STORE_UNUSABLE, f"{self.path} has a damaged record of kind {kind}") from error

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[aiosqlite.Connection]:
        """A connection of its own, which sees everything written so far."""
        if self._rows or self._statements or self._waiters or self._writer:
            await self.commit()
        with time_stands_still():
            async with open_reader(self.path) as reader:
                yield reader

    def put(self, kind: str, key: str, record: object) -> None:
        """Keep a dataclass or JSON value, as it is when the next transaction begins. None deletes."""
        self._records[kind, key] = record
        self._noted.pop((kind, key), None)
        self._sync_later()

    def note(self, kind: str, key: str, record: object) -> None:
        """Like `put`, for what may be lost in a crash. It waits for the next sync, so other commits stay small."""
        pending = self._records if (kind, key) in self._records else self._noted
        pending[kind, key] = record
        self._sync_later()

    def append(
        self, at: float, kind: EntryKind, body: object, goal: str | None, entity: str | None, vital: bool
    ) -> int | None:
        """Add to the journal. The entry's sequence number, or None if the disk has refused too many before it."""
        if self.fault and len(self._rows) >= MAX_UNWRITTEN_ENTRIES * (4 if vital else 1):
            return None
        row = self.end.extend(float(at), str(kind), goal, entity, canonical_json(body))
        self._rows.append(row)
        self.end = ChainEnd.of(row)
        self._sync_later()
        return row.sequence

    def execute(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """Run a statement in the next transaction. Unlike a record or an entry, it is dropped if that fails."""
        self._statements.append((statement, rows))
        self._sync_later()

    def commit(self, *, sync: bool = False, vital: bool = False) -> asyncio.Future[bool]:
        """Write all that waits, whether or not the result is awaited. False if the disk refused."""
        self._sync_wanted |= sync
        self._vital |= vital
        loop = asyncio.get_running_loop()
        if not (self._about_to_write or self._writer):
            self._about_to_write = True
            # In a context of its own: if a plugin asked, a slow disk must not pass for that plugin's stall.
            loop.call_soon(self._begin_writing, context=contextvars.Context())
        self._waiters.append(waiter := loop.create_future())
        return waiter

    async def save(self) -> None:
        """Sync an owner's change, or say that it is not safe yet."""
        if not await self.commit(sync=True, vital=True):
            raise Refusal(Cause.STORE_UNUSABLE, f"the change is in force but not saved yet: {self.fault}")

    def _sync_later(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SYNC_AFTER, lambda: self.commit(sync=True))

    def _begin_writing(self) -> None:
        self._about_to_write = False
        if self._writer or not self._waiters:
            return
        if self._write_at_once():
            waiters = self._waiters
            self._waiters = []
            self._vital = False
            _answer(waiters, True)
        else:
            self._writer = asyncio.get_running_loop().create_task(self._write_while_wanted())

    def _write_at_once(self) -> bool:
        """Write a small commit that needs no sync on the loop itself. Returns False, with nothing changed, if not."""
        rows = len(self._records) + len(self._rows)
        if self._sync_wanted or self._statements or self.fault or not self._database.can_write_at_once(rows):
            return False
        if self._reserve.released:
            return False
        try:
            self._database.transact_at_once(_batch(self._records, self._rows), rows)
        except Exception:
            return False  # `_write` will meet the same fault, and report it
        self._records = {}
        self._rows = []
        self.commits += 1
        return True

    async def _write_while_wanted(self) -> None:
        try:
            while self._waiters:
                waiters = self._waiters
                self._waiters = []
                sync = self._sync_wanted
                vital = self._vital
                self._sync_wanted = False
                self._vital = False
                _answer(waiters, await self._write_if_allowed(sync, vital))
        finally:
            self._writer = None

    async def _write_if_allowed(self, sync: bool, vital: bool) -> bool:
        if sync:
            self.before_sync()
            if self._timer:
                self._timer.cancel()
                self._timer = None
        reserve = self._reserve
        fault = None
        if reserve.released:
            reserve.refill()
        if not reserve.released and (fault := await self._write(sync)):
            reserve.release_if_full()
        written = not (fault or reserve.released)
        if reserve.released:
            self._statements.clear()
            written = vital and not await self._write(sync)
            fault = FULL
        if fault:
            self._sync_later()
        if fault != self.fault:
            self.fault = fault
            self.on_fault(fault)
        return written

    async def _write(self, sync: bool) -> str | None:
        """Write all that is pending. Return the error's text, or None if all was written."""
        if sync:
            self._records = self._noted | self._records
            self._noted = {}
        records = self._records
        self._records = {}
        rows = self._rows
        self._rows = []
        statements = self._statements
        self._statements = []
        try:
            await self._database.transact([*_batch(records, rows), *statements], sync=sync)
        except (sqlite3.Error, ValueError) as error:
            self._records = records | self._records
            self._rows = rows + self._rows
            return str(error)
        self.commits += 1
        return None

    async def _close(self) -> None:
        with time_stands_still():
            self._begin_writing()
            if self._writer:
                await self._writer
            if self._timer:
                self._timer.cancel()
            await self._database.close()
