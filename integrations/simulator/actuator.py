"""Devices that take commands: how a command travels, is obeyed and is echoed."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from engine_sdk import ACTIVITY, Value
from integrations.simulator.device import MAX_HISTORY, Device
from integrations.simulator.house import Faults
from integrations.simulator.physics import ReactiveAttribute

IN_ORDER = 1e-4  # seconds between commands that would otherwise overtake each other


def rounded(level: float, step: float) -> float:
    """The nearest multiple of a step. A step of 0 leaves the level as it is."""
    return round(level / step) * step if step else level


class ReceivedCommand(NamedTuple):
    at: float
    parameters: Mapping[str, Any]
    lost: bool


@dataclass(eq=False, repr=False, kw_only=True)
class Actuator(Device, ABC):
    """A device that takes commands, over a network that may lose, delay or repeat them."""

    faults: Faults | None = None
    """None takes the house's."""
    has_timer: bool = False
    """It accepts `off_after`, and then comes to rest by itself."""
    lose_next: int = 0
    """This many of the coming commands are lost."""
    broken: ReactiveAttribute[bool] = ReactiveAttribute(False)
    """It echoes what it is sent, to no effect: a dead bulb behind a bridge, a stuck valve."""
    echoes_target: bool = False
    """If it travels or fades, it first says that it is there already, and then reports the way."""
    reports_state: bool = True
    """Otherwise it obeys without a word, as a one-way radio socket does."""

    rest: ClassVar[Mapping[str, Any]] = {}

    def _install(self) -> None:
        self.commands: deque[ReceivedCommand] = deque(maxlen=MAX_HISTORY)
        """All that it was sent."""
        self._last_arrival = 0.0
        self._off_timer = self.house.timer()
        self._motion = self.house.timer()
        self._side_effect = self.house.timer()
        self._gliding = False
        self._claimed: dict[str, Value] = {}
        """What it says instead of the truth, until its first step."""

    @property
    def accepts(self) -> set[str]:
        """The parameters it understands."""
        names = self.state().keys() - {ACTIVITY}
        return {*names, "off_after"} if self.has_timer else names

    @property
    def toggles(self) -> bool:
        """One and the same message moves it either way."""
        return False

    def outcome(self, parameters: Mapping[str, Any]) -> dict[str, Value]:
        """The readings that a command asks for."""
        return {name: parameters[name] for name in self.state() if name in parameters}

    def command(self, parameters: Mapping[str, Any]) -> None:
        """Take a command from the network. As on a radio, the sender does not learn whether it arrived."""
        faults = self.faults or self.house.faults
        chance = self.house.random
        now = self.house.now
        lost = not self.reachable or self.lose_next > 0 or chance.random() < faults.loss
        self.lose_next = max(self.lose_next - 1, 0)
        command = ReceivedCommand(now, dict(parameters), lost)
        self.commands.append(command)
        if not lost:
            arrival = now + faults.delay + chance.uniform(0, faults.jitter)
            self._last_arrival = max(arrival, self._last_arrival + IN_ORDER)
            self.house.loop.call_at(self._last_arrival, self._receive, command.parameters, faults)

    def by_hand(self, **parameters: Any) -> None:
        """A person works its wall switch or dial."""
        if self.powered:
            self._obey(parameters)
            self.changed()

    def _receive(self, parameters: Mapping[str, Any], faults: Faults) -> None:
        if not self.reachable:
            return
        self._obey(parameters)
        if self.echoes_target and self._gliding:
            self._claimed = self.outcome(parameters)
        chance = self.house.random
        echo = self._reported_state()
        self._say(echo, chance.uniform(0, faults.lateness) if chance.random() < faults.late else 0)
        if chance.random() < faults.duplicate:
            self._say(echo, chance.uniform(0, faults.lateness))
        self.changed()

    def _obey(self, parameters: Mapping[str, Any]) -> None:
        self._halt()
        self._off_timer.start(parameters.get("off_after"), lambda: self.by_hand(**self.rest))
        self._apply(parameters)

    @abstractmethod
    def _apply(self, parameters: Mapping[str, Any]) -> None: ...

    def _glide(
        self, level: str, target: float, step: float, seconds: float, then: Callable[[], None] | None = None
    ) -> None:
        """Move an attribute toward a target, one step every so many seconds."""

        def advance() -> None:
            gap = target - getattr(self, level)
            setattr(self, level, target if abs(gap) <= step else target - gap + (step if gap > 0 else -step))
            self._halt()
            self._glide(level, target, step, seconds, then)
            self.changed()

        if getattr(self, level) != target:
            self._gliding = True
            self._motion.start(seconds, advance)
        elif then:
            then()

    def _halt(self) -> None:
        self._motion.cancel()
        self._gliding = False
        self._claimed = {}

    def _later(self, seconds: float, attributes: Mapping[str, Value]) -> None:
        """Take on these attributes after a while, instead of any that were still to come."""

        def shift() -> None:
            for name, value in attributes.items():
                setattr(self, name, value)
            self.changed()

        self._side_effect.start(seconds if attributes else None, shift)

    def _reported_state(self) -> dict[str, Value]:
        return self.state() | self._claimed if self.reports_state else {}

    def _lose_power(self) -> None:
        self._off_timer.cancel()
        self._side_effect.cancel()
        self._halt()


@dataclass(eq=False, repr=False, kw_only=True)
class Switchable(Actuator):
    """An actuator that is on or off."""

    on: bool = False
    power_on: Literal["on", "off", "previous"] = "off"
    """How it comes up after a power cut."""

    rest: ClassVar[Mapping[str, Any]] = {"on": False}

    @property
    def working(self) -> bool:
        return self.on and not self.broken

    def state(self) -> dict[str, Value]:
        return {"on": self.on}

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        self.on = parameters.get("on", True)

    def _lose_power(self) -> None:
        super()._lose_power()
        self._was_on = self.on
        self.on = False

    def _boot(self) -> None:
        self.on = self._was_on if self.power_on == "previous" else self.power_on == "on"
