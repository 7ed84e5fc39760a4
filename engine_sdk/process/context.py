"""The clock and the hub's status, as a plugin in a process of its own is lent them."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from engine_sdk.action import AutonomyModeV1
from engine_sdk.process.channel import Channel

HUB_ANSWER_SECONDS = 5.0


class SharedClock:
    """The hub's clock. Both processes read the same clocks of the kernel, so only the differences are sent."""

    def __init__(self) -> None:
        self._instant_lead = 0.0
        self._wall_lead = 0.0
        self._trusted = False
        self._listeners: list[Callable[[], None]] = []

    def set(self, instant_lead: float, wall_lead: float, trusted: bool) -> None:
        self._instant_lead = instant_lead
        self._wall_lead = wall_lead
        self._trusted = trusted
        for listener in list(self._listeners):
            listener()

    def now(self) -> float:
        return time.monotonic() + self._instant_lead

    def wall(self) -> float:
        return time.time() + self._wall_lead

    def trusted(self) -> bool:
        return self._trusted

    def subscribe(self, changed: Callable[[], None]) -> Callable[[], None]:
        self._listeners.append(changed)
        return lambda: self._listeners.remove(changed)


class RemoteHubStatus:
    """Asks the hub each time, so that no answer is out of date."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._listeners: list[Callable[[str | None], None]] = []

    def goals(self) -> Mapping[str, tuple[str, str]]:
        return dict(self._ask("goals"))

    def mode(self) -> AutonomyModeV1:
        return AutonomyModeV1(self._ask("mode"))

    def paused(self) -> bool:
        return bool(self._ask("paused"))

    def goes_by(self, device_id: str, names: Iterable[str]) -> bool:
        return bool(self._ask("goes_by", device_id, list(names)))

    def subscribe(self, changed: Callable[[str | None], None]) -> Callable[[], None]:
        self._channel.notify("follow_status")
        self._listeners.append(changed)
        return lambda: self._listeners.remove(changed)

    async def set_paused(self, paused: bool) -> None:
        await self._channel.call("set_paused", paused)

    def changed(self, goal_id: str | None) -> None:
        for listener in list(self._listeners):
            listener(goal_id)

    def _ask(self, name: str, *arguments: object) -> Any:
        return self._channel.call_blocking(HUB_ANSWER_SECONDS, name, *arguments)
