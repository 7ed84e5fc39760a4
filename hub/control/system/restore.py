"""Restoring a backup, in two steps: `stage` judges it and changes nothing; `finish` needs the hub closed.

The staged folder's name says how far a restore has come, so the next start completes one that was cut short.
Nothing is overwritten: what was there goes to `state/set-aside/`.
"""

import asyncio
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hub.actors import OWNER
from hub.authority.modes import HubMode
from hub.autonomy.records import ENROLLED, PROPOSAL, EnrolledStrategy, Proposal
from hub.clock.machine import LinuxMachine
from hub.clock.timeline import Anchor, Timeline
from hub.commands import budgets
from hub.commands.stored import ATTEMPT, DEVICE, StoredAttempt, StoredDevice
from hub.control.accounts.access import Access, AccessData
from hub.control.goals import versions
from hub.control.hub import Json
from hub.control.services import house_values
from hub.control.services.declarations import DECLARATION
from hub.control.settings_file import read_table, write_table
from hub.control.system import backups
from hub.control.system.carry_over import note_present
from hub.errors import Cause, Refusal
from hub.goals.declarations import Declaration
from hub.heart import alerts
from hub.heart.alert_state import Alert
from hub.heart.record import Activation
from hub.heart.stored import GOAL, RECORD, StoredGoalRecord
from hub.learning import examples, preferences, routines
from hub.learning.routine import Routine
from hub.places import SETTINGS_NAME, state_dir
from hub.plugins.catalog import configured, installed_plugins
from hub.sensing import streams
from hub.settings import load_settings
from hub.store import backup
from hub.store.chain import ChainEnd
from hub.store.database import lock
from hub.store.journal import Journal
from hub.store.store import HUB_RECORDS, Store
from hub.words import listing
from hub.world.names import Naming

_JUDGED = "restore-judged"
_MOVING_IN = "restore-moving-in"
_SCRATCH = (".copy-", ".restore-", ".upload-")  # large, and left behind by a hub that was killed
_ALWAYS_REPLACED = (SETTINGS_NAME, "goals", "state/plugins", *(backup.STORE + end for end in ("", "-wal", "-shm")))
_RECORDS = {
    "naming": Naming,
    house_values.FLAG: bool,
    house_values.HOUSE_VALUE: house_values.StoredHouseValue,
    DECLARATION: Declaration,
    alerts.KIND: Alert,
    DEVICE: StoredDevice,
    ATTEMPT: StoredAttempt,
    budgets.KIND: budgets.Spending,
    streams.KIND: streams.StreamTotal,
    ENROLLED: EnrolledStrategy,
    PROPOSAL: Proposal,
    examples.KIND: examples.StoredExamples,
    preferences.KIND: preferences.PreferenceCandidate,
    routines.KIND: Routine,
    versions.KIND: versions.Versions,
}


async def restore(directory: Path, archive: Path) -> Json:
    """Restore a backup into a directory in which no hub is running."""
    backup.manifest_of(archive)  # before a mistyped name makes a hub's directory
    with lock(state_dir(directory)):
        finish(directory)
        result = await stage(directory, archive)
        aside = finish(directory)
    return result | {"set_aside": aside and str(aside)}


async def stage(directory: Path, archive: Path) -> Json:
    with tempfile.TemporaryDirectory(dir=state_dir(directory), prefix=".restore-") as scratch:
        staged = Path(scratch) / "hub"
        manifest = await asyncio.to_thread(backup.unpack, archive, staged, _may_belong)
        try:
            await asyncio.to_thread(_judge_files, staged, manifest)
            goals = await judge_store(staged)
        except Refusal as refusal:
            details = (
                detail.replace(f"{staged}/", "").removesuffix(" It was left as it is.") for detail in refusal.details
            )
            raise Refusal(
                Cause.INVALID_FILE, *(f"{archive.name} cannot be restored: {detail}" for detail in details)
            ) from None
        theirs = Access(staged).read()
        ours = _own_access(directory)
        await asyncio.to_thread(_keep_the_way_in, directory, staged, ours is not None)
        try:
            staged.rename(state_dir(directory) / _JUDGED)
        except OSError:
            raise Refusal(Cause.CONFLICT, "another restore is under way") from None
    if ours:
        await asyncio.to_thread(Access(directory).take_in, theirs)
    remarks = _about_access(theirs, ours, Access(directory).read() if ours else theirs)
    return {"made_at": manifest.made_at, "goals": goals, "remarks": list(remarks)}


