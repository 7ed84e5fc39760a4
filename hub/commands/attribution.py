"""Who moved it: the hub, a power-up or a person; and what that says of the latest command. Pure."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from engine_sdk import IDLE, JAMMED, Handling, PropertySpec, Value
from hub.commands.device import LATE_EFFECT_WINDOW, DeviceState
from hub.commands.machine import OPEN, CommandEvent, CommandState, Landing, On, Phase
from hub.commands.pacing import CROSSING, ECHO_WINDOW

BOOT_WINDOW = 180.0
RETURN_WINDOW = 10.0  # devices that come back this close together lost the same power
FIRST_REPORT_WINDOW = 60.0  # a relay that is back may take this long to say how it has come up
AFTERMATH = 3.0  # a device that echoes its target at once may report where it really is this much later
TIMER_SLACK = 5.0
ROUNDING = 3.5  # a level within this many tolerances of its target is as near as the device gets
OVERSHOOT = 0.15  # of a level's range


class Mover(StrEnum):
    """Who or what changed a device."""

    HUB = "hub"
    POWER_UP = "power_up"
    PERSON = "person"


class ReportedChange(NamedTuple):
    """What one report brought."""

    values: Mapping[str, Value]
    """The properties that differ from the device's known state."""
    specs: Mapping[str, PropertySpec]
    handling: Handling
    at: float
    rests: bool = False
    """The entity has come to rest with it."""
    powering_up: bool = False
    """The machine or the device has just booted, or the device is back from a dropout that cut its power."""
    activity: Value = None
    """What its motor is doing, if that is news."""


class Attribution(NamedTuple):
    mover: Mover
    event: CommandEvent | None = None
    """For the latest command."""


_OWN = Attribution(Mover.HUB)


def is_busy(activity: Value) -> bool:
    return activity not in (None, IDLE, JAMMED)


def is_near(spec: PropertySpec, value: Value, wanted: Value) -> bool:
    level = _level(value)
    target = _level(wanted)
    return value == wanted if level is None or target is None else abs(level - target) <= ROUNDING * spec.tolerance


def who_moved(device: DeviceState, change: ReportedChange) -> Attribution:
    commands = device.sent()
    if commands and (finding := _explained_by(commands, device, change)):
        return finding
    timer_ends_at = device.timer_ends_at
    if not change.values or (change.rests and timer_ends_at is not None and change.at >= timer_ends_at - TIMER_SLACK):
        return _OWN
    if change.powering_up:
        return Attribution(Mover.POWER_UP, CommandEvent(On.MOVED_BY_OTHERS, change.at))
    # A report that the device is as it was before is no move against a command that it has not begun.
    latest = commands[-1] if commands else None
    against = latest and (latest.moved_at is not None or latest.answered_at is not None) and latest.phase in OPEN
    return Attribution(Mover.PERSON, CommandEvent(On.OPPOSED if against else On.MOVED_BY_OTHERS, change.at))


def _explained_by(commands: list[CommandState], device: DeviceState, change: ReportedChange) -> Attribution | None:
    latest = commands[-1]
    in_effect = _in_effect(latest, change.at)
    if in_effect and change.activity is not None and (finding := _by_activity(commands, device, change)):
        return finding
    if not change.values:
        return None
    # A command that was never seen to be answered explains its effect however late: the hub may have been down.
    awaited = latest.answered_at is None and latest.phase is not Phase.OVERRULED
    if (in_effect or awaited) and _shows(latest, change):
        return _OWN
    if any(change.at - older.last_sign_at <= ECHO_WINDOW and _shows(older, change) for older in commands[:-1]):
        return _OWN  # a late repeat
    if _answers_at_last(device, change):
        return Attribution(Mover.HUB, CommandEvent(On.RETURNED, change.at))
    if _is_late_effect(commands, change):
        return _OWN
    if in_effect or (awaited and latest.traits.travel and latest.phase is not Phase.REVERSED):
        return _by_levels(latest, device, change, in_effect)
    return None


def _answers_at_last(device: DeviceState, change: ReportedChange) -> bool:
    """The device's first word since a command shows that command, so it has yet to obey those that followed.

    What must be stopped gets the benefit of that doubt however late it speaks.
    """
    return any(
        device.heard_at < sent.sent_at + CROSSING and _shows(sent, change)
        for sent in device.unanswered()
        if change.handling.must_be_stopped or (change.at - sent.sent_at <= LATE_EFFECT_WINDOW and not sent.traits.once)
    )


