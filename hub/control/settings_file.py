"""Rewriting the owner's files: whole or not at all, with their comments, and touching only what differs."""

import asyncio
import contextlib
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from hub.actors import OWNER, Actor
from hub.control.hub import Hub
from hub.control.replug import replug
from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.settings import load_settings, parse_settings
from hub.toml_file import TomlFile
from hub.words import fold, slug

SECRETS = "secrets"


@dataclass(frozen=True)
class Secret:
    """As the value of a change to a `_file` key, it is put in a new file, and the key names that."""

    text: str = field(repr=False)


@contextlib.contextmanager
def replacing(path: Path, *, secret: bool = False) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete and on disk."""
    path = path.resolve()  # a link stays a link
    try:
        path.parent.mkdir(mode=0o700 if secret else 0o777, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            try:
                yield file
                if not secret:
                    os.fchmod(file.fileno(), path.stat().st_mode if path.exists() else 0o644)
                file.flush()
                os.fsync(file.fileno())
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise Refusal(Cause.INVALID_FILE, f"{path} cannot be written: {error.strerror}") from None


def write_file(path: Path, text: str, *, secret: bool = False) -> None:
    with replacing(path, secret=secret) as file:
        file.write(text.encode())


def write_secret(directory: Path, name: str, secret: str) -> str:
    """Returns the file's name as a setting gives it."""
    relative = f"{SECRETS}/{fold(name)}"
    write_file(directory / relative, f"{secret}\n", secret=True)
    return relative


def write_table(directory: Path, name: str, table: Mapping[str, Any] | None) -> None:
    """Make one table of engine.toml equal to this one. None removes it."""
    file = load_settings(directory / SETTINGS_NAME).file
    text = with_table(file.text, name, table)
    parse_settings(TomlFile(file.name, text))
    if text != file.text:
        write_file(directory / SETTINGS_NAME, text)


def read_table(directory: Path, name: str) -> dict[str, Any]:
    """As the file has it now, which may be newer than what the hub runs with."""
    file = load_settings(directory / SETTINGS_NAME).file
    return file.folded(file.folded(file.parse(), []).get(name, {}), [name])


def changed(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change to None removes its key."""
    return {key: value for key, value in {**table, **changes}.items() if value is not None}


async def change_plugin(hub: Hub, name: str, changes: Mapping[str, Any], *, actor: Actor = OWNER) -> None:
    """Run a plugin with some keys changed, and keep them in engine.toml. If it will not start, all stays as it was."""
    before, old = hub.settings.plugins.get(name), read_table(hub.directory, name)
    files = {
        key: write_secret(hub.directory, f"{name} {key.removesuffix('_file')} {secrets.token_hex(3)}", value.text)
        for key, value in changes.items()
        if isinstance(value, Secret)
    }
    table = changed(old, {**changes, **files})
    try:
        await replug(hub, name, table)
        await asyncio.to_thread(write_table, hub.directory, name, table)
    except Refusal:
        if hub.settings.plugins.get(name) != before:
            with contextlib.suppress(Refusal):
                await replug(hub, name, before)
        _forget(hub.directory, name, files.values())
        raise
    _forget(hub.directory, name, [value for key, value in old.items() if table.get(key) != value])
    hub.journal.did(actor, f"changed the settings of {name}")
    await hub.store.save()


def _forget(directory: Path, plugin: str, values: Iterable[object]) -> None:
    """Delete the secrets among these that `change_plugin` wrote."""
    for value in map(str, values):
        if re.fullmatch(rf"{SECRETS}/{plugin}_\w+_[0-9a-f]{{6}}", value):
            (directory / value).unlink(missing_ok=True)


def with_table(text: str, name: str, table: Mapping[str, Any] | None) -> str:
    """The TOML text with this table in the place of the one of that name, however that is spelled."""
    import tomlkit  # only a hub whose files are rewritten needs it

    document = tomlkit.parse(text)
    _set(document, name, table)
    return tomlkit.dumps(document)


def with_inner_table(text: str, outer: str, name: str, keys: Mapping[str, Any]) -> str:
    """The TOML text with these keys in `[outer.name]`, a list with a line for each item. Its other keys stay."""
    import tomlkit

    document = tomlkit.parse(text)
    items = {key: tomlkit.array().multiline(True) if isinstance(it, list) else it for key, it in keys.items()}
    for key in (key for key, it in keys.items() if isinstance(it, list)):
        items[key].extend(keys[key])
    tables = (table for key, table in document.items() if fold(key) == outer and isinstance(table, Mapping))
    if old := next((it for table in tables for key, it in table.items() if slug(key) == name), None):
        for key, item in items.items():
            _set(old, key, item)
        return tomlkit.dumps(document)
    return f"{text.rstrip()}\n\n{tomlkit.dumps({outer: {name: items}})}".lstrip()


def _set(holder: MutableMapping[str, Any], name: str, value: object) -> None:
    key = name if name in holder else next((key for key in holder if fold(key) == fold(name)), name)
    old = holder.get(key)
    if value is None:
        holder.pop(key, None)
    elif isinstance(value, Mapping) and isinstance(old, MutableMapping):
        wanted = {fold(each) for each in value}
        for each in [each for each in old if fold(each) not in wanted]:
            del holder[key][each]
        for each, inner in value.items():
            _set(holder[key], each, inner)
    elif old != value:
        holder[key] = value
