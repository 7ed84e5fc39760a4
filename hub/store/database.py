"""Opening the file: one hub at a time, sound, and of a version that this release knows."""

import asyncio
import contextlib
import fcntl
import sqlite3
from importlib import resources
from pathlib import Path
from typing import IO

import aiosqlite

from hub.errors import Cause, Refusal
from hub.store.migrations import rewrite_records
from hub.store.writer import Writer

VERSION = 2
_APPLICATION_ID = 0x454E4748  # "ENGH"
# A commit rewrites whole pages and most change a few hundred bytes, so small pages spare the SD card.
_PAGE_SIZE = 1024


def lock(state_dir: Path) -> IO[bytes]:
    """Keep other hubs out until the returned file is closed, or the process dies."""
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (state_dir / "lock").open("ab")
    except OSError as error:
        raise Refusal(Cause.STORE_UNUSABLE, f"{state_dir}: {error.strerror}") from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise Refusal(Cause.ALREADY_RUNNING, f"another hub is running in {state_dir.parent}") from None
    return file


async def open_writer(path: Path) -> Writer:
    """Check the store without touching it, then bring it up to date, all or nothing."""
    try:
        if not path.exists():
            _create(path)
        version = await inspect(path)
        if version < VERSION:
            await asyncio.to_thread(_migrate, path, version)
        database = Writer(path)
    except (sqlite3.Error, OSError) as error:
        raise _unusable(path, f"cannot be read ({error})") from None
    try:
        await database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 12000000; PRAGMA cache_size = -1024;"
        )
    except sqlite3.Error as error:
        await database.close()
        raise _unusable(path, f"cannot be written ({error})") from None
    return database


def _create(path: Path) -> None:
    """Create the store. It gets its name only when it is whole, so that an empty store is always a damaged one."""
    draft = path.with_suffix(".new")
    for leftover in draft, Path(f"{path}-wal"):  # SQLite would replay a deleted store's log into this one
        leftover.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with contextlib.closing(sqlite3.connect(draft)) as database:
        database.executescript(f"PRAGMA page_size = {_PAGE_SIZE}; {_new_tables(0)} COMMIT;")
    draft.rename(path)


def _migrate(path: Path, version: int) -> None:
    """One transaction, so that a kill at any point leaves the old format whole or the new one."""
    try:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(f"PRAGMA synchronous = FULL; {_new_tables(version)}")
            rewrite_records(database, version)
            database.commit()
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise _unusable(path, f"cannot be brought to format {VERSION} ({error!r})") from None


def _new_tables(version: int) -> str:
    """A script that begins a transaction, and leaves it open."""
    schemas = resources.files("hub.store") / "schema"
    steps = "".join((schemas / f"{step}.sql").read_text() for step in range(version + 1, VERSION + 1))
    return f"BEGIN; {steps} PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION};"


def open_reader(path: Path, *, at_rest: bool = False) -> aiosqlite.Connection:
    """A connection that cannot write, and whose long queries hold up no commit."""
    return aiosqlite.connect(f"{path.absolute().as_uri()}?{'immutable=1' if at_rest else 'mode=ro'}", uri=True)


async def inspect(path: Path) -> int:
    """The store's format, if this release can open it. It is not touched."""
    if not path.stat().st_size:  # SQLite would take it for a new one, and delete its log
        raise _unusable(path, "is damaged (it is empty)")
    # Without a log to replay, read it as immutable: even a read-only connection leaves files beside it.
    async with open_reader(path, at_rest=not Path(f"{path}-wal").exists()) as database:
        [(version, owner)] = await database.execute_fetchall(
            "SELECT user_version, application_id FROM pragma_user_version, pragma_application_id"
        )
        if version > VERSION:
            raise _unusable(path, f"has format {version}, from a newer release; this one knows up to {VERSION}")
        if owner != _APPLICATION_ID:
            raise _unusable(path, "is not a hub's store")
        [(verdict,)] = await database.execute_fetchall("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise _unusable(path, f"is damaged ({' '.join(verdict.split())})")
    return int(version)


def _unusable(path: Path, why: str) -> Refusal:
    return Refusal(Cause.STORE_UNUSABLE, f"{path} {why}. It was left as it is.")
