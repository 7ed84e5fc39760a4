"""Rewriting the owner's files: whole or not at all, with their comments, and touching only what differs."""

import contextlib
import difflib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import IO, Any

from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.settings import load_settings, parse_settings
from hub.toml_file import TomlFile
from hub.words import fold

SECRETS = "secrets"
_LONG_LIST = 60  # characters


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
    """Write a secret to a file of its own, and return the file's name as a setting gives it."""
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
    """Read a table from the settings file, which may be newer than what the hub runs with."""
    file = load_settings(directory / SETTINGS_NAME).file
    return file.folded(file.folded(file.parse(), []).get(name, {}), [name])


def changed(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change to None removes its key."""
    return {key: value for key, value in {**table, **changes}.items() if value is not None}


def with_table(text: str, name: str, table: Mapping[str, Any] | None) -> str:
    """The TOML text with this table in the place of the one of that name, however that is spelled."""
    import tomlkit  # only a hub whose files are rewritten needs it

    document = tomlkit.parse(text)
    _set(document, name, table)
    return tomlkit.dumps(document)


def with_keys(text: str, header: Sequence[str], keys: Mapping[str, Any]) -> str:
    """The TOML text with these keys in the table of this exact name, which is added if need be. Its other keys stay.

    A key that is None is removed.
    """
    import tomlkit

    document = tomlkit.parse(text)
    table: Any = document
    for part in header:
        table = None if table is None else table.get(part)
    if table is not None:
        for key, value in keys.items():
            _set(table, key, _laid_out(value))
        return tomlkit.dumps(document)
    own = tomlkit.dumps({key: _laid_out(value) for key, value in keys.items() if value is not None})
    name = ".".join(tomlkit.key(part).as_string() for part in header)
    return f"{text.rstrip()}\n\n[{name}]\n{own}".lstrip()


def without_table(text: str, header: Sequence[str]) -> str:
    """The TOML text with the lines of the table of this exact name turned into comments."""
    import tomlkit

    lines = []
    inside = False
    for line in text.split("\n"):
        if found := re.match(r"\s*\[+([^\]]+)", line):
            inside = [*map(fold, found[1].split("."))][: len(header)] == [*map(fold, header)]
        lines.append(f"# {line}" if inside and line.strip() and not line.lstrip().startswith("#") else line)
    document = tomlkit.parse(text)
    holder: Any = document[header[0]] if header[1:] else document
    del holder[header[-1]]
    if header[1:] and not document.unwrap().get(header[0]):
        document.pop(header[0], None)
    with contextlib.suppress(Refusal):
        if TomlFile("", "\n".join(lines)).parse() == document.unwrap():
            return "\n".join(lines)
    return tomlkit.dumps(document)  # it is not written as a plain table


def _laid_out(value: object) -> object:
    """A long list gets a line for each item, and a table stays on its line."""
    import tomlkit

    if isinstance(value, Mapping):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    if not isinstance(value, list):
        return value
    array = tomlkit.array().multiline(len(str(value)) > _LONG_LIST)
    array.extend(map(_laid_out, value))
    return array


def _set(holder: MutableMapping[str, Any], name: str, value: object) -> None:
    from tomlkit.items import Array

    key = name if name in holder else next((key for key in holder if fold(key) == fold(name)), name)
    old = holder.get(key)
    if value is None:
        holder.pop(key, None)
    elif isinstance(value, Mapping) and isinstance(old, MutableMapping):
        wanted = {fold(inner_key) for inner_key in value}
        for old_key in [old_key for old_key in old if fold(old_key) not in wanted]:
            del holder[key][old_key]
        for inner_key, inner in value.items():
            _set(holder[key], inner_key, inner)
    elif isinstance(value, list) and isinstance(old, Array) and "#" in old.as_string():
        _set_items(old, value)
    elif old != value:
        holder[key] = value


def _set_items(old: list[Any], new: list[Any]) -> None:
    """Item by item, so that each one that stays or is replaced keeps its comment."""
    before, after = ([json.dumps(item, default=str) for item in items] for items in (old, new))
    steps = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for _, start, end, first, last in (step for step in reversed(steps) if step[0] != "equal"):
        for index, item in enumerate(new[first:last], start):
            if index < end:
                old[index] = item
            else:
                old.insert(index, item)
        for index in reversed(range(start + last - first, end)):
            del old[index]
