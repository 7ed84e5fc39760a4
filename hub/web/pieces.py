"""A piece is a part of a page that is drawn, and pushed to open pages, on its own: a tile, a room's card, the scenes.

    async def clock(canvas):
        canvas.again_in(60)
        return await canvas.render("house/clock.html", now=...)

A piece says which topics it follows, and may leave slots for further pieces. Its HTML holds nothing of one browser,
so all who have the same rights and formats share it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from markupsafe import Markup, escape

from hub.control.hub import Hub
from hub.control.operations import allowed
from hub.control.rights import Account
from hub.sentences import formats
from hub.web import rendering

LONGEST_KEPT = 30.0  # a reading goes stale, and a day turns, without any news

# A topic is the id of an entity, a device or an area, `goal_topic(id)`, or one of these.
LAYOUT = "topic:layout"
MODE = "topic:mode"
ATTENTION = "topic:attention"
"""Something may have begun to need a person."""
DECLARED = "topic:declared"
"""A scene, a house value or a goal may have come or gone."""


def goal_topic(goal_id: str) -> str:
    return f"topic:goal:{goal_id}"


class Piece(NamedTuple):
    id: str
    """That of its outermost element."""
    draw: Callable[..., Awaitable[str]]
    arguments: tuple[Hashable, ...] = ()

    @property
    def slot(self) -> Markup:
        return Markup('<div id="{}" data-piece="slot"></div>').format(self.id)


@dataclass(frozen=True, slots=True)
class Drawing:
    html: str
    children: tuple[Piece, ...]
    topics: frozenset[str]
    good_until: float


def as_viewer(account: Account) -> Account:
    """The account without what no piece may depend on. A piece that shows favourites has them as an argument."""
    return replace(account, name="", label="", until=None, favourites=())


class Canvas:
    """What a piece is drawn with. It collects the piece's slots, its topics and how long it holds."""

    def __init__(self, hub: Hub, viewer: Account, piece: Piece) -> None:
        self.hub = hub
        self.viewer = viewer
        self._piece = piece
        self._children: list[Piece] = []
        self._topics: set[str] = set()
        self._seconds = LONGEST_KEPT

    def follow(self, topics: Iterable[str]) -> None:
        self._topics.update(topics)

    def again_in(self, seconds: float) -> None:
        self._seconds = min(self._seconds, seconds)

    def may(self, operation: str) -> bool:
        return allowed(self.viewer, operation)

    def sees(self, id: str | None) -> bool:
        return self.viewer.sees(self.hub.layout, id)

    def slot(self, piece: Piece) -> Markup:
        self._children.append(piece)
        return piece.slot

    async def render(self, template: str, /, **context: object) -> str:
        shared = {"id": self._piece.id, "layout": self.hub.layout, "may": self.may, "slot": self.slot}
        return await rendering.render(template, shared | context)

    async def drawn(self) -> Drawing:
        with formats.using(self.viewer.formats):
            html = await self._piece.draw(self, *self._piece.arguments)
        return Drawing(html, tuple(self._children), frozenset(self._topics), self.hub.clock.now() + self._seconds)


async def whole(hub: Hub, viewer: Account, piece: Piece) -> str:
    """The piece with every slot filled, as a page first has it."""
    drawing = await Canvas(hub, viewer, piece).drawn()
    rest = drawing.html
    parts: list[str] = []
    for child in drawing.children:
        await asyncio.sleep(0)  # a goal that is due goes first
        before, _, rest = rest.partition(child.slot)
        parts += before, await whole(hub, viewer, child)
    return "".join(parts) + rest


def signed(html: str, csrf: str, here: str) -> Markup:
    """Add the hidden fields that the forms in this HTML need where there is no script to add them."""
    fields = f'<input type="hidden" name="csrf" value="{csrf}"><input type="hidden" name="next" value="{escape(here)}">'
    return Markup(html.replace(" data-quick>", f" data-quick>{fields}"))
