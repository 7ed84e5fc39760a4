"""From the `[controller]` table to the boards that it names. No other port is ever opened."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_sdk import ContractError

BAUD = 115_200
LEASE_SECONDS = 10
FADE_SECONDS = 0.4


@dataclass(frozen=True, slots=True)
class BoardSettings:
    name: str
    port: str | None
    topic: str | None
    baud: int
    lease_ms: int
    fade_ms: int

    @property
    def address(self) -> str:
        return self.port or f"mqtt:{self.topic}"


def configured_boards(settings: Mapping[str, Any], hub_dir: Path) -> list[BoardSettings]:
    boards = [_board(name, table, hub_dir) for name, table in settings.get("boards", {}).items()]
    taken: dict[object, str] = {}
    for board in boards:
        for what, key in ("name", board.name), ("line", Path(board.port).resolve() if board.port else board.address):
            if (what, key) in taken:
                raise ContractError(f"[controller.boards] {taken[what, key]} and {board.name} have the same {what}")
            taken[what, key] = board.name
    return boards


def _board(name: str, table: Mapping[str, Any], hub_dir: Path) -> BoardSettings:
    if ("port" in table) == ("topic" in table):
        raise ContractError(f"[controller.boards.{name}] needs either a port or a topic")
    if "baud" in table and "topic" in table:
        raise ContractError(f"[controller.boards.{name}] baud is for a port, not a topic")
    return BoardSettings(
        name=name.strip().casefold(),
        port=str(hub_dir / table["port"].strip()) if "port" in table else None,
        topic=table["topic"].strip().rstrip("/") if "topic" in table else None,
        baud=table.get("baud", BAUD),
        lease_ms=round(table.get("lease_seconds", LEASE_SECONDS) * 1000),
        fade_ms=round(table.get("fade_seconds", FADE_SECONDS) * 1000),
    )
