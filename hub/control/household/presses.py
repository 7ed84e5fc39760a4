"""Finding out which key of which remote someone means, by waiting until they press it."""

import asyncio
import contextlib
from typing import NamedTuple

from engine_sdk import ObservationV1
from engine_sdk.remote import Motion
from hub.control.hub import Hub
from hub.errors import Cause, Refusal
from hub.goals.remotes import PLAIN_PRESS, gesture_of, sources_of
from hub.sentences.language import say
from hub.words import fold
from hub.world.layout import device_id
from hub.world.world import Delta

WAIT_SECONDS = 25.0
SETTLE_SECONDS = 1.2
"""A key may report going down, and only then that it is held or was pressed twice."""
MAX_LISTENERS = 8

_ENDS = (Motion.CLICK_END, Motion.RELEASE)
_listening = asyncio.Semaphore(MAX_LISTENERS)


class Press(NamedTuple):
    place: str
    """The id of the remote."""
    action: str


async def next_press(hub: Hub, place: str | None = None) -> Press | None:
    """Wait for a press of this device or part, or else of any remote. The press also does what it always does."""
    if _listening.locked():
        raise Refusal(Cause.CONFLICT, say("too many pages are waiting for a key; try again in a moment"))
    heard: list[Press] = []
    pressed = asyncio.Event()

    def notice(delta: Delta, now: float) -> None:
        for event in delta.events:
            if press := _press_in(hub, event, heard[0].place if heard else place):
                heard.append(press)
                pressed.set()

    hub.feed.listeners.append(notice)
    try:
        async with _listening:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(pressed.wait(), WAIT_SECONDS)
                await asyncio.sleep(SETTLE_SECONDS)
    finally:
        hub.feed.listeners.remove(notice)
    meant = [press for press in heard if gesture_of(press.action, hub.registry).motion not in _ENDS]
    return meant[-1] if meant else next(iter(heard), None)


def _press_in(hub: Hub, event: ObservationV1, place: str | None) -> Press | None:
    entity = hub.layout.entities.get(event.entity_id)
    if entity is None or not event.value:
        return None
    place = place or device_id(entity)
    action = fold(event.value) if isinstance(event.value, str) else PLAIN_PRESS
    sources = (source for source in sources_of(place, hub.layout) if source.key == (event.entity_id, event.property))
    return next((Press(place, source.prefix + action) for source in sources), None)
