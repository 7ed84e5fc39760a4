"""Keeps the pieces of open pages up to date. It listens to the hub only while a page is open."""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from engine_sdk import LifecycleEventV1, Value
from hub.commands.attribution import Mover
from hub.control.hub import Hub
from hub.control.panels import attention
from hub.control.rights import Account
from hub.web.pieces import ATTENTION, DECLARED, LAYOUT, MODE, Canvas, Drawing, Piece, goal_topic
from hub.world.world import Delta

GATHER = 0.03  # by then the commands that a change calls for have left, and changes that came together go together
TICK = 0.5


@dataclass(eq=False)
class OpenPage:
    """One browser's stream, and what it has been sent."""

    viewer: Account
    roots: Sequence[Piece]
    due: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when there may be news."""
    sent: dict[Piece, str] = field(default_factory=dict)


class Pusher:
    """Draws a piece again when one of its topics has changed or its time is up, once for all pages that show it."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.pages: list[OpenPage] = []
        self.drawn = 0
        """How many pieces it has drawn."""
        self.goal_changes = 0
        self.forms = 0
        """How many have been carried out. Any may have changed what an open page's person may see."""
        self._drawings: dict[tuple[Account, Piece], Drawing] = {}
        self._touched: set[str] = set()
        self._followed: set[str] = set()
        """Every topic that a piece has followed since the first of the pages was opened."""
        self._goal_ids: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._drawing = asyncio.Lock()
        self._listening = contextlib.ExitStack()

    @contextlib.contextmanager
    def open(self, viewer: Account, roots: Sequence[Piece]) -> Iterator[OpenPage]:
        if not self.pages:
            self._listen()
        self.pages.append(page := OpenPage(viewer, roots))
        try:
            yield page
        finally:
            self.pages.remove(page)
            if not self.pages:
                self._listening.close()

    async def news(self, page: OpenPage) -> list[str]:
        """The HTML of each piece that differs from what the page has, a parent before its children."""
        async with self._drawing:
            page.due.clear()
            self._drop_outdated()
            changed: list[str] = []
            sent: dict[Piece, str] = {}
            waiting = [(piece, False) for piece in reversed(page.roots)]
            while waiting:
                piece, in_a_new_slot = waiting.pop()
                drawing = self._drawings.get((page.viewer, piece)) or await self._draw(page.viewer, piece)
                sent[piece] = drawing.html
                if differs := in_a_new_slot or page.sent.get(piece) != drawing.html:
                    changed.append(drawing.html)
                waiting += ((child, differs) for child in reversed(drawing.children))
            page.sent = sent
            return changed

    def touch(self, topics: Iterable[str]) -> None:
        """Note that these topics have changed. It runs within a reaction, so the drawing is left for later."""
        if not self.pages:
            return
        self._wake_within(GATHER)
        self._touched.update(topics)

    def after_a_form(self) -> None:
        self.forms += 1
        self.touch((DECLARED, ATTENTION))

    async def _draw(self, viewer: Account, piece: Piece) -> Drawing:
        await asyncio.sleep(0)  # a goal that is due goes first
        self.drawn += 1
        drawing = self._drawings[viewer, piece] = await Canvas(self._hub, viewer, piece).drawn()
        self._followed |= drawing.topics
        if not drawing.topics.isdisjoint(self._touched):  # while it was being drawn
            self._wake_within(GATHER)
        return drawing

    def _drop_outdated(self) -> None:
        now = self._hub.clock.now()
        touched = self._touched
        self._touched = set()
        if self._hub.heart.goals.keys() != self._goal_ids:
            self._goal_ids = set(self._hub.heart.goals)
            touched.add(DECLARED)
        for key, drawing in list(self._drawings.items()):
            if now >= drawing.good_until or not drawing.topics.isdisjoint(touched):
                del self._drawings[key]

    def _wake_within(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer and self._timer.when() <= loop.time() + seconds:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_later(seconds, self._wake)

    def _wake(self) -> None:
        self._timer = None
        self._wake_within(TICK)
        for page in self.pages:
            page.due.set()

    def _listen(self) -> None:
        hub = self._hub
        undo = self._listening.callback
        hub.feed.listeners.append(self._world_changed)
        undo(hub.feed.listeners.remove, self._world_changed)
        hub.feed.followers.append(follows_all := lambda _: True)
        undo(hub.feed.followers.remove, follows_all)
        hub.heart.listeners.append(self._goal_changed)
        undo(hub.heart.listeners.remove, self._goal_changed)
        hub.commands.witnesses.append(self._moved)
        undo(hub.commands.witnesses.remove, self._moved)
        hub.journal.listeners.append(self._announced)
        undo(hub.journal.listeners.remove, self._announced)
        undo(self._forget)
        self._wake_within(TICK)

    def _forget(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        self._drawings.clear()
        self._touched.clear()
        self._followed.clear()

    def _world_changed(self, delta: Delta, now: float) -> None:
        if delta.rearranged:
            self.touch((LAYOUT, *delta.rearranged))
        for seen in (*delta.changed, *delta.events):
            if attention.may_worry(seen):
                self.touch((seen.entity_id, ATTENTION))
            elif seen.entity_id in self._followed:
                self.touch((seen.entity_id,))
            else:  # most readings are on no page, and wake none
                self._touched.add(seen.entity_id)

    def _goal_changed(self, goal_id: str | None) -> None:
        self.goal_changes += 1
        if goal_id is None:
            self.touch((MODE,))
        elif attention.goal_may_need_someone(self._hub, goal_id):
            self.touch((goal_topic(goal_id), ATTENTION))
        else:
            self.touch((goal_topic(goal_id),))

    def _moved(self, entity_id: str, mover: Mover, values: Mapping[str, Value], was: Mapping[str, Value]) -> None:
        self.touch((entity_id,))

    def _announced(self, event: LifecycleEventV1) -> None:
        self.touch((ATTENTION,))
