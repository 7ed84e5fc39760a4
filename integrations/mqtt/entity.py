"""One live entity: messages in, readings out; a command in, messages out."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from engine_sdk import AVAILABLE, Clock, Device, EntityV1, EvidenceGrade, ObservationV1, Role, Value
from integrations.mqtt.availability import Availability, AvailabilityRule
from integrations.mqtt.components.base import CommandRefusedError, Component, Parameters
from integrations.mqtt.components.sensors import SLIDES
from integrations.mqtt.components.values import NOTHING
from integrations.mqtt.off_delays import OffDelays
from integrations.mqtt.payload import UTF8, Payload, Publish, UnreadableError
from integrations.mqtt.router import Router

FIRST_PRESS_SECONDS = 0.5  # the most between the messages of one press
ANSWER_SECONDS = 2  # after which a device that can be asked for its state is asked


class Producer:
    """What is particular to the software that publishes an entity: which messages are news, and how to ask it.

    This default takes every live message as news, and cannot be asked.
    """

    answers = False
    """It can be asked for its state."""

    def repeats(self, entity: "Entity", payload: Payload, readings: Mapping[str, Value]) -> Collection[str]:
        """The names of the readings that come from the publisher's cache, and not from the device just now."""
        return ()

    def commanded(
        self, entity: "Entity", messages: Sequence[Publish], outcome: Mapping[str, Value], at: float
    ) -> float:
        """Called when a command has been sent. Returns the seconds that it will take, or 0 if that is not known."""
        return 0

    def has_gaps(self, entity: "Entity") -> bool:
        """Whether the entity has reported, but left out something that it can be asked for."""
        return False

    def ask(self, entity: "Entity", at: float) -> Sequence[Publish]:
        """The messages that make the device report. They change nothing."""
        return ()


TRUSTED = Producer()


class EntityHost(Protocol):
    """What an entity needs of the registry that holds it."""

    clock: Clock
    router: Router
    off_delays: OffDelays

    def latest(self, entity_id: str, name: str) -> ObservationV1 | None: ...
    def report(self, observation: ObservationV1) -> None: ...
    def happen(self, event: ObservationV1) -> None: ...
    def rebooted(self, device: Device | None) -> None: ...
    def ask(self, entity: "Entity") -> None: ...
    def ask_soon(self, entity: "Entity") -> None: ...
    def warn(self, text: str) -> None: ...


@dataclass(slots=True)
class EntityDefinition:
    """What a config says about one entity."""

    id: str
    origin: str | None
    name: str
    component: Component
    device: Device | None = None
    rule: AvailabilityRule = field(default_factory=AvailabilityRule)
    producer: Producer = TRUSTED
    diagnostic: bool = False
    silent_after: float | None = None
    qos: int = 0
    retain: bool = False
    encoding: str = UTF8
    raw: bytes = b""
    faults: tuple[str, ...] = ()
    counts_uptime: bool = False
    forwards_to: str | None = None
    """The entity that its events also happen to."""
    role: Role = Role.MAIN
    label: str = ""


