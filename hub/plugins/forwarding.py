"""Hands milestones to a lifecycle observer, from a cursor that moves only when it has taken them."""

import asyncio
import contextlib

from engine_sdk import LifecycleEventV1, LifecycleObserver, Milestone
from hub.plugins.hosted import Hosted, PluginFault
from hub.store.chain import Kind
from hub.store.journal import Journal
from hub.store.store import Store

KIND = "cursor"
BATCH = 200
CALL_SECONDS = 60.0
FIRST_RETRY, LONGEST_RETRY = 5.0, 600.0


class EventForwarder:
    def __init__(
        self, hosted: Hosted, observer: LifecycleObserver, cursor: int | None, journal: Journal, store: Store
    ) -> None:
        self._hosted, self._observer, self._journal, self._store = hosted, observer, journal, store
        self._news, self._urgent = asyncio.Event(), asyncio.Event()
        self._cursor = journal.last_sequence if cursor is None else cursor  # a new observer hears no old news
        if cursor is None:
            store.put(KIND, observer.id, self._cursor)

    def _wake(self, event: LifecycleEventV1) -> None:
        self._news.set()
        if event.urgent:
            self._urgent.set()

    async def run(self) -> None:
        self._journal.listeners.append(self._wake)
        try:
            await self._keep_delivering()
        finally:
            self._journal.listeners.remove(self._wake)

    async def _keep_delivering(self) -> None:
        pause = FIRST_RETRY
        while True:
            self._news.clear()
            self._urgent.clear()
            try:
                more = await self._deliver()
            except PluginFault:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._urgent.wait(), pause)
                pause = min(2 * pause, LONGEST_RETRY)
                continue
            pause = FIRST_RETRY
            if not more:
                await self._news.wait()

    async def _deliver(self) -> bool:
        read, kinds = self._journal.read, [Kind.MILESTONE]
        batch = await read(BATCH, after=self._cursor, kinds=kinds)
        if not batch:
            return False
        # An urgent one does not queue behind a backlog. It comes again in its turn, with the same number.
        ahead = await read(BATCH, after=batch[-1].sequence, kinds=kinds, urgent=True) if len(batch) == BATCH else []
        events = [
            LifecycleEventV1(
                each.sequence,
                Milestone(each.body["milestone"]),
                each.at,
                each.body["text"],
                each.goal,
                each.body["urgent"],
            )
            for each in (*batch, *ahead)
        ]
        await self._hosted.run(CALL_SECONDS, self._observer.observe, events)
        self._cursor = batch[-1].sequence
        self._store.put(KIND, self._observer.id, self._cursor)
        self._store.commit()
        return len(batch) == BATCH
