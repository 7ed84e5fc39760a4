"""One Home Assistant: its registries and states once, then each change."""

import asyncio
import contextlib
import json
import math
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import Announcement, EntityV1, EvidenceGrade, ObservationV1, Role, colour
from engine_sdk.roles import holds_a_secret, quotes_a_secret
from engine_sdk.units import CELSIUS, unit_for
from integrations.homeassistant.domains import ParsedState, domain_of, parse_state
from integrations.homeassistant.media import PlayerState, choose_voice, media_calls
from integrations.homeassistant.registry import TARGET, Registries
from integrations.homeassistant.services import Caller
from integrations.wire import websocket
from integrations.wire.errors import SHAPE_ERRORS, LimitExceeded, LinkError, RequestRefused, SecretRefused, text_of
from integrations.wire.http import ANSWER_SECONDS
from integrations.wire.link import Introduction, LanLink, LinkContext, SecretKind

MAX_MESSAGE = 32 * 2**20  # 10,000 entities take about 8 MiB
MAX_ENTITIES = 20_000
LIST_SECONDS = 30.0
CALL_SECONDS = 20.0
POLL = 300.0  # a reading that repeats makes no event, and only this shows that its device is alive
GATHER_FOR = 1.0  # registry changes come in bursts
_EVENTS = (
    "state_changed",
    "core_config_updated",
    *(f"{registry}_registry_updated" for registry in ("area", "device", "entity")),
)
_LEFT_OUT = frozenset({"automation", "conversation", "stt", "tts", "update", "zone"})
_SEQUENCES = ("scene", "script")
_WAYS_IN = ("lock", "alarm_control_panel")
_NEVER_STILL = frozenset({"temperature", "humidity"})


@dataclass(slots=True)
class _KnownEntity:
    """What is kept of an entity's last state, to tell news from a repeat and to command it."""

    id: str
    state: str
    reported: str
    """When its integration last wrote it, as Home Assistant dates that."""
    calls: Caller
    colour_asked: str | None = None
    features: int = 0