class Entity:
    """One announced entity while it exists. It turns messages into readings, and commands into messages."""

    __slots__ = (
        "_availability",
        "_pressed_early_at",
        "_registry",
        "_timer",
        "_toggled_at",
        "definition",
        "id",
        "refused",
    )

    def __init__(self, definition: EntityDefinition, availability: Availability, registry: EntityHost) -> None:
        self.id = definition.id
        self.definition = definition
        self._availability = availability
        self._registry = registry
        self._timer: asyncio.TimerHandle | None = None
        self._toggled_at: float | None = None
        self._pressed_early_at: float | None = None
        self.refused: tuple[float, str, str] | None = None
        """The instant, topic and cause of the last message that could not be read."""

    @property
    def topics(self) -> list[str]:
        return list(dict.fromkeys(source.topic for source in self.definition.component.sources))

    @property
    def secret_topics(self) -> Sequence[str]:
        return self.topics if self.definition.role is Role.SECRET else self.definition.component.private_topics

    @property
    def available(self) -> bool:
        return self._availability.value

    def description(self, target_id: str) -> EntityV1:
        definition = self.definition
        component = self.definition.component
        return EntityV1(
            self.id,
            target_id,
            component.entity_type,
            definition.name,
            component.properties,
            (component.family,) if component.family else (),
            definition.device,
            component.limits,
            definition.origin,
            definition.diagnostic,
            definition.silent_after,
            component.has_timer,
            component.attributes,
            toggles=component.toggles is not None,
            role=definition.role,
            label=definition.label,
        )

    def known(self, name: str) -> Value:
        latest = self._registry.latest(self.id, name)
        return latest.value if latest else None

    def hear(self, payload: Payload) -> None:
        """Report the readings in one message. A retained one fires no event, and replaces no newer reading."""
        definition = self.definition
        readings = self._read(payload)
        repeats = definition.producer.repeats(self, payload, readings)
        for name, value in readings.items():
            if definition.component.properties[name].event:
                if value and not (payload.retained or payload.own):
                    self._happen(value, payload.at)
            elif not (payload.retained and self._has_newer(name, payload.at)):
                self._take(name, value, payload.at, payload.cached or name in repeats)

    def availability_changed(self, at: float, retained: bool) -> None:
        self._registry.report(ObservationV1(self.id, AVAILABLE, self.available, at, replayed=retained))
        if self.available:
            self._registry.ask_soon(self)
        if self.definition.component.resets_after and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(0, self._resume_delay)  # once retained messages are in

    def forget(self, at: float, names: tuple[str, ...] = ()) -> None:
        """Make these readings unknown, or all of them."""
        self.cancel_timer()
        for name in names or self.definition.component.properties:
            if self.known(name) is not None:
                self._report(name, None, at, False)

    def cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def command(self, parameters: Parameters) -> float:
        """Send it, and return the seconds that it is known to take.

        Raises `CommandRefusedError`, or `ConnectionError` if the broker is gone.
        """
        definition = self.definition
        component = self.definition.component
        registry = self._registry
        outcome = component.outcome(parameters)
        now = registry.clock.now()
        if component.toggles in outcome and not self._must_toggle(str(component.toggles), outcome, now):
            parameters = {name: value for name, value in parameters.items() if name != component.toggles}
            if not parameters or not outcome[str(component.toggles)]:
                return 0
        messages = component.command(parameters, self.known)
        for message in [_encoded(message, definition.encoding or UTF8) for message in messages]:
            registry.router.publish(message, definition.qos, definition.retain)
        seconds = definition.producer.commanded(self, messages, outcome, now)
        reported = {source.property for source in component.sources}
        for name, value in outcome.items():
            spec = component.properties.get(name)
            if spec and not spec.event and (component.optimistic or name not in reported):
                registry.report(ObservationV1(self.id, name, value, now, EvidenceGrade.INFERRED))
        if definition.producer.answers and not reported.isdisjoint(outcome):
            self.cancel_timer()
            self._timer = asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._follow_up, tuple(outcome), now)
        return seconds

    def _must_toggle(self, name: str, outcome: Mapping[str, Value], now: float) -> bool:
        """Whether to send the message that flips the state. It may go only once for each report of the wrong state."""
        latest = self._registry.latest(self.id, name)
        if latest is None or latest.evidence() is None:
            raise CommandRefusedError("one message both switches it on and off, and its state is not known")
        if self._toggled_at is not None and (latest.observed_at <= self._toggled_at or latest.replayed):
            raise CommandRefusedError("it has not answered the last toggle, and a second might undo it")
        if latest.value == outcome[name]:
            return False
        self._toggled_at = now
        return True

    def _follow_up(self, names: tuple[str, ...], since: float) -> None:
        heard = (self._registry.latest(self.id, name) for name in names)
        if not any(
            reading and reading.observed_at >= since and reading.evidence() is not None and not reading.replayed
            for reading in heard
        ):
            self._registry.ask(self)

    def _read(self, payload: Payload) -> dict[str, Value]:
        readings: dict[str, Value] = {}
        picked = None
        said = None
        encoding = self.definition.encoding
        content = payload if encoding == UTF8 else payload.read_as(encoding)
        for source in self.definition.component.sources:
            if source.topic != payload.filter:
                continue
            try:
                if source.pick is not picked:
                    said = source.pick(content)
                    picked = source.pick
                if (said or (said == "" and source.blank_counts)) and (value := source.parse(said)) is not NOTHING:
                    readings[source.property] = value
            except UnreadableError as error:
                readings[source.property] = None
                self.refused = payload.at, payload.topic, f"{source.property}: {error}"
                self._registry.warn(f"A message on {payload.topic} cannot be read: {str(error).rstrip('.')}.")
        return readings

    def _has_newer(self, name: str, at: float) -> bool:
        latest = self._registry.latest(self.id, name)
        return latest is not None and latest.observed_at > at

    def _take(self, name: str, value: Value, at: float, replayed: bool) -> None:
        definition = self.definition
        if definition.counts_uptime and not replayed:
            before = self.known(name)
            if isinstance(value, int | float) and isinstance(before, int | float) and value < before:
                self._registry.rebooted(definition.device)
        self._report(name, value, at, replayed)
        if definition.component.resets_after:
            self.cancel_timer()
            if value is not None:
                self._registry.off_delays.note(self.id, at + definition.component.resets_after if value else at)
            if value:
                self._fall_back_at(at + definition.component.resets_after)

    def _resume_delay(self) -> None:
        """Restart the off delay after a restart or a lost connection. If its end is not known, wait a whole delay."""
        self._timer = None
        component = self.definition.component
        delays = self._registry.off_delays
        known = any(self.known(name) is not None for name in component.properties)
        if known or not self.available or not delays.was_heard(self.id):
            return
        now = self._registry.clock.now()
        latest_end = now + (component.resets_after or 0)
        ends_at = delays.end_of(self.id)
        if ends_at is not None and ends_at > now:
            self._assume(True)
        self._fall_back_at(latest_end if ends_at is None else min(ends_at, latest_end))

    def _fall_back_at(self, instant: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(instant - self._registry.clock.now(), self._fall_back)

    def _fall_back(self) -> None:
        self._timer = None
        self._assume(False)

    def _assume(self, value: bool) -> None:
        for name in self.definition.component.properties:
            self._report(name, value, self._registry.clock.now(), True)  # as a replay: the device said nothing

    def _report(self, name: str, value: Value, at: float, replayed: bool) -> None:
        grade = EvidenceGrade.UNKNOWN if value is None else EvidenceGrade.OBSERVED
        self._registry.report(ObservationV1(self.id, name, value, at, grade, replayed))

    def press_early(self, action: str, at: float) -> None:
        """Report a press whose own message may have been missed. If that message does come, it is ignored."""
        self._happen(action, at)
        self._pressed_early_at = at

    def _happen(self, action: Value, at: float) -> None:
        early_at = self._pressed_early_at
        self._pressed_early_at = None
        if early_at is not None and at - early_at < FIRST_PRESS_SECONDS:
            return
        if self.definition.forwards_to and self.definition.name.startswith(SLIDES):
            level = self._level_sent_with(action, at)
            grade = EvidenceGrade.UNKNOWN if level is None else EvidenceGrade.OBSERVED
            self._registry.report(ObservationV1(self.definition.forwards_to, "level", level, at, grade))
        for entity_id in filter(None, (self.id, self.definition.forwards_to)):
            self._registry.happen(ObservationV1(entity_id, "action", action, at))
            self._registry.happen(ObservationV1(entity_id, "pressed", True, at))

    def _level_sent_with(self, action: Value, at: float) -> float | None:
        """A slider's percentage. Zigbee2MQTT sends it, from 0 to 255, only in the state just before the action."""
        states = (self._registry.router.last(topic.removesuffix("/action")) for topic in self.topics)
        state = next(filter(None, states), None)
        if not state or state.retained or at - state.at >= FIRST_PRESS_SECONDS or state.fields.get("action") != action:
            return None
        level = state.fields.get("action_level")
        if isinstance(level, bool) or not isinstance(level, int | float) or not 0 <= level <= 255:
            return None
        return max(round(level / 2.55), 1) if level else 0


def _encoded(message: Publish, encoding: str) -> Publish:
    try:
        return (
            message if isinstance(message.payload, bytes) else Publish(message.topic, message.payload.encode(encoding))
        )
    except UnicodeError:
        raise CommandRefusedError(f"its command cannot be written in {encoding}") from None