def _in_effect(command: CommandState, now: float) -> bool:
    """Whether the device may still be carrying the command out."""
    if command.phase in (Phase.OVERRULED, Phase.REVERSED):
        return False
    if command.phase in (Phase.TRAVELLING, Phase.STOPPING) or command.busy:
        return True
    # A traveller that has arrived without being seen on its way may only have echoed its target.
    seen_to_arrive = command.answered_at is not None and command.moved_at is not None
    return now - command.last_sign_at <= max(ECHO_WINDOW, 0 if seen_to_arrive else command.traits.travel)


def _shows(command: CommandState, change: ReportedChange) -> bool:
    """The change has what the command asked for. What comes along with that is a side effect."""
    wanted = _targets(command, change)
    named = [name for name in change.values if name in wanted]
    return bool(named) and all(change.specs[name].same(change.values[name], wanted[name]) for name in named)


def _targets(command: CommandState, change: ReportedChange) -> Mapping[str, Value]:
    """Return the command's parameters, with the end position that opening or closing stands for."""
    parameters = command.parameters
    handling = change.handling
    spec = change.specs.get(handling.position)
    if spec is None or handling.position in parameters or handling.travels not in parameters:
        return parameters
    return {**parameters, handling.position: spec.maximum if parameters[handling.travels] else spec.minimum}


def _direction(command: CommandState, change: ReportedChange, state: Mapping[str, Value]) -> int:
    """Which way the device has to travel from this state: 1, -1, or 0 for neither."""
    handling = change.handling
    if handling.travels in command.parameters:
        return 1 if command.parameters[handling.travels] else -1
    target = _level(command.parameters.get(handling.position))
    for position in _level(state.get(handling.position)), _level(command.before.get(handling.position)):
        if target is not None and position is not None and not change.specs[handling.position].same(position, target):
            return 1 if target > position else -1
    return 0


def _by_activity(commands: list[CommandState], device: DeviceState, change: ReportedChange) -> Attribution | None:
    latest = commands[-1]
    at = change.at
    if change.activity == JAMMED:
        return Attribution(Mover.HUB, CommandEvent(On.JAMMED, at))
    if not is_busy(change.activity):
        if not latest.busy:
            return None
        last_step = _by_levels(latest, device, change, True) if change.values else None
        landing = last_step.event.landing if last_step and last_step.event else None
        return Attribution(Mover.HUB, CommandEvent(On.STOPPED, at, landing=landing))
    heading = change.handling.headings.get(str(change.activity), 0)
    if heading * _direction(latest, change, device.state) >= 0:
        arrived = latest.phase is Phase.DONE and latest.moved_at is not None
        return None if arrived else Attribution(Mover.HUB, CommandEvent(On.PROGRESS, at, busy=True))
    earlier = (older for older in commands[:-1] if at - older.last_sign_at <= ECHO_WINDOW)
    if latest.moved_at is None and any(_direction(older, change, older.before) == heading for older in earlier):
        return _OWN  # it has yet to hear the latest command
    return Attribution(Mover.PERSON, CommandEvent(On.MOVED_BY_OTHERS if latest.phase is Phase.DONE else On.OPPOSED, at))


def _is_late_effect(commands: list[CommandState], change: ReportedChange) -> bool:
    shifted = {
        name
        for command in commands
        if change.at - command.sent_at <= LATE_EFFECT_WINDOW
        for cause, names in change.handling.late_effects.items()
        if cause in command.parameters and command.parameters[cause] != command.before.get(cause)
        for name in names
    }
    return change.values.keys() <= shifted


def _by_levels(
    command: CommandState, device: DeviceState, change: ReportedChange, in_effect: bool
) -> Attribution | None:
    """Whether the change is a step on the way, or a side effect that does not go against the command."""
    wanted = _targets(command, change)
    busy = command.busy and change.activity is None
    named = [name for name in change.values if name in wanted]
    levels = [name for name in named if _level(wanted[name]) is not None]
    if not named:
        recent = change.at - command.last_sign_at <= ECHO_WINDOW or command.phase is Phase.TRAVELLING
        if not recent or change.rests or _sets_off(command, change) or _leaves_its_fade(command, device, change):
            return None
        # A level that moves before the command is answered is a fade toward what was asked.
        awaited = command.answered_at is None and command.traits.answers and not command.traits.travel
        fades = awaited and any(_level(value) is not None for value in change.values.values())
        return Attribution(Mover.HUB, CommandEvent(On.PROGRESS, change.at, landing=Landing.SHORT)) if fades else _OWN
    landings = [_landing(command, device, change, name, wanted[name]) for name in levels]
    # While a position moves, whether the device is open follows from it.
    flags = [name for name in named if name not in levels and not (levels and name == change.handling.travels)]
    if all(landings) and all(change.values[name] == wanted[name] for name in flags):
        landing = next((landing for landing in landings if landing is not Landing.NEAR), Landing.NEAR)
        return Attribution(Mover.HUB, CommandEvent(On.PROGRESS, change.at, landing=landing, busy=busy))
    if _is_fading_out(command, change):
        return Attribution(Mover.HUB, CommandEvent(On.PROGRESS, change.at, landing=Landing.SHORT))
    if busy and not levels:
        return _OWN
    return _OWN if in_effect and _is_stale(command, change, named) else None


