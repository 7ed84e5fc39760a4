"""One controller, as the mirror shows it: the board itself, and a device for each of its channels."""

import asyncio
import secrets
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from engine_sdk import (
    AVAILABLE,
    ContractError,
    Device,
    EntityV1,
    Mirror,
    ObservationV1,
    PluginContext,
    ReadingKey,
    StreamCursor,
    StreamSpan,
    Value,
)
from engine_sdk.properties import BOOLEAN, TEXT
from firmware_bridge.link import ControllerLink
from firmware_bridge.messages import UNKNOWN, Channel, Job, JobStatus, Kind, Request, State, Stop, Welcome
from integrations.controller import words
from integrations.controller.channels import TARGET, JobTerms, entity_of, measured, readings_of, request_for
from integrations.controller.settings import BoardSettings

_NOBODYS_CHOICE = (JobStatus.IDLE, JobStatus.LAPSED, JobStatus.OVERRAN, JobStatus.FAILED)


class Board:
    """Listens to one controller's link and keeps its entities in the mirror. It also turns commands into jobs."""

    def __init__(
        self, settings: BoardSettings, mirror: Mirror, context: PluginContext, changed: Callable[[], None]
    ) -> None:
        """`changed` is called whenever `problem` changes."""
        self.settings = settings
        self.name = settings.name
        self.id = f"{TARGET}:{settings.name}"
        self.link = ControllerLink(self, settings.lease_ms)
        self.problem: str | None = None
        self.welcome: Welcome | None = None
        self.channels: dict[str, Channel] = {}
        """By entity id, in the controller's order."""
        self.states: dict[int, State] = {}
        """Those heard since it booted."""
        self._mirror = mirror
        self._clock = context.clock
        self._note = context.note
        self._changed = changed
        self._timezone = context.place.timezone
        self._booted_at = 0.0
        self._heard_at: dict[int, float] = {}
        self._levels: dict[int, int] = {}
        self._put_board(None)

    def met(self, welcome: Welcome, channels: tuple[Channel, ...]) -> None:
        if self.welcome is None or self.welcome.boot != welcome.boot:
            self.states.clear()
            self._levels.clear()
            if self.welcome:
                self._note(f"{self.name} has booted again, {words.BOOTS[welcome.cause]}")
        self.welcome, self._booted_at = welcome, self._clock.now() - welcome.uptime_s
        entities = [entity_of(self.name, welcome.firmware, self.settings.address, channel) for channel in channels]
        for gone in self.channels.keys() - {entity.id for entity in entities}:
            self._mirror.remove(gone)
        self.channels = {entity.id: channel for entity, channel in zip(entities, channels, strict=True)}
        self._put_board(welcome.firmware)
        for entity in entities:
            self._mirror.put(entity)
            self._report(entity.id, {AVAILABLE: False})  # until its state has come
        self._report(self.id, {"connected": True, "boot_cause": welcome.cause.name.lower()})
        self._set_problem(None)

    def heard(self, state: State) -> None:
        id, channel = list(self.channels.items())[state.channel]
        before = self.states.get(state.channel)
        self.states[state.channel] = state
        self._heard_at[state.channel] = self._clock.now()
        if channel.kind is Kind.DIMMER and state.target:
            self._levels[state.channel] = state.target
        if state.status in _NOBODYS_CHOICE and (not before or (before.job, before.status) != (state.job, state.status)):
            self._mirror.restart(id)  # or the hub would take it for a person's doing, and yield
            if why := words.ending(state):
                self._note(f"{self.name} put {channel.name} in its safe state: {why}")
        broken = channel.kind is Kind.COUNTER and bool(state.fault)
        self._report(id, readings_of(channel, state) | {AVAILABLE: not broken})

    def lost(self, why: str) -> None:
        if self.problem is None:
            for id in self.channels:
                self._report(id, {AVAILABLE: False})
            self._report(self.id, {"connected": False})
        self._set_problem(why)

    def request(self, entity_id: str, parameters: Mapping[str, Any]) -> Job | Stop:
        channel = self.channels[entity_id]
        if not self.link.up or channel.channel not in self.states:
            raise ContractError(f"the controller {self.name} is not connected")
        level = self._levels.get(channel.channel)
        terms = JobTerms(secrets.randbits(32) | 1, self.link.lease_for(channel), self.settings.fade_ms, level)
        return request_for(channel, self.states[channel.channel], parameters, terms)

    def spans(self, after: Mapping[ReadingKey, StreamCursor]) -> Iterator[StreamSpan]:
        """A counter says how many pulses it has had since it booted, so it can always repeat what the hub missed."""
        for id, channel in self.channels.items():
            if channel.kind is Kind.COUNTER and self.welcome and (state := self.states.get(channel.channel)):
                key = (id, measured(channel))
                epoch = f"{self.welcome.boot:08x}"
                cursor = after.get(key)
                start = cursor.position if cursor and cursor.epoch == epoch else 0
                new = (state.value - start) % 2**32  # the count wraps, and the position does not
                new = 0 if start and new >= 2**31 else new
                yield StreamSpan(key, epoch, start, start + new, new / channel.divisor, self._heard_at[state.channel])

    def describe(self) -> dict[str, Any]:
        link = self.link
        welcome = self.welcome
        return {
            "name": self.name,
            "address": self.settings.address,
            "state": "connected" if link.up else "unreachable" if self.problem else "connecting",
            "problem": self.problem,
            "firmware": welcome and welcome.firmware,
            "booted": welcome and words.BOOTS[welcome.cause],
            "uptime": round(self._clock.now() - self._booted_at) if link.up else None,
            "round_trip_ms": None if link.round_trip is None else round(link.round_trip * 1000, 1),
            "frames": link.counts.frames,
            "noise": link.counts.noise,
            "resent": link.counts.resent,
            "channels": [self.describe_channel(id) for id in self.channels],
        }

    def describe_channel(self, entity_id: str) -> dict[str, Any]:
        channel = self.channels[entity_id]
        state = self.states.get(channel.channel) if self.link.up else None
        described = {
            "entity": entity_id,
            "name": channel.name,
            "kind": channel.kind.name.lower(),
            "state": state and words.doing(channel, state),
        }
        if not channel.max_lease_ms:
            return described | dict.fromkeys(("range", "safe", "lease", "max_run"))
        at_rest = "still" if channel.kind is Kind.ARM else "off"
        return described | {
            "range": words.span(channel),
            "safe": at_rest if channel.safe == UNKNOWN else words.amount(channel, channel.safe),
            "lease": self.link.lease_for(channel) / 1000,
            "max_run": channel.max_run_ms / 1000 or None,
        }

    def traffic(self, after: int) -> list[dict[str, Any]]:
        if self.link.traffic and after > self.link.traffic[-1].number:  # it was asked of an earlier link
            after = 0
        offset = self._clock.now() - asyncio.get_running_loop().time()
        return [
            {
                "number": number,
                "at": at + offset,
                "sent": isinstance(what, Request),
                "text": words.message(what, self.link.channels),
            }
            for number, at, what in self.link.traffic
            if number > after
        ]

    def messages(self, after: int) -> list[dict[str, Any]]:
        """The traffic, with the time in the home's zone."""
        offset = self._clock.wall() - self._clock.now()
        zone = ZoneInfo(self._timezone)
        return [
            message | {"at": datetime.fromtimestamp(message["at"] + offset, zone).isoformat(timespec="milliseconds")}
            for message in self.traffic(after)
        ]

    def _put_board(self, firmware: str | None) -> None:
        entity = EntityV1(
            id=self.id,
            target_id=TARGET,
            entity_type="controller",
            name="",
            properties={"connected": BOOLEAN, "boot_cause": TEXT},
            device=Device(self.id, f"{self.name} controller", model=firmware),
            origin=self.settings.address,
            diagnostic=True,
            silent_after=0,
        )
        self._mirror.put(entity)

    def _report(self, entity_id: str, values: Mapping[str, Value]) -> None:
        now = self._clock.now()
        for name, value in values.items():
            self._mirror.report(ObservationV1(entity_id, name, value, now))

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._changed()
