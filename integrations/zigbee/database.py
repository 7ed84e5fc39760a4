"""zigpy's database, made to spare an SD card.

zigpy commits each report as it comes, which is a page of 4 KiB for every wattage. Here the latest of each waits, and
all that wait are written in one transaction. zigpy has no setting for this, so it rests on the locked version.
"""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Hashable
from typing import Any

from zigpy.appdb import PersistingListener
from zigpy.zcl import AttributeWrittenEvent

WRITE_EVERY = 1800.0
_ATTRIBUTE = "_save_attribute"
_BY_DEVICE = "_save_device_last_seen", "_save_device_relays", "_neighbors_updated", "_routes_updated"


class Database(PersistingListener):  # type: ignore[misc]
    """zigpy's database, with its writes gathered to spare an SD card."""

    _db: Any

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.cannot_wait: Callable[[Any], bool] = lambda event: False
        """Whether a change of this attribute has to outlast a power cut."""
        self._waiting: dict[Hashable, tuple[str, tuple[Any, ...]]] = {}
        self._written_at_once: dict[Hashable, object] = {}
        self._timer: asyncio.TimerHandle | None = None

    def enqueue(self, job: str, *arguments: Any) -> None:
        if job in _BY_DEVICE:
            self._hold((job, arguments[0]), job, arguments)
        elif job == _ATTRIBUTE and not isinstance(event := arguments[0], AttributeWrittenEvent):
            cluster = event.device_ieee, event.endpoint_id, event.cluster_type, event.cluster_id
            key = *cluster, event.attribute_id, event.manufacturer_code
            if self.cannot_wait(event) and self._written_at_once.get(key) != event.value:
                self._written_at_once[key] = event.value
                self._waiting.pop(key, None)
                super().enqueue(job, event)
            else:
                self._hold(key, job, arguments)
        else:
            self.flush()  # or an older value would be written over what this job does
            self._written_at_once.clear()
            super().enqueue(job, *arguments)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        waiting = self._waiting
        self._waiting = {}
        self._timer = None
        if waiting:
            super().enqueue("_write_together", list(waiting.values()))

    async def finish_writing(self) -> None:
        self.flush()
        await self._callback_handlers.join()

    async def shutdown(self) -> None:
        self.flush()
        await super().shutdown()

    def _hold(self, key: Hashable, job: str, arguments: tuple[Any, ...]) -> None:
        self._waiting[key] = job, arguments
        self._timer = self._timer or asyncio.get_running_loop().call_later(WRITE_EVERY, self.flush)

    async def _write_together(self, jobs: list[tuple[str, tuple[Any, ...]]]) -> None:
        connection = self._db
        self._db = _Uncommitted(self._db)
        try:
            for job, arguments in jobs:
                # Its device has been removed meanwhile, or SQLite has no type for the value.
                with contextlib.suppress(sqlite3.Error, OverflowError):
                    await getattr(self, job)(*arguments)
        finally:
            self._db = connection
            await connection.commit()


class _Uncommitted:
    def __init__(self, connection: Any) -> None:
        self.execute = connection.execute
        self.executemany = connection.executemany

    async def commit(self) -> None:
        pass