def _sets_off(command: CommandState, change: ReportedChange) -> bool:
    """Whether a device that was told to stop where it is has set off again."""
    moves = change.handling.position in change.values or change.handling.travels in change.values
    return moves and change.at - command.sent_at > AFTERMATH and not command.traits.answers


def _leaves_its_fade(command: CommandState, device: DeviceState, change: ReportedChange) -> bool:
    """A long fade moves a level that was not named only upward to come on, and downward to go off."""
    if not command.traits.fade or change.at - command.sent_at <= ECHO_WINDOW:
        return False
    way = next((1 if value else -1 for value in command.parameters.values() if isinstance(value, bool)), 0)
    levels = ((_level(value), _level(device.state.get(name))) for name, value in change.values.items())
    return any(now is not None and was is not None and (now - was) * way <= 0 for now, was in levels)


def _is_fading_out(command: CommandState, change: ReportedChange) -> bool:
    """A lamp that echoed `off` at once says that it is still lit, at about the level that its fade has reached."""
    fade = command.traits.fade
    elapsed = change.at - command.sent_at
    if elapsed >= fade or not all(value is False for value in command.parameters.values()):
        return False
    levels = ((_level(value), _level(command.before.get(name))) for name, value in change.values.items())
    return any(
        now is not None
        and start is not None
        and now < start
        and abs(now - start * (1 - elapsed / fade)) <= OVERSHOOT * start
        for now, start in levels
    )


def _is_stale(command: CommandState, change: ReportedChange, named: list[str]) -> bool:
    """The state from before the command, said again before the device has begun or from the start of its fade."""
    if not all(change.specs[name].same(change.values[name], command.before.get(name)) for name in named):
        return False
    if command.moved_at is not None:
        return not command.traits.travel and command.tries <= 1 and command.phase in OPEN
    window = ECHO_WINDOW if command.traits.travel else AFTERMATH
    return command.answered_at is None and change.at - command.sent_at <= window


def _landing(
    command: CommandState, device: DeviceState, change: ReportedChange, name: str, wanted: Value
) -> Landing | None:
    """Return where a level has landed, or None if the command cannot have caused that."""
    spec = change.specs[name]
    travels = bool(command.traits.travel)
    value = _level(change.values[name])
    target = _level(wanted)
    was = _level(device.state.get(name))
    start = _level(command.before.get(name))
    if value is None or target is None or was is None:
        return None
    since_answer = None if command.answered_at is None else change.at - command.answered_at
    if is_near(spec, value, target) and (since_answer is None or since_answer <= ECHO_WINDOW):
        return Landing.NEAR
    fading = command.ends_at is not None and change.at <= command.ends_at
    if not (travels or fading or since_answer is None or since_answer <= AFTERMATH):
        return None
    first_step = command.moved_at is None or (command.busy and command.landing is None)
    if first_step and not travels and value < target and _was_switched_on(command, device, change):
        return Landing.SHORT  # its fade begins from the bottom, whatever the level was
    if first_step and spec.same(was, target):  # the device only echoed its target
        if start is None:
            return Landing.SHORT
        was = start
    if min(was, target) < value < max(was, target):
        return Landing.SHORT
    start = was if start is None else start
    past = (value - target) * (target - start) > 0
    span = abs(target) if spec.maximum is None or spec.minimum is None else spec.maximum - spec.minimum
    if past:
        return Landing.PAST if abs(value - target) <= OVERSHOOT * span else None
    comes_on = first_step and not travels and any(value is True for value in change.values.values())
    return Landing.SHORT if comes_on or abs(value - target) < abs(was - target) else None


def _was_switched_on(command: CommandState, device: DeviceState, change: ReportedChange) -> bool:
    state = {**device.state, **change.values}
    return any(value is False and state.get(name) is True for name, value in command.before.items())


def _level(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None
