"""What there is to tell the open streams. It is worked out once for all of them, and only while there is one."""

import asyncio
import contextlib
import json
from collections.abc import Iterator

from hub.control.accounts import guests
from hub.control.hub import Hub
from hub.control.records import log
from hub.control.results.system import HubState
from hub.control.rights import Account
from hub.control.system import state

LOOK_EVERY = 0.25
MAX_BEHIND = 40  # looks
_ENTRIES_AT_ONCE = 200


def event(name: str, data: object) -> bytes:
    return f"event: {name}\ndata: {json.dumps(data, default=str)}\n\n".encode()


def _lingering(hub: Hub) -> list[str]:
    return [id for id, goal in hub.heart.goals.items() if goal.record.guard.fell_at is not None]


class GuestEvents:
    """What a guest gets in place of the feed's events: only what has changed in their rooms."""

    def __init__(self, hub: Hub, account: Account) -> None:
        self._hub = hub
        self._account = account
        self._status: HubState | None = None
        self._sequence = hub.journal.last_sequence
        self._values = guests.values_seen(hub, account)

    async def news(self) -> bytes:
        hub = self._hub
        account = self._account
        events = []
        if (status := await guests.status(hub, account=account)) != self._status:
            self._status = status
            events.append(event("status", status))
        if hub.journal.last_sequence > self._sequence:
            page = await guests.log(hub, _ENTRIES_AT_ONCE, self._sequence, account=account)
            self._sequence = page["last"]
            events += (event("journal", entry) for entry in page["entries"])
        if (values := guests.values_seen(hub, account)) != self._values:
            self._values = values
            events.append(event("readings", {"revision": hub.world.revision}))
        return b"".join(events)


class ChangeFeed:
    """Works out what has changed for the open event streams, once for all of them."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.readers: list[asyncio.Queue[bytes]] = []
        self._looking: asyncio.Task[None] | None = None
        self._stale = False

    @contextlib.contextmanager
    def reading(self) -> Iterator[asyncio.Queue[bytes]]:
        """The queue gets the events of each look, often none. Once it is full its reader has missed some."""
        hub = self._hub
        self.readers.append(queue := asyncio.Queue[bytes](MAX_BEHIND))
        if self._looking is None:
            hub.heart.listeners.append(self._status_changed)
            self._looking = asyncio.create_task(self._look(hub.journal.last_sequence, hub.world.revision))
        try:
            yield queue
        finally:
            self.readers.remove(queue)
            if not self.readers and self._looking:
                hub.heart.listeners.remove(self._status_changed)
                self._looking.cancel()
                self._looking = None

    def _status_changed(self, goal_id: str | None) -> None:
        self._stale = True

    async def _look(self, sequence: int, revision: int) -> None:
        hub = self._hub
        lingering = _lingering(hub)
        while True:
            await asyncio.sleep(LOOK_EVERY)
            events = []
            # A goal's status stays the same as it begins or stops lingering, but its sentence does not.
            before = lingering
            lingering = _lingering(hub)
            if self._stale or lingering != before:
                self._stale = False
                events.append(event("status", await state.status(hub, in_words=False)))
            if hub.journal.last_sequence > sequence:
                page = await log.log(hub, _ENTRIES_AT_ONCE, after=sequence)
                sequence = page["last"]
                events += (event("journal", entry) for entry in page["entries"])
            if hub.world.revision != revision:
                revision = hub.world.revision
                events.append(event("readings", {"revision": revision}))
            news = b"".join(events)
            for queue in self.readers:
                if not queue.full():
                    queue.put_nowait(news)
