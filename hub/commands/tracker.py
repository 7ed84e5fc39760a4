"""Follows the entities that the hub may move: their answers, their runs, and who else moves them."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping

from engine_sdk import ACTIVITY, AVAILABLE, IDLE, JAMMED, EntityV1, EvidenceGrade, Handling, ObservationV1, Value
from hub.commands import pacing
from hub.commands.attribution import (
    BOOT_WINDOW,
    FIRST_REPORT_WINDOW,
    RETURN_WINDOW,
    Attribution,
    Mover,
    ReportedChange,
    is_busy,
    who_moved,
)
from hub.commands.device import DeviceState
from hub.commands.machine import CommandEvent, CommandState, On, Phase
from hub.commands.stored import DEVICE, DeviceRecord
from hub.plugins.registry import Capability
from hub.runtime import Runtime
from hub.world.layout import device_id
from hub.world.world import Delta

OnMove = Callable[[str, Mover, Mapping[str, Value], Mapping[str, Value]], None]
"""Takes an entity's id, who moved it, the new values, and those that they replaced."""


class DeviceTracker:
    """Turns the devices' reports into their `DeviceState`, and into events for the commands that they were sent."""

    def __init__(
        self,
        devices: dict[str, DeviceState],
        runtime: Runtime,
        on_event: Callable[[str, CommandState, CommandEvent], None],
        on_move: OnMove,
        on_duty: Callable[[str], None],
    ) -> None:
        """`on_duty` hears of each entity that has started or stopped."""
        self.devices = devices
        self._runtime = runtime
        self._world = runtime.world
        self._on_event = on_event
        self._on_move = on_move
        self._on_duty = on_duty
        self.families_of_interest: frozenset[str] = frozenset()
        """Entities of these are followed even if no goal may move them."""
        self._away: set[str] = set()
        self._returns: deque[tuple[float, str, str | None]] = deque()
        self._returned_at: dict[str, float] = {}
        self._powering_up: dict[str, float] = {}
        self._cut_until = 0.0
        """Until then, whatever returns is taken to have shared a power cut that spans several areas."""
        self._blamed: dict[str, tuple[float, Mapping[str, Value]]] = {}
        """The last change that was put down to a person, in case it turns out to have been a power-up."""
        self._unsure = set(devices) if runtime.clock.rebooted_blind else set()
        """After a reboot of unknown length, the entities whose run times have yet to be put on the safe side."""

    def follow(self, entity_id: str) -> DeviceState:
        if entity_id not in self.devices:
            self.devices[entity_id] = DeviceState()
            self._update(entity_id, self._runtime.clock.now())
        return self.devices[entity_id]

    def forget(self, entity_ids: Iterable[str]) -> None:
        for id in entity_ids:
            self._away.discard(id)
            self._blamed.pop(id, None)
            self._powering_up.pop(id, None)
            self._returned_at.pop(id, None)
            device = self.devices.get(id)
            if device and not (device.commands or device.run):  # a command may still be on its way
                del self.devices[id]
                self._runtime.store.put(DEVICE, id, None)

    def save(self, entity_id: str, *, routine: bool = False) -> None:
        """What is `routine` a later hub can work out from the journal and the device."""
        store = self._runtime.store
        (store.note if routine else store.put)(DEVICE, entity_id, DeviceRecord(self.devices[entity_id]))

    def handling(self, entity: EntityV1) -> Handling:
        device = self.devices.get(entity.id)
        handling = (device and device.handling) or self._runtime.registry.vocabulary.handling(entity)
        if device:
            device.handling = handling
        return handling

    def notice(self, delta: Delta, now: float) -> None:
        layout = self._world.layout
        for entity_id in delta.rearranged:
            if device := self.devices.get(entity_id):
                device.handling = None
        for observation in delta.changed:
            if observation.property == AVAILABLE:
                self._availability(observation.entity_id, observation.value is not False, now)
        for entity_id in delta.restarted:
            self._power_up(entity_id, now)
        for entity_id in delta.reported:
            if entity_id in self.devices:
                self._update(entity_id, now)
            elif (entity := layout.entities.get(entity_id)) and entity.families and self._matters(entity):
                self.follow(entity_id)

    def _matters(self, entity: EntityV1) -> bool:
        limited = self._world.layout.settings(entity).limits_runs
        return limited or not self.families_of_interest.isdisjoint(entity.families)

    def _availability(self, entity_id: str, available: bool, now: float) -> None:
        """Note that an entity has left or returned. Returns in several areas at once are taken for a power cut."""
        if not available:
            self._away.add(entity_id)
            return
        if entity_id not in self._away:
            return
        self._away.remove(entity_id)
        layout = self._world.layout
        returns = self._returns
        entity = layout.entities[entity_id]
        if device := self.devices.get(entity_id):
            if device.commands:
                self._on_event(entity_id, device.commands[-1], CommandEvent(On.RETURNED, now))
            if not self.handling(entity).wall_switched:
                self._powering_up[entity_id] = now + RETURN_WINDOW
            if self.handling(entity).must_be_stopped and now >= self._runtime.settled_at:
                self._returned_at[entity_id] = now
        area = layout.devices[device_id(entity)].area
        while returns and returns[0][0] < now - RETURN_WINDOW:
            returns.popleft()
        known_cut = bool(returns) and self._cut_until > now
        returns.append((now, entity_id, area))
        if known_cut:
            self._power_up(entity_id, now)
            self._cut_until = now + RETURN_WINDOW
        elif returns[0][2] != area:
            self._cut_until = now + RETURN_WINDOW
            for _, returned_id, _ in returns:
                self._power_up(returned_id, now)

    def _power_up(self, entity_id: str, now: float) -> None:
        self._powering_up[entity_id] = now + RETURN_WINDOW
        at, values = self._blamed.pop(entity_id, (0, {}))
        if values and now - at <= RETURN_WINDOW:
            self._on_move(entity_id, Mover.POWER_UP, values, {})

    def _update(self, entity_id: str, now: float) -> None:
        """Take in an entity's report: who moved it, whether it answers a command, and whether it now runs."""
        world = self._world
        device = self.devices[entity_id]
        entity = world.layout.entities.get(entity_id)
        if entity is None:
            return
        capabilities = self._runtime.registry.capabilities(entity)
        specs = entity.properties
        readings, state, live = self._read_state(entity, capabilities, now)
        new = {}
        moved = {}
        was = {}
        for name, value in state.items():
            if not specs[name].same(value, device.state.get(name)):
                new[name] = value
                if name in device.state and not specs[name].drifts:
                    moved[name] = value
                    was[name] = device.state[name]
        activity = self._activity_news(entity, device, now) if ACTIVITY in specs else None
        finding = None
        if moved or activity is not None:
            rests = any(capability.rests(state) and not capability.rests(device.state) for capability in capabilities)
            powering_up = self._is_powering_up(entity_id, device, now)
            finding = who_moved(
                device, ReportedChange(moved, specs, self.handling(entity), now, rests, powering_up, activity)
            )
        mover = finding.mover if finding else None
        device.state |= new
        device.heard_at = max([device.heard_at, *live.values()])
        answered = self._advance_command(entity, device, finding, state, live, now)
        self._count_run(entity, device, capabilities, readings, mover, now)
        if new or answered:
            self.save(entity_id, routine=mover in (None, Mover.HUB))
        if mover and mover is not Mover.HUB:
            values: Mapping[str, Value] = {**moved} or {ACTIVITY: activity}
            if mover is Mover.PERSON:
                self._blamed[entity_id] = now, values
            self._on_move(entity_id, mover, values, was)

    def _is_powering_up(self, entity_id: str, device: DeviceState, now: float) -> bool:
        returned_at = self._returned_at.get(entity_id)
        if returned_at is not None and device.heard_at < returned_at and now <= returned_at + FIRST_REPORT_WINDOW:
            return True
        return self._runtime.clock.machine.uptime() < BOOT_WINDOW or self._powering_up.get(entity_id, 0) >= now

    def _read_state(
        self, entity: EntityV1, capabilities: list[Capability], now: float
    ) -> tuple[dict[str, ObservationV1], dict[str, Value], dict[str, float]]:
        """The readings that a command can change, the values of those that are known, and when each was said live."""
        readings = {}
        live = {}
        state: dict[str, Value] = {}
        for capability in capabilities:
            for name in capability.spec.effect_measurements:
                if (spec := entity.properties.get(name)) is None or spec.event:
                    continue
                seen = readings[name] = self._world.read((entity.id, name), now)
                if (value := seen.evidence()) is not None:
                    state[name] = value
                    if not seen.replayed:
                        live[name] = seen.observed_at
        return readings, state, live

    def _activity_news(self, entity: EntityV1, device: DeviceState, now: float) -> Value:
        """What its motor is doing, if that has changed or if it has jammed anew."""
        seen = self._world.read((entity.id, ACTIVITY), now)
        activity = seen.evidence()
        before = device.activity
        if activity != before:
            device.activity = activity
            device.busy_since = now if is_busy(activity) else None
            return activity
        latest = device.commands[-1] if device.commands else None
        again = activity == JAMMED and latest and not seen.replayed and seen.observed_at > latest.sent_at
        return activity if again else None

    def _advance_command(
        self,
        entity: EntityV1,
        device: DeviceState,
        finding: Attribution | None,
        state: Mapping[str, Value],
        live: Mapping[str, float],
        now: float,
    ) -> bool:
        """Give the latest command its events. True if this is the first report to show all that it asked."""
        if not (commands := device.sent()):
            return False
        if finding and finding.event:
            device.reports_travel |= finding.event.kind is On.PROGRESS and commands[-1].phase is Phase.SENT
            self._on_event(entity.id, commands[-1], finding.event)
            commands = device.sent()
        latest = commands[-1]
        specs = entity.properties
        if latest.answered_at is not None or latest.phase is Phase.RECORDING or device.activity not in (None, IDLE):
            return False
        said_since = False
        for name, asked in latest.parameters.items():
            if name in specs:
                if not specs[name].same(state.get(name), asked):
                    return False
                said_since |= live.get(name, -1) >= latest.sent_at
        if not said_since:
            return False
        if latest.tries == 1 and latest.moved_at is None:  # after a retry, nothing says which try this answers
            took = min(now - latest.sent_at, pacing.LONGEST_WAIT)
            device.answer_time = pacing.usual_answer_time(device.answer_time, took)
        self._on_event(entity.id, latest, CommandEvent(On.ANSWERED, now))
        return True

    def _count_run(
        self,
        entity: EntityV1,
        device: DeviceState,
        capabilities: list[Capability],
        readings: Mapping[str, ObservationV1],
        mover: Mover | None,
        now: float,
    ) -> None:
        capability = next((capability for capability in capabilities if capability.rest), None)
        if capability is None:
            return
        # A device that reports nothing is taken to do as it was told: a limit must bind it all the same.
        seen = [readings.get(name) for name in capability.rest]
        believed = {reading.property: reading.value for reading in seen if reading and reading.value is not None}
        if len(believed) < len(seen):
            return
        limits = self._world.layout.settings(entity)
        running = not capability.rests(believed)
        duty = device.duty
        if entity.id in self._unsure:
            self._unsure.remove(entity.id)
            duty.after_blind_reboot(now, limits)
            self._on_duty(entity.id)
        if running == duty.running and not self._disproves_start(device, capability, seen):
            return
        by_hub = mover is Mover.HUB or any(reading and reading.grade is EvidenceGrade.INFERRED for reading in seen)
        ours = device.recent(now) or device.sent()[-1:] if by_hub else []
        rested_at = duty.seen_resting_at or 0
        starts = [sent.sent_at for sent in ours if sent.sent_at >= rested_at and capability.runs(sent.parameters)]
        commanded_at = min(starts) if starts else None
        if commanded_at is None and mover is not Mover.PERSON:  # after a restore, nothing says who started it
            commanded_at = duty.unanswered_start_at
        had_run = device.run is not None
        if not running:
            device.timer_ends_at = None
            device.note_rest(now)
        if running or duty.running:
            duty.saw(running, now, commanded_at, limits)
        else:
            duty.running = False
            duty.unanswered_start_at = None
        if limits.limits_runs or had_run:
            self.save(entity.id)
            self._runtime.store.commit()
            self._on_duty(entity.id)

    def _disproves_start(self, device: DeviceState, capability: Capability, seen: list[ObservationV1 | None]) -> bool:
        """Whether a device that never answered its start has now said that it rests."""
        if device.duty.unanswered_start_at is None or not device.commands:
            return False
        latest = device.commands[-1]
        since = latest.sent_at + (pacing.CROSSING if capability.runs(latest.parameters) else 0)
        return all(reading and not reading.replayed and reading.observed_at >= since for reading in seen)
