"""Adopting and forgetting a serial port. Ports are only listed here: none is opened."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from engine_sdk import ContractError
from engine_sdk.flows import Conflict, NotFound, Setting

BY_ID = Path("/dev/serial/by-id")
MAX_NAME = 40
_SERIAL_PORT = re.compile(r"/dev/(tty[A-Za-z]+\d+|rfcomm\d+|pts/\d+)")


def free_ports(taken: Iterable[str]) -> list[str]:
    devices = {Path(address).resolve() for address in taken}
    return [str(port) for port in sorted(BY_ID.glob("*")) if port.resolve() not in devices]


def adoption(table: Mapping[str, Any], name: str, port: str, baud: int | None) -> Setting:
    """Adopting a name again moves it to another port, and its goals go on working."""
    if not _plain(name) or len(name) > MAX_NAME:
        raise ContractError(f"a name needs a letter or a digit, and at most {MAX_NAME} characters")
    if table.get("enabled") is False:
        raise Conflict("controllers are turned off; turn them on under Plugins, or remove their enabled = false")
    boards = _boards(table)
    key = next((key for key in boards if _plain(key) == _plain(name)), _plain(name))
    kept = {
        setting: value for setting, value in boards.get(key, {}).items() if _plain(setting) not in ("port", "topic")
    }
    return Setting(("boards", key), kept | {"port": _stable_name(port)} | ({} if baud is None else {"baud": baud}))


def removal(table: Mapping[str, Any], name: str) -> Setting:
    return Setting(("boards", among(_boards(table), name)))


def among(names: Iterable[str], typed: str) -> str:
    """The name that is meant, whatever its case, accents and spaces."""
    known = {_plain(name): name for name in names}
    if _plain(typed) not in known:
        nearest = difflib.get_close_matches(typed[:MAX_NAME], list(known), n=1, cutoff=0)
        raise NotFound(
            f"there is no controller {typed[:80]!r}" + (f"; the nearest is {nearest[0]!r}" if nearest else "")
        )
    return known[_plain(typed)]


def _plain(name: str) -> str:
    letters = (
        character
        for character in unicodedata.normalize("NFKD", name).casefold()
        if not unicodedata.combining(character)
    )
    return re.sub(r"^d_(?=\d)", "", re.sub(r"[\W_]+", "_", "".join(letters)).strip("_"))


def _boards(table: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    boards = table.get("boards", {})
    if not (isinstance(boards, Mapping) and all(isinstance(board, Mapping) for board in boards.values())):
        raise ContractError("in engine.toml, write each controller as a [controller.boards.NAME] table")
    return boards


def _stable_name(port: str) -> str:
    """`/dev/ttyACM0` is whatever was plugged in first; a name under `by-id` is always the same board."""
    given = Path(port.strip())
    try:
        device = given.resolve(strict=True) if given.is_absolute() else given
    except (OSError, ValueError, RuntimeError):
        raise NotFound(f"there is no port {port[:200]!r}; engine controllers list shows them") from None
    if not _SERIAL_PORT.fullmatch(str(device)):
        raise ContractError(f"{port[:200]} is not a serial port")
    by_id = (link for link in sorted(BY_ID.glob("*")) if link.resolve() == device)
    return str(given if given.is_symlink() else next(by_id, given))
