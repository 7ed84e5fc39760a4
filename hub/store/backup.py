"""A backup is a zip file: a copy of the store, other files, and a manifest with the hash of each. All of it blocks."""

import contextlib
import hashlib
import json
import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import IO

from pydantic import BaseModel, Field

from hub.errors import Cause, Refusal

FORMAT = 1
STORE = "state/engine.db"
MANIFEST = "manifest.json"
MAX_BYTES = 512 * 2**20  # packed or unpacked; a full store is about a fifth of it
MAX_FILES = 5000
_MAX_INDEX_BYTES = 2 * 2**20
_CHUNK = 2**16
_SCHEMA = "SELECT type, name, tbl_name FROM sqlite_schema ORDER BY name"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OverflowError)


class BackupManifest(BaseModel, defer_build=True):
    format: int = FORMAT
    made_at: str = Field(max_length=40)
    fingerprint: str = Field(max_length=64)
    """Two backups with the same one differ in nothing but the history of readings."""
    files: dict[str, str] = {}


def write(out: IO[bytes], store: Path, files: Mapping[str, bytes], manifest: BackupManifest) -> None:
    """The store may be in use meanwhile."""
    with tempfile.TemporaryDirectory(dir=store.parent, prefix=".copy-") as folder:
        copy = Path(folder) / store.name
        try:
            with _reading(store) as database:
                database.execute("VACUUM INTO ?", (str(copy),))
        except sqlite3.Error as error:
            raise Refusal(Cause.STORE_UNUSABLE, f"{store} cannot be copied: {error}") from None
        with copy.open("rb") as source:
            hashes = {STORE: hashlib.file_digest(source, "sha256").hexdigest()}
        hashes |= {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, manifest.model_copy(update={"files": hashes}).model_dump_json(indent=1))
            archive.write(copy, STORE)
            for name, body in files.items():
                archive.writestr(name, body)


def manifest_of(path: Path) -> BackupManifest:
    with _opened(path) as (_, manifest):
        return manifest


def unpack(path: Path, into: Path, belongs: Callable[[str], bool]) -> BackupManifest:
    """Unpack a backup.

    Only plain files come out, readable by their owner alone, and under names that `belongs` allows.
    """
    with _opened(path) as (archive, manifest):
        if sorted(archive.namelist()) != sorted([MANIFEST, *manifest.files]) or STORE not in manifest.files:
            raise ValueError("its files are not those of its manifest")
        for name in manifest.files:
            if not (is_plain(name) and belongs(name)):
                raise ValueError(f"it holds {name[:80]!r}, which is no file of a hub")
        for name, expected in manifest.files.items():
            if _extract(archive, name, into / name) != expected:
                raise ValueError(f"{name} was changed")
        _check_schema(into / STORE)
    return manifest


def is_plain(name: str) -> bool:
    """A relative path with no way up or out, and no hidden part."""
    return len(name) < 250 and name.isprintable() and all(part[:1] not in ("", ".") for part in name.split("/"))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, BackupManifest]]:
    try:
        if not path.is_file():
            raise Refusal(Cause.INVALID_FILE, f"{path}: there is no such file")
        _check_index(path)
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            # zipfile gives no more of a member than the size that it declares.
            if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_FILES} files or {MAX_BYTES // 2**20} MiB")
            if any(member.header_offset < 0 for member in members):
                raise ValueError("its beginning is missing")
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise ValueError("it is packed in another way")
            yield archive, _manifest(archive)
    except _UNREADABLE as error:
        why = str(error.args[0] if error.args else "it ends too soon")[:200]
        raise Refusal(Cause.INVALID_FILE, f"{path.name} is damaged, or no backup of a hub: {why}") from None
    except OSError as error:
        raise Refusal(Cause.INVALID_FILE, f"{path.name} cannot be unpacked: {error.strerror or error}") from None


def _check_index(path: Path) -> None:
    """zipfile loads the whole index before it can be counted. Its size is in the last 22 bytes, or it is not ours."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 42))
        tail = file.read()
    if tail[-22:-18] != b"PK\5\6" or tail.startswith(b"PK\6\7"):
        raise ValueError("it does not end as a backup does")
    if int.from_bytes(tail[-10:-6], "little") > _MAX_INDEX_BYTES:
        raise ValueError(f"it holds more than {MAX_FILES} files")


def _manifest(archive: zipfile.ZipFile) -> BackupManifest:
    try:
        with archive.open(MANIFEST) as source:
            fields = json.loads(source.read(_MAX_INDEX_BYTES))
        if fields["format"] > FORMAT:
            raise Refusal(Cause.INVALID_FILE, "this backup is from a newer release; update the hub first")
        return BackupManifest.model_validate(fields)
    except (KeyError, TypeError, ValueError):
        raise ValueError("it has no manifest that can be read") from None


def _extract(archive: zipfile.ZipFile, name: str, to: Path) -> str:
    digest = hashlib.sha256()
    to.parent.mkdir(parents=True, exist_ok=True)
    to.touch(mode=0o600, exist_ok=False)
    with archive.open(name) as source, to.open("wb") as file:
        while chunk := source.read(_CHUNK):
            digest.update(chunk)
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
    return digest.hexdigest()


def _check_schema(store: Path) -> None:
    """A trigger or view of someone else's would run inside the hub."""
    try:
        with _reading(store) as database, contextlib.closing(sqlite3.connect(":memory:")) as model:
            [(version,)] = database.execute("PRAGMA user_version")
            for number in range(1, version + 1):
                step = resources.files("hub.store") / "schema" / f"{number}.sql"
                if not step.is_file():
                    raise Refusal(Cause.INVALID_FILE, "this backup is from a newer release; update the hub first")
                model.executescript(step.read_text())
            if version < 1 or database.execute(_SCHEMA).fetchall() != model.execute(_SCHEMA).fetchall():
                raise ValueError("its store has other tables than a hub's")
    except sqlite3.Error as error:
        raise ValueError(f"its store cannot be read ({error})") from None


def _reading(store: Path) -> contextlib.AbstractContextManager[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=ro", uri=True))
