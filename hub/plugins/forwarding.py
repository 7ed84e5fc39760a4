"""Hands milestones to a lifecycle observer, from a cursor that moves only when it has taken them."""

import asyncio
import contextlib
import functools
from collections.abc import Iterable

from engine_sdk import LifecycleEventV1, LifecycleObserver, Milestone
from engine_sdk.backoff import Backoff
from hub.plugins.catalog import InstalledPlugin
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.store.chain import EntryKind
from hub.store.journal import Journal, event_of
from hub.store.store import Store

KIND = "cursor"
BATCH = 200
CALL_SECONDS = 60.0
FIRST_RETRY = 5.0
LONGEST_RETRY = 600.0


async def forget_cursors(turned_off: Iterable[InstalledPlugin], store: Store) -> None:
    """Forget the cursors of plugins that are off, so that turning one on does not replay what it missed."""
    cursors = await store.load(KIND, int)
    for id in (id for installed in turned_off if installed.manifest for id in installed.manifest.lifecycle_observers):
        if id in cursors:
            store.put(KIND, id, None)
            await store.commit()


class EventForwarder:
    """Offers one observer each milestone until it has taken it. A fault is retried ever more slowly."""

    def __init__(
        self, hosted: HostedPlugin, observer: LifecycleObserver, cursor: int | None, journal: Journal, store: Store
    ) -> None:
        self._hosted = hosted
        self._observer = observer
        self._journal = journal
        self._store = store
        self._news = asyncio.Event()
        self._pressing = asyncio.Event()
        self._cursor = journal.last_sequence if cursor is None else cursor  # a new observer skips the past
        if cursor is None:
            store.put(KIND, observer.id, self._cursor)

    def _wake(self, event: LifecycleEventV1) -> None:
        self._news.set()
        if event.urgent or event.kind is Milestone.ALERT:  # neither waits for the next retry
            self._pressing.set()

    async def run(self) -> None:
        self._journal.listeners.append(self._wake)
        try:
            await self._keep_delivering()
        finally:
            self._journal.listeners.remove(self._wake)

    async def _keep_delivering(self) -> None:
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
        while True:
            self._news.clear()
            self._pressing.clear()
            try:
                more = await self._deliver()
            except PluginFault:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._pressing.wait(), backoff.pause())
                continue
            backoff.reset()
            if not more:
                await self._news.wait()

    async def _deliver(self) -> bool:
        read = self._journal.read
        kinds = [EntryKind.MILESTONE]
        batch = await read(BATCH, after=self._cursor, kinds=kinds)
        if not batch:
            return False
        entries = {event.sequence: event for event in batch}
        if len(batch) == BATCH:
            # Neither an urgent one nor an alert queues behind a backlog. It comes again in its turn, with its number.
            ahead = functools.partial(read, BATCH, after=batch[-1].sequence, kinds=kinds)
            entries |= {event.sequence: event for event in (*await ahead(urgent=True), *await ahead(alerts=True))}
        events = [event_of(entries[sequence]) for sequence in sorted(entries)]
        await self._hosted.run(CALL_SECONDS, self._observer.observe, events)
        self._cursor = batch[-1].sequence
        self._store.put(KIND, self._observer.id, self._cursor)
        self._store.commit()
        return len(batch) == BATCH