def finish(directory: Path) -> Path | None:
    """Call it with the store's lock held. Returns where the earlier files went, if there were any."""
    judged = state_dir(directory) / _JUDGED
    moving_in = state_dir(directory) / _MOVING_IN
    aside = None
    try:
        for scratch in (leftover for prefix in _SCRATCH for leftover in state_dir(directory).glob(f"{prefix}*")):
            shutil.rmtree(scratch)
        if judged.exists():
            note_present(directory)
            aside = _set_aside(directory, [*_ALWAYS_REPLACED, *_names(judged)])
            judged.rename(moving_in)
        if moving_in.exists():
            for name in list(_names(moving_in)):
                _move(moving_in / name, directory / name)
            shutil.rmtree(moving_in)
    except OSError as error:
        detail = f"the restore stopped at {error.filename}: {error.strerror}; it goes on at the next start"
        raise Refusal(Cause.STORE_UNUSABLE, detail) from None
    return aside


def _may_belong(name: str) -> bool:
    return name in (backup.STORE, backups.ACCESS) or name.startswith("state/plugins/") or backups.is_portable(name)


def _judge_files(staged: Path, manifest: backup.BackupManifest) -> None:
    settings = load_settings(staged / SETTINGS_NAME)
    configured(settings, installed_plugins())
    Access(staged).read()
    known = {SETTINGS_NAME, backup.STORE, backups.ACCESS, *backups.named_files(settings)}
    for name in manifest.files:
        if name not in known and not name.startswith(tuple(f"{folder}/" for folder in backups.FOLDERS)):
            raise Refusal(Cause.INVALID_FILE, f"it holds {name!r}, which is no file of a hub")


async def judge_store(staged: Path) -> int:
    """Read what a start would. Returns the number of goals."""
    try:
        async with Store.open(state_dir(staged)) as store:
            clock = Timeline(LinuxMachine(), await store.get(HUB_RECORDS, "anchor", Anchor), True, "UTC")
            await Journal(store, clock, ChainEnd()).verify()
            await store.get(HUB_RECORDS, "mode", HubMode)
            for kind, shape in _RECORDS.items():
                await store.load(kind, shape)
            goals, records = await store.load(GOAL, Activation), await store.load(RECORD, StoredGoalRecord)
    except (sqlite3.Error, TypeError, ValueError, AttributeError):
        raise Refusal(Cause.INVALID_FILE, "its store is damaged") from None
    if goals.keys() - records.keys():
        raise Refusal(Cause.INVALID_FILE, "its store has a goal without a record")
    (state_dir(staged) / "lock").unlink()
    return len(goals)


def _own_access(directory: Path) -> AccessData | None:
    """Read this hub's access file, or return None if it is missing or damaged."""
    try:
        return Access(directory).read() if Access(directory).path.exists() else None
    except Refusal:
        return None


def _about_access(theirs: AccessData, before: AccessData | None, after: AccessData) -> Iterator[str]:
    """Which of the backup's people and tokens have come back, and which have not."""

    def held(contents: AccessData | None) -> list[str]:
        if contents is None:
            return []
        users = (f"the user {name}" for name in theirs.users if name in contents.users and name != OWNER.name)
        hashes = {token.sha256 for token in contents.tokens.values()}
        return [*users, *(f"the token {name}" for name, token in theirs.tokens.items() if token.sha256 in hashes)]

    had = held(before)
    has = held(after)
    if back := [name for name in has if name not in had]:
        yield f"Back with it: {listing(back, 6)}."
    if missing := [name for name in held(theirs) if name not in has]:
        yield f"Not brought back, as they were since removed or replaced: {listing(missing, 6)}."


def _keep_the_way_in(directory: Path, staged: Path, has_access: bool) -> None:
    """A hub that has passwords, tokens or an address of its own keeps them, so a restore locks no one out."""
    if has_access:
        (staged / backups.ACCESS).unlink(missing_ok=True)
    try:
        web = read_table(directory, "web")
    except Refusal:  # damaged here, and whole in the backup
        return
    if web:
        write_table(staged, "web", web)
        for name in filter(backups.is_portable, filter(None, (web.get("certificate_file"), web.get("key_file")))):
            (staged / name).unlink(missing_ok=True)


def _names(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _set_aside(directory: Path, names: list[str]) -> Path | None:
    shelf = state_dir(directory) / "set-aside"
    number = 1
    while (aside := shelf / str(number)).exists():
        number += 1
    for name in names:
        if (directory / name).exists():
            _move(directory / name, aside / name)
    return aside if aside.exists() else None


def _move(source: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, to)