class HomeAssistantLink(LanLink):
    """Mirrors one Home Assistant's entities over its WebSocket, and commands them by service calls."""

    product = "Home Assistant"
    default_port = 8123
    secret_kind = SecretKind("token_file", "token", "Make a long-lived one in its profile page, under Security.")
    _socket: websocket.Socket

    def __init__(self, name: str, keys: tuple[str, ...], settings: Mapping[str, Any], shared: LinkContext) -> None:
        super().__init__(name, keys, settings, shared)
        self._registry = Registries()
        self._degrees = CELSIUS
        self._known: dict[str, _KnownEntity] = {}
        """By Home Assistant's entity id."""
        self._voices: list[str] = []
        self._rearranged = asyncio.Event()
        self._polled_at = -math.inf

    @staticmethod
    def announced_identity(announcement: Announcement) -> str | None:
        return announcement.properties.get("uuid")

    @classmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        """Check that Home Assistant answers. It tells its identity only by mDNS."""
        async with _greeted(session, address):
            return Introduction(None, "Home Assistant", needs_secret=True)

    @classmethod
    async def try_secret(cls, session: aiohttp.ClientSession, address: URL, secret: str) -> None:
        async with _greeted(session, address) as socket:
            await _log_in(socket, secret)

    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        async with _greeted(self.session, address) as self._socket:
            await _log_in(self._socket, self.secret or "")
            await websocket.together(self._socket.listen(self._notified), self._keep_reading())

    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> None:
        entity_id = entity.origin or ""
        known = self._known[entity_id]
        target = {"entity_id": entity_id}
        known.colour_asked = parameters.get("color", known.colour_asked)
        domain = domain_of(entity_id)
        calls = known.calls(parameters)
        if "say" in parameters:
            domain = "tts"
            target = {"entity_id": choose_voice(self._voices, self.settings.get("voice"))}
            calls = iter([("speak", {"media_player_entity_id": entity_id, "message": parameters["say"]})])
        elif domain == "media_player":
            calls = media_calls(parameters, PlayerState(known.state, known.features))
        elif domain in _SEQUENCES:
            calls = iter([("turn_on", {})])
        for service, data in calls:
            call = {"domain": domain, "service": service, "service_data": data, "target": target}
            await self._ask("call_service", CALL_SECONDS, **call)

    def details(self, entity_id: str) -> Mapping[str, Any]:
        known = self._known[self.mirror.entities[entity_id].origin or ""]
        return {"state": known.state, "last_reported": known.reported}

    async def _ask(self, kind: str, seconds: float = LIST_SECONDS, **fields: Any) -> Any:
        reply = await self._socket.call({"type": kind, **fields}, seconds)
        if not reply["success"]:
            raise RequestRefused(f"refuses {fields.get('service', kind)}: {text_of(reply['error'].get('message'))}")
        return reply.get("result")

    async def _keep_reading(self) -> None:
        for event in _EVENTS:
            await self._ask("subscribe_events", event_type=event)
        self._rearranged.set()
        while True:
            if self._rearranged.is_set():
                self._rearranged.clear()
                self._degrees = unit_for((await self._ask("get_config"))["unit_system"]["temperature"], "temperature")
                kinds = ("area", "device", "entity")
                self._registry = Registries(*[await self._ask(f"config/{kind}_registry/list") for kind in kinds])
            self._take_all(await self._ask("get_states"))
            if self.connected_at is None:
                self.mark_connected()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._rearranged.wait(), POLL)
                await asyncio.sleep(GATHER_FOR)

    def _take_all(self, states: list[Mapping[str, Any]]) -> None:
        if len(states) > MAX_ENTITIES:
            raise LimitExceeded(f"has more than {MAX_ENTITIES} entities")
        # Scenes and scripts come last, so that a device of the same name keeps it.
        for state in sorted(states, key=lambda state: domain_of(text_of(state.get("entity_id"))) in _SEQUENCES):
            self._take(state, pushed=False)
        present = {state.get("entity_id") for state in states}
        self._voices = [id for id in present if isinstance(id, str) and domain_of(id) == "tts"]
        self._known = {entity_id: known for entity_id, known in self._known.items() if entity_id in present}
        self.remove(self.entity_ids - {known.id for known in self._known.values()})
        self._polled_at = self.context.clock.now()

    def _notified(self, message: Mapping[str, Any]) -> None:
        event = message.get("event") or {}
        if event.get("event_type") != "state_changed":
            if event:
                self._rearranged.set()
        elif self.connected_at is None:
            return  # the first list of states is still to come, and will include this change
        elif state := event["data"].get("new_state"):
            self._take(state, pushed=True, returning=not _was_there(event["data"].get("old_state")))
        elif known := self._known.get(event["data"]["entity_id"]):
            self.set_available(known.id, False)  # an integration that reloads takes its entities away for a moment
            self._rearranged.set()

    def _take(self, state: Mapping[str, Any], *, pushed: bool, returning: bool = False) -> None:
        entity_id = text_of(state.get("entity_id"), 255)
        before = self._known.get(entity_id)
        if not entity_id or domain_of(entity_id) in _LEFT_OUT or (not before and len(self._known) >= MAX_ENTITIES):
            return
        try:
            parsed = parse_state(state, self._degrees)
            entity = self._entity(entity_id, state, parsed)
        except SHAPE_ERRORS:
            if before:
                self.set_available(before.id, False)
            return
        reported = text_of(state.get("last_reported") or state.get("last_updated"))
        hidden = entity.role is Role.SECRET or quotes_a_secret(str(state["state"]))
        shown = "(hidden)" if hidden else text_of(state["state"])
        attributes = state.get("attributes") or {}
        if domain_of(entity_id) == "script" and shown != "unavailable":  # its state is only whether it runs
            shown = text_of(attributes.get("last_triggered")) or "unknown"
        features = bits if isinstance(bits := attributes.get("supported_features"), int) else 0
        known = self._known[entity_id] = _KnownEntity(
            entity.id, shown, reported, parsed.caller(), before.colour_asked if before else None, features
        )
        available = state["state"] != "unavailable"
        described = self.mirror.entities.get(entity.id)
        # An unavailable entity has lost most of its attributes, so keep its earlier description.
        self.put(entity if available or not described or described.origin != entity_id else described)
        renewed = described is None or described.properties != entity.properties
        if available and (pushed or renewed or not before or (before.reported, before.state) != (reported, shown)):
            self._report(known, parsed, state, pushed, replayed=returning or not (pushed or self._is_repeat(before)))
        self.set_available(entity.id, available)
        if pushed and before and not returning and "pressed" in parsed.properties and _is_press(before.state, shown):
            self._pressed(entity, state)

    def _is_repeat(self, before: _KnownEntity | None) -> bool:
        """While connected, a later date in the list means that the integration wrote the same state again."""
        return before is not None and self.connected_at is not None

    def _report(
        self, known: _KnownEntity, parsed: ParsedState, state: Mapping[str, Any], pushed: bool, replayed: bool
    ) -> None:
        at = self.context.clock.now() if pushed else self._instant_of(known.reported, replayed)
        assumed = (state.get("attributes") or {}).get("assumed_state") is True
        grade = EvidenceGrade.INFERRED if assumed else EvidenceGrade.OBSERVED
        for name, value in parsed.values.items():
            asked = known.colour_asked if name == "color" else None
            alike = asked and isinstance(value, str) and colour.resembles(value, asked, "xy")
            self.mirror.report(ObservationV1(known.id, name, asked if alike else value, at, grade, replayed))

    def _instant_of(self, reported: str, replayed: bool) -> float:
        clock = self.context.clock
        earliest = -math.inf if replayed else self._polled_at
        with contextlib.suppress(ValueError, OverflowError):
            if clock.trusted():
                return max(earliest, clock.now() - max(clock.wall() - datetime.fromisoformat(reported).timestamp(), 0))
        return clock.now() if replayed else earliest

    def _pressed(self, entity: EntityV1, state: Mapping[str, Any]) -> None:
        now = self.context.clock.now()
        self.mirror.happen(ObservationV1(entity.id, "pressed", True, now))
        if "action" in entity.properties:
            self.mirror.happen(ObservationV1(entity.id, "action", text_of(state["attributes"].get("event_type")), now))

    def _entity(self, entity_id: str, state: Mapping[str, Any], parsed: ParsedState) -> EntityV1:
        attributes = state.get("attributes") or {}
        is_sequence = domain_of(entity_id) in _SEQUENCES
        entry = self._registry.entry(entity_id, attributes.get("friendly_name"), alone=is_sequence)
        # A group would let a write reach members that the allow list does not name, and count their readings twice.
        is_group = isinstance(attributes.get("entity_id") or attributes.get("group_entities"), list)
        if is_group and is_sequence:  # a scene lists what it sets, and is allowed by its own name
            is_group = any(map(self._is_way_in, attributes.get("entity_id") or ()))
        families = (parsed.family, *(["home.speech"] if parsed.speaks else [])) if parsed.family else ()
        entity = EntityV1(
            entry.id,
            TARGET,
            parsed.entity_type,
            entry.name,
            parsed.properties,
            (f"{TARGET}.group",) if is_group and families else families,
            entry.device,
            parsed.limits,
            origin=entity_id,
            diagnostic=entry.diagnostic or is_group,
            # Home Assistant knows best what is unavailable, and many of its integrations write only changes.
            silent_after=0 if _NEVER_STILL.isdisjoint(parsed.properties) else None,
            attributes=parsed.attributes,
            role=Role.AUTO,
        )
        names = entry.name or entry.device.name, entity_id.partition(".")[2]
        secret = attributes.get("mode") == "password" or holds_a_secret(parsed.properties, *names)
        return entity.with_role(Role.SECRET) if secret else entity

    def _is_way_in(self, entity_id: str) -> bool:
        """A press is low risk, so it must not stand in for unlocking or opening."""
        known = self._known.get(entity_id)
        entity = self.mirror.entities.get(known.id) if known else None
        return domain_of(entity_id) in _WAYS_IN or bool(entity and "home.gate" in entity.families)


def _was_there(state: Mapping[str, Any] | None) -> bool:
    """What an entity first shows after a start or a dropout may be restored or retained, and is no new event."""
    return state is not None and state.get("state") != "unavailable"


def _is_press(before: str, after: str) -> bool:
    """The state of a button or an event is the time of its last one."""
    return after not in (before, "unknown", "unavailable")


@contextlib.asynccontextmanager
async def _greeted(session: aiohttp.ClientSession, address: URL) -> AsyncIterator[websocket.Socket]:
    async with websocket.connect(session, address / "api/websocket", most=MAX_MESSAGE) as socket:
        if (await socket.receive_json(ANSWER_SECONDS)).get("type") != "auth_required":
            raise LinkError("does not answer as Home Assistant does")
        yield socket


async def _log_in(socket: websocket.Socket, token: str) -> None:
    await socket.send(json.dumps({"type": "auth", "access_token": token}))
    if (await socket.receive_json(ANSWER_SECONDS))["type"] != "auth_ok":
        raise SecretRefused("does not accept the token")
