"""Changing the settings of a plugin while the hub runs, with its secrets in files of their own."""

import asyncio
import contextlib
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hub.actors import OWNER, Actor
from hub.control.connections.plugin_lifecycle import reconfigure_plugin
from hub.control.hub import Hub
from hub.control.settings_file import SECRETS, changed, read_table, write_secret, write_table
from hub.errors import Refusal


@dataclass(frozen=True)
class Secret:
    """A secret that is given as the value of a `_file` key. It is saved in a new file, which the key then names."""

    text: str = field(repr=False)


async def change_plugin(hub: Hub, name: str, changes: Mapping[str, Any], *, actor: Actor = OWNER) -> None:
    """Run a plugin with some keys changed, and keep them in engine.toml. If it will not start, all stays as it was."""
    before = hub.settings.plugins.get(name)
    old = read_table(hub.directory, name)
    files: list[str] = []

    def filed(key: str, value: Any) -> Any:
        if isinstance(value, Secret):
            label = f"{name} {key.removesuffix('_file')[:30]} {secrets.token_hex(3)}"
            files.append(write_secret(hub.directory, label, value.text))
            return files[-1]
        return {inner: filed(inner, member) for inner, member in value.items()} if isinstance(value, Mapping) else value

    table = changed(old, filed(name, changes))
    try:
        await reconfigure_plugin(hub, name, table)
        await asyncio.to_thread(write_table, hub.directory, name, table)
    except Refusal:
        if hub.settings.plugins.get(name) != before:
            with contextlib.suppress(Refusal):
                await reconfigure_plugin(hub, name, before)
        _forget(hub.directory, name, files)
        raise
    drop_unused_secrets(hub.directory, name, old, table)
    hub.journal.did(actor, f"changed the settings of {name}")
    await hub.store.save()


def drop_unused_secrets(directory: Path, plugin: str, old: Mapping[str, Any], new: Mapping[str, Any] | None) -> None:
    """Delete the files that `change_plugin` wrote for the old table, and that the new one does not name."""
    _forget(directory, plugin, set(_texts(old)) - set(_texts(new)))


def _texts(value: object) -> Iterator[str]:
    """Yield the strings in a table, and in the tables within it."""
    if isinstance(value, Mapping):
        yield from (text for member in value.values() for text in _texts(member))
    elif isinstance(value, str):
        yield value


def _forget(directory: Path, plugin: str, values: Iterable[str]) -> None:
    """Delete the secrets among these that `change_plugin` wrote."""
    for value in values:
        if re.fullmatch(rf"{SECRETS}/{plugin}_\w+_[0-9a-f]{{6}}", value):
            (directory / value).unlink(missing_ok=True)
