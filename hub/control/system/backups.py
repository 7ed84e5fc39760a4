"""Making backups: when the owner asks, and once a day."""

import asyncio
import hashlib
import json
import logging
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from hub.clock.virtual import time_stands_still
from hub.control.accounts import access
from hub.control.connections.flows.declared import running
from hub.control.hub import Hub
from hub.control.results.system import BackupList, NewBackup
from hub.control.settings_file import SECRETS, replacing
from hub.errors import Cause, Refusal
from hub.memory import release_unused
from hub.places import SETTINGS_NAME, state_dir
from hub.settings import Settings
from hub.store import backup
from hub.store.chain import EntryKind
from hub.words import DAY, fold

KEPT = 3
ACCESS = f"state/{access.FILE_NAME}"
PLUGIN_DATA = "state/plugins"
FOLDERS = ("goals", SECRETS, PLUGIN_DATA)
COPY_SECONDS = 60.0
MAX_FILES_BYTES = 64 * 2**20
_OUTGOING_SECONDS = _LOOK_EVERY = 3600

log = logging.getLogger(__name__)


def folder(directory: Path) -> Path:
    return state_dir(directory) / "backups"


def automatic(directory: Path) -> list[Path]:
    """Return the automatic backups, oldest first. They are numbered, since a hub's clock may be wrong."""
    return sorted(folder(directory).glob(f"automatic-{'[0-9]' * 6}.zip"))


def named_files(settings: Settings) -> set[str]:
    """What the settings name by the key `file`, or one that ends in `_file`."""

    def within(value: object, key: str = "") -> Iterator[str]:
        if isinstance(value, dict):
            yield from (name for key, member in value.items() for name in within(member, key))
        elif isinstance(value, list):
            yield from (name for member in value for name in within(member, key))
        elif isinstance(value, str) and fold(key).rpartition("_")[2] == "file":
            yield Path(value).as_posix()

    return set(within(settings.file.parse()))


def is_portable(name: str) -> bool:
    return backup.is_plain(name) and name.partition("/")[0] not in ("state", backup.MANIFEST)


async def create(hub: Hub) -> NewBackup:
    """The caller takes the file at `path` away. What the settings name outside the hub's directory is left out."""
    for forgotten in folder(hub.directory).glob("outgoing-*"):
        if abs(hub.clock.machine.wall() - forgotten.stat().st_mtime) > _OUTGOING_SECONDS:
            forgotten.unlink()
    path = folder(hub.directory) / f"outgoing-{secrets.token_hex(6)}.zip"
    await hub.flush()
    await _write(hub, path, await _gather(hub))
    return {
        "path": str(path),
        "name": f"engine-backup-{hub.clock.local(hub.clock.wall()):%Y-%m-%d-%H%M%S}.zip",
        "bytes": path.stat().st_size,
        "left_out": sorted(name for name in named_files(hub.settings) if not is_portable(name)),
    }


async def backups(hub: Hub) -> BackupList:
    """The automatic ones, newest first."""
    listed = [(path, _manifest(path)) for path in reversed(automatic(hub.directory))]
    return {
        "backups": [
            {"name": path.name, "made_at": manifest.made_at, "bytes": path.stat().st_size}
            for path, manifest in listed
            if manifest
        ]
    }


async def daily(hub: Hub) -> None:
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        try:
            await back_up_if_due(hub)
        except (Refusal, OSError, ValueError, sqlite3.Error) as error:
            log.error("The daily backup failed: %s", error)


async def back_up_if_due(hub: Hub) -> None:
    earlier = automatic(hub.directory)
    last = _manifest(earlier[-1]) if earlier else None
    if last and abs(hub.clock.wall() - datetime.fromisoformat(last.made_at).timestamp()) < DAY:
        return
    files = await _gather(hub)
    if last and last.fingerprint == _fingerprint(hub, files):
        return
    number = int(earlier[-1].stem[-6:]) + 1 if earlier else 1
    await hub.journal.verify()  # a damaged store must not push the good copies out
    await hub.flush()
    await _write(hub, folder(hub.directory) / f"automatic-{number:06}.zip", files)
    for old in automatic(hub.directory)[:-KEPT]:
        old.unlink()


async def _write(hub: Hub, path: Path, files: dict[str, bytes]) -> None:
    manifest = backup.BackupManifest(made_at=hub.moment(hub.clock.wall()), fingerprint=_fingerprint(hub, files))

    def write() -> None:
        with replacing(path, secret=True) as out:
            backup.write(out, hub.store.path, files, manifest)

    with time_stands_still():
        await asyncio.to_thread(write)
    release_unused()


async def _gather(hub: Hub) -> dict[str, bytes]:
    """Every file but the store. A running plugin may give its own copy of its folder."""
    with tempfile.TemporaryDirectory(dir=state_dir(hub.directory), prefix=".copy-") as scratch:
        copies = {}
        for name in list(hub.registry.plugins):
            if await _copy_data(hub, name, copy := Path(scratch, name)):
                copies[f"{PLUGIN_DATA}/{name}"] = copy
        with time_stands_still():
            return await asyncio.to_thread(_files, hub, copies)


async def _copy_data(hub: Hub, plugin: str, folder: Path) -> bool:
    hosted = running(hub, plugin)
    if not (hosted and hasattr(hosted.plugin, "copy_data")):
        return False
    from hub.control.connections.flows.calls import ask

    folder.mkdir()
    try:
        await ask(hub, plugin, "copy_data", str(folder), object, COPY_SECONDS)
    except Refusal as refusal:
        hub.journal.say(EntryKind.NOTE, f"{plugin} gave no copy of its data, so the backup takes its files: {refusal}")
        return False
    return True


def _files(hub: Hub, copies: Mapping[str, Path]) -> dict[str, bytes]:
    directory = hub.directory
    replaced = tuple(f"{name}/" for name in copies)

    def within(name: str, folder: Path) -> dict[str, Path]:
        return {f"{name}/{path.relative_to(folder).as_posix()}": path for path in folder.rglob("*")}

    found = {name: directory / name for name in (SETTINGS_NAME, *filter(is_portable, named_files(hub.settings)))}
    for name in FOLDERS:
        found |= {
            relative: path
            for relative, path in within(name, directory / name).items()
            if not relative.startswith(replaced)
        }
    for name, copy in copies.items():
        found |= within(name, copy)
    try:
        paths = {name: path for name, path in sorted(found.items()) if backup.is_plain(name) and path.is_file()}
        if len(paths) > backup.MAX_FILES - 3 or sum(path.stat().st_size for path in paths.values()) > MAX_FILES_BYTES:
            most = f"{backup.MAX_FILES} files of {MAX_FILES_BYTES // 2**20} MiB together"
            raise Refusal(Cause.INVALID_FILE, f"besides the store, a backup holds at most {most}")
        files = {name: path.read_bytes() for name, path in paths.items()}
    except OSError as error:
        raise Refusal(Cause.INVALID_FILE, f"{error.filename}: {error.strerror}") from None
    return files | {
        ACCESS: access.Access(directory).read().model_copy(update={"sessions": {}}).model_dump_json().encode()
    }


def _fingerprint(hub: Hub, files: dict[str, bytes]) -> str:
    """Whatever the owner or a goal does is in the journal. A device that was only found is not."""
    contents = {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
    return hashlib.sha256(json.dumps([hub.store.end.hash, sorted(hub.layout.devices), contents]).encode()).hexdigest()


def _manifest(path: Path) -> backup.BackupManifest | None:
    try:
        return backup.manifest_of(path)
    except Refusal:
        return None
