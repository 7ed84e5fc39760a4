"""What a press does to the devices that its remote controls, where the goal does not say. Pure."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from engine_sdk import AVAILABLE, EntityV1, Value
from engine_sdk.remote import Control, Dial, Intent
from hub.commands.machine import OPEN, Phase
from hub.goals.remotes import control_of
from hub.heart.remote_state import HeldKey, Targets
from hub.heart.situation import GoalSituation

HOLD_INTERVAL = 1 / 3
_SIGNS = {Intent.UP: 1, Intent.DOWN: -1, Intent.COOLER: 1, Intent.WARMER: -1}


class _Member(NamedTuple):
    entity: EntityV1
    control: Control
    state: Mapping[str, Value]

    @property
    def is_on(self) -> bool:
        """Return whether the entity is on. One that has never reported counts as off, so a toggle switches it on."""
        return any(self.state.get(name) not in (None, value) for name, value in self.control.off.items())

    def dial(self, intent: Intent) -> Dial | None:
        return self.control.tone if intent in (Intent.WARMER, Intent.COOLER) else self.control.level

    def level(self, dial: Dial) -> float | None:
        value = 0 if dial.starts and not self.is_on else self.state.get(dial.property)
        return value if isinstance(value, int | float) else None


class ControlledGroup:
    """The entities that a remote works as one. `expected` is what an earlier press is still bringing about."""

    def __init__(self, entity_ids: Sequence[str], situation: GoalSituation, expected: Targets) -> None:
        self._situation = situation
        snapshot = situation.snapshot
        members = []
        for entity in filter(None, map(snapshot.entities.get, entity_ids)):
            if control := control_of(entity, situation.registry):
                state = {name: snapshot.observations[entity.id, name].value for name in entity.properties}
                members.append(_Member(entity, control, {**state, **expected.get(entity.id, {})}))
        # With none in reach they are all asked, so that the goal's status says why nothing happens.
        self._members = [member for member in members if snapshot.value(member.entity.id, AVAILABLE)] or members

    @property
    def travels(self) -> bool:
        return any(member.control.travels for member in self._members)

    def switch(self, intent: Intent) -> Targets:
        """Return the targets for on or off. A device that is on already stays in its mode."""
        targets = {}
        for member in self._members:
            parameters = member.control.on if intent is Intent.ON else member.control.off
            if intent is Intent.ON and member.is_on:
                parameters = {name: member.state.get(name, value) for name, value in parameters.items()}
            if parameters:
                targets[member.entity.id] = self._all_the_way(member, intent) or parameters
        return targets

    def toggled(self, last: Intent) -> Intent:
        """Return what a toggle means now. A device that was stopped halfway goes back the way it came."""
        if any(self._is_moving(member) for member in self._members):
            return Intent.STOP
        if last is Intent.OFF and all(self._all_the_way(member, Intent.ON) for member in self._members):
            return Intent.ON
        return Intent.OFF if any(member.is_on for member in self._members) else Intent.ON

    def stop(self) -> Targets:
        return {member.entity.id: member.control.stop for member in self._members if member.control.stop}

    def either_way(self, last: Intent, *, alternates: bool) -> Intent:
        """Which way one key dims: away from an end, and else by the way that it went last."""
        dimmed = [(member, dial) for member in self._members if (dial := member.control.level) and dial.starts]
        if not dimmed:
            return Intent.NOTHING
        member, dial = max(dimmed, key=lambda pair: pair[0].level(pair[1]) or 0)
        level = member.level(dial) or 0
        (low, high) = self._range(member, dial)
        if level >= high - dial.step / 2 or level <= low + dial.step / 2:
            return Intent.DOWN if level >= high - dial.step / 2 else Intent.UP
        if last not in (Intent.UP, Intent.DOWN):
            return Intent.DOWN if level > (low + high) / 2 else Intent.UP
        return Intent.UP if (last is Intent.UP) != alternates else Intent.DOWN

    def step(self, intent: Intent, steps: float, *, by_knob: bool) -> Targets:
        turned = [turn for turn in self._turned(intent) if by_knob or not turn[0].control.travels]
        targets = {
            member.entity.id: self._set(member, dial, level + _SIGNS[intent] * self._stride(member, dial, steps))
            for member, dial, level in turned
        }
        return {**self._without_a_dial(intent), **targets}

    def slide(self, percent: float) -> Targets:
        """Return the targets for a slider's position, where 0 is off.

        Only what dims or travels follows it, since nobody wants a setpoint or a volume at its far end.
        """
        return {
            member.entity.id: self._set(member, dial, percent) if percent else member.control.off
            for member in self._members
            if (dial := member.control.level) and (dial.starts or member.control.travels)
        }

    def begin_hold(self, action: str, intent: Intent) -> tuple[HeldKey, Targets]:
        now = self._situation.snapshot.now
        starts = {member.entity.id: level for member, _, level in self._turned(intent) if not member.control.travels}
        hold, targets = self.go_on(HeldKey(action, intent, now, starts, now))
        return hold, {**self._without_a_dial(intent), **targets}

    def go_on(self, hold: HeldKey) -> tuple[HeldKey, Targets]:
        """Advance a held key, and return it with the new targets.

        The levels follow from how long the key has been down, so a slow device does not slow the hold.
        """
        now = self._situation.snapshot.now
        sign = _SIGNS[hold.intent]
        targets = {}
        goes_on = False
        for member in self._members:
            if (dial := member.dial(hold.intent)) and (start := hold.starts.get(member.entity.id)) is not None:
                far = min(dial.held_per_second * (now - hold.began_at + HOLD_INTERVAL), dial.held_at_most)
                level = start + sign * max(far, self._grain(member, dial))
                targets[member.entity.id] = self._set(member, dial, level)
                low, high = self._range(member, dial)
                goes_on |= far < dial.held_at_most and (level < high if sign > 0 else level > low)
        return hold._replace(next_at=now + HOLD_INTERVAL if goes_on else math.inf), targets

    def _turned(self, intent: Intent) -> Iterator[tuple[_Member, Dial, float]]:
        """Yield the members that up or down adjusts, with their dials and levels.

        Those are the members that are on. If none is, up starts them all.
        """
        dialled = [(member, dial) for member in self._members if (dial := member.dial(intent))]
        starts = intent is Intent.UP and not any(member.is_on for member, dial in dialled if dial.starts)
        for member, dial in dialled:
            rests = member.control.level is not None and member.control.level.starts and not member.is_on
            level = member.level(dial)
            if level is None and dial.starts:  # it is on, and has not said at what level
                level = sum(self._range(member, dial)) / 2
            if level is not None and (starts or not rests):
                yield member, dial, level

    def _without_a_dial(self, intent: Intent) -> Targets:
        """Return the targets of up or down for members with no dial.

        Up opens a blind. It switches a plug on too, unless the plug is among things that can be dimmed.
        """
        if intent not in (Intent.UP, Intent.DOWN):
            return {}
        plain = not any(member.control.level for member in self._members)
        ids = {member.entity.id for member in self._members if plain or member.control.travels}
        switched = self.switch(Intent.ON if intent is Intent.UP else Intent.OFF)
        return {id: parameters for id, parameters in switched.items() if id in ids}

    def _all_the_way(self, member: _Member, intent: Intent) -> Mapping[str, Value]:
        """Return the parameters that open a blind fully, since one that is half open already reads as open."""
        dial = member.control.level
        if not (member.control.travels and dial and member.is_on and intent is Intent.ON):
            return {}
        level = member.level(dial)
        high = self._range(member, dial)[1]
        is_there = level is None or member.entity.properties[dial.property].same(level, high)
        return {} if is_there else {dial.property: high}

    def _is_moving(self, member: _Member) -> bool:
        device = self._situation.devices.get(member.entity.id)
        if not (member.control.stop and device):
            return False
        last = next(reversed(device.sent()), None)
        now = self._situation.snapshot.now
        if last and last.parameters == member.control.stop and last.phase in OPEN:
            return False
        if device.busy_since is not None or (last and last.phase is Phase.TRAVELLING):
            return True
        if not (last and last.phase in (Phase.SETTLING, Phase.DONE) and (dial := member.control.level)):
            return False
        # It reads as open from its first inch, which settles the command long before it has arrived.
        level = member.level(dial)
        short = level is not None and level < self._range(member, dial)[1] - self._grain(member, dial)
        recent = now - last.sent_at < last.traits.travel and (device.moved_by_hand_at or 0) <= last.sent_at
        return last.parameters == member.control.on and short and recent

    def _set(self, member: _Member, dial: Dial, level: float) -> Mapping[str, Value]:
        low, high = self._range(member, dial)
        grain = member.entity.properties[dial.property].step or min(dial.step, 1)
        level = round(min(max(round(level / grain) * grain, low), high), 3)
        on = member.control.on if dial.starts else {}
        return {**on, dial.property: int(level) if level == int(level) else level}

    def _stride(self, member: _Member, dial: Dial, steps: float) -> float:
        return max(dial.step * steps, self._grain(member, dial))

    def _grain(self, member: _Member, dial: Dial) -> float:
        """The least change that the device shows."""
        spec = member.entity.properties[dial.property]
        return max(spec.step or 0, 2 * spec.tolerance)

    def _range(self, member: _Member, dial: Dial) -> tuple[float, float]:
        """Return the dial's range. Its low end is above off, so that turning down never switches a device off."""
        entity = member.entity
        name = dial.property
        capability = self._situation.registry.setter(entity, name)
        spec = entity.properties[name]
        family = capability.spec.limits.get(name, {}) if capability else {}
        own = entity.limits.get(name, (None, None))
        lows = spec.minimum, family.get("min"), own[0], max(spec.step or 0, 1) if dial.starts else None
        highs = spec.maximum, family.get("max"), own[1]
        return (
            max((limit for limit in lows if limit is not None), default=-math.inf),
            min((limit for limit in highs if limit is not None), default=math.inf),
        )
