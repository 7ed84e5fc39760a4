"""A remote with keys that are clicked and held, in the spellings of real ones."""

import asyncio
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from integrations.simulator.sensors import Button

CLICK_SECONDS = 0.15
HOLD_AFTER = 0.8


class RemoteKey(NamedTuple):
    """The actions that one key sends. An empty one is not sent."""

    down: str = ""
    click: str = ""
    """As it comes up after a click."""
    hold: str = ""
    release: str = ""
    repeats: bool = False
    """It reports its hold again and again."""


def _actions_of(keys: Mapping[str, RemoteKey]) -> tuple[str, ...]:
    sent = (action for key in keys.values() for action in (key.down, key.click, key.hold, key.release))
    return tuple(dict.fromkeys(filter(None, sent)))


class Remote(Button):
    """A remote with keys for on and off, which dim when held, and two arrow keys."""

    KEYS: ClassVar[Mapping[str, RemoteKey]] = {
        "on": RemoteKey(click="on", hold="brightness_move_up", release="brightness_stop"),
        "off": RemoteKey(click="off", hold="brightness_move_down", release="brightness_stop"),
        **{
            side: RemoteKey(click=f"arrow_{side}_click", hold=f"arrow_{side}_hold", release=f"arrow_{side}_release")
            for side in ("left", "right")
        },
    }

    ACTIONS = _actions_of(KEYS)

    def __init_subclass__(cls) -> None:
        cls.ACTIONS = _actions_of(cls.KEYS)

    async def click(self, name: str) -> None:
        self._press_if_named(self.KEYS[name].down)
        await asyncio.sleep(CLICK_SECONDS)
        self._press_if_named(self.KEYS[name].click)

    async def hold(self, name: str, seconds: float, *, release_lost: bool = False) -> None:
        """The seconds count from when the remote takes the key as held."""
        key = self.KEYS[name]
        self._press_if_named(key.down)
        await asyncio.sleep(HOLD_AFTER)
        while seconds > 0:
            self._press_if_named(key.hold)
            await asyncio.sleep(wait := min(seconds, HOLD_AFTER) if key.repeats else seconds)
            seconds -= wait
        self._press_if_named("" if release_lost else key.release)

    def _press_if_named(self, action: str) -> None:
        if action:
            self.press(action)


class Dimmer(Remote):
    """On, up, down and off. Each key reports going down as well as coming up."""

    KEYS: ClassVar[Mapping[str, RemoteKey]] = {
        name: RemoteKey(f"{name}_press", f"{name}_press_release", f"{name}_hold", f"{name}_hold_release", repeats=True)
        for name in ("on", "up", "down", "off")
    }
