"""Who moved it: the hub, a power-up or a person."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from engine_sdk import PropertySpec, Value, ValueKind
from hub.heart.tracks import ECHO_WINDOW, Sent, Track

BOOT_WINDOW = 180.0
RETURN_WINDOW = 10.0  # devices that come back this close together lost the same power
AFTERMATH = 2.5  # a command's side effects may trail its answer by this much
TIMER_SLACK = 5.0


class Mover(StrEnum):
    HUB = "hub"
    POWER_UP = "power_up"
    PERSON = "person"


class Change(NamedTuple):
    values: Mapping[str, Value]
    """The properties that differ from the track's state."""
    specs: Mapping[str, PropertySpec]
    at: float
    rests: bool
    """The entity has come to rest with it."""
    powering_up: bool
    """The machine or the device has just booted, or it came back together with others."""
    last_own: tuple[float, Mapping[str, float]] | None
    """When it last changed at the hub's word, and by how much each of its levels did."""


def who_moved(track: Track, change: Change) -> Mover:
    # A command that was never seen to be answered explains its effect however late: the hub may have been down.
    commands = track.recent(change.at) or track.unanswered()
    if any(_echoes(sent, commands, track, change) for sent in commands):
        return Mover.HUB
    if change.rests and track.timer_ends_at is not None and change.at >= track.timer_ends_at - TIMER_SLACK:
        return Mover.HUB
    if _follows_on(track, change):
        return Mover.HUB
    return Mover.POWER_UP if change.powering_up else Mover.PERSON


def levels_moved(track: Track, values: Mapping[str, Value]) -> dict[str, float]:
    pairs = ((name, _level(value), _level(track.state.get(name))) for name, value in values.items())
    return {name: new - old for name, new, old in pairs if new is not None and old is not None}


def _echoes(sent: Sent, commands: list[Sent], track: Track, change: Change) -> bool:
    """Everything in the change that the command speaks of fits it. What comes along is a side effect."""
    named = [name for name in change.values if name in sent.parameters]
    # A person who undoes a repair goes back to where they were: that must not pass for an echo.
    repeated = sum(each.parameters == sent.parameters for each in commands) > 1

    def fits(name: str) -> bool:
        spec, value = change.specs[name], change.values[name]
        if spec.same(value, sent.parameters[name]):
            return True
        level, target, was = _level(value), _level(sent.parameters[name]), _level(track.state.get(name))
        if level is None or target is None or was is None:
            return False
        restarts = len(named) > 1  # switched on, a fade begins from the bottom whatever the level was
        fading = not sent.answered and (restarts or min(was, target) <= level <= max(was, target))
        return fading or (not repeated and spec.same(value, sent.before.get(name)))

    return bool(named) and all(map(fits, named))


def _follows_on(track: Track, change: Change) -> bool:
    """Levels that the command did not name, on the move because of it: something that opens also travels."""
    if not track.sent or any(change.specs[name].kind is not ValueKind.NUMBER for name in change.values):
        return False
    last = track.sent[-1]
    if not last.parameters.keys().isdisjoint(change.values):
        return False
    if not last.answered and change.at - last.at <= ECHO_WINDOW:
        return True
    if change.last_own is None:
        return False
    at, before = change.last_own
    onward = all(before.get(name, 0) * step > 0 for name, step in levels_moved(track, change.values).items())
    return change.at - at <= (ECHO_WINDOW if onward else AFTERMATH)


def _level(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None
