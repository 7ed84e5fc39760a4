"""Keeps the floor on disk and moving, so that a transfer outlives the hub that asked for it."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path

from engine_sdk import Clock, ContractError
from integrations.warehouse.floor import Floor, Transfer


class WarehouseSite:
    """Loads and saves the `Floor`, and wakes the hub when the next item is due."""

    def __init__(self, file: Path, opening_stock: dict[str, int], clock: Clock, changed: Callable[[], None]) -> None:
        self._file = file
        self._clock = clock
        self._changed = changed
        self._timer: asyncio.TimerHandle | None = None
        self.floor = _load(file) or Floor(opening_stock, dict(opening_stock))
        self._saved = json.dumps(self.floor, default=vars)
        if self.floor.opening_stock != opening_stock:
            self.floor.restock(opening_stock)

    def settle(self) -> Floor:
        """Bring the floor up to now, and onto the disk. Call it before a look and after a change."""
        floor = self.floor
        now = self._clock.now()
        floor.advance(now)
        self.close()
        if (transfer := floor.under_way) and (due := transfer.next_item_at()) is not None:
            self._timer = asyncio.get_running_loop().call_later(max(due - now, 0.001), self._changed)
        if (state := json.dumps(floor, default=vars)) != self._saved:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_suffix(".new")
            draft.write_text(state)
            draft.replace(self._file)
            self._saved = state
            self._changed()
        return floor

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()


def _load(file: Path) -> Floor | None:
    try:
        stored = json.loads(file.read_bytes())
        transfers = {key: Transfer(**transfer) for key, transfer in stored.pop("transfers").items()}
        return Floor(**stored, transfers=transfers)
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ContractError(f"{file} is damaged; delete it to open a new warehouse") from error
