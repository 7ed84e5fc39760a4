"""Erases what was recorded of a part before it was known to be a secret: before an upgrade, or the owner's word."""

import json
from collections.abc import Sequence

from engine_sdk import AVAILABLE
from hub.store.store import Store

_SERIES = "SELECT id FROM series WHERE entity IN (SELECT value FROM json_each(?)) AND property != ?"


async def erase_history(store: Store, entity_ids: Sequence[str]) -> None:
    """Erase the history of these entities. Nothing is written if there is none."""
    values = json.dumps(entity_ids), AVAILABLE
    async with store.reading() as reader:
        recorded = await reader.execute_fetchall(_SERIES, values)
    if recorded:
        store.execute(f"DELETE FROM history WHERE series IN ({_SERIES})", [values])
        store.execute(f"DELETE FROM series WHERE id IN ({_SERIES})", [values])
        await store.commit(sync=True)
