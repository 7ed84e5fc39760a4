"""One Homey. Polling alone keeps it up to date; its realtime events only make the hub read a device sooner."""

import asyncio
import contextlib
import math
import secrets
from collections.abc import Collection, Mapping
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import Announcement, EntityV1, ObservationV1
from engine_sdk.backoff import Backoff
from integrations.homey.api import Api, time_of
from integrations.homey.commands import writes_for
from integrations.homey.device_copy import ECHO_SECONDS, DeviceCopy, ReplyTime
from integrations.homey.parts import TARGET
from integrations.homey.realtime import DEVICE, MANAGER, Realtime
from integrations.homey.users import trackers_of
from integrations.wire.errors import (
    SHAPE_ERRORS,
    LimitExceeded,
    LinkError,
    SecretRefused,
    shape_errors_as_link_error,
    text_of,
)
from integrations.wire.http import Reply, fetch
from integrations.wire.link import Introduction, LanLink, LinkContext, SecretKind
from integrations.wire.websocket import together

POLL_WITH_EVENTS = 30.0
POLL_ALONE = 5.0
FRESH_FOR = 45.0
LEAST_BETWEEN_READS = 0.05
LEAST_BETWEEN_POLLS = 1.0
MAX_SINGLE_READS = 30  # past this many hints at once, one poll is cheaper
MAX_DEVICES = 5000
FIRST_REALTIME_RETRY = 1.0
LONGEST_REALTIME_RETRY = 120.0
TRANSACTION = "engine-"


class HomeyLink(LanLink):
    """Mirrors one Homey's devices and users, and writes their capabilities."""

    product = "Homey"
    secret_kind = SecretKind("api_key_file", "API key", "Make one in Homey under Settings, API Keys.")
    _api: Api

    def __init__(self, name: str, keys: tuple[str, ...], settings: Mapping[str, Any], shared: LinkContext) -> None:
        super().__init__(name, keys, settings, shared)
        self._devices: dict[str, DeviceCopy] = {}
        self._device_ids: dict[str, str] = {}
        """By entity."""
        self._areas: dict[str, str] = {}
        self._unreadable: set[str] = set()
        self._users: set[str] = set()
        self._may_read_users = True
        self._realtime = Realtime(self._events_began, self._event)
        self._has_events = self._told_of_polling = self._poll_asked = False
        self._hints: set[str] = set()
        self._woken = asyncio.Event()
        self._polled_at = -math.inf

    @staticmethod
    def announced_identity(announcement: Announcement) -> str | None:
        return announcement.properties.get("id")

    @classmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        reply = await fetch(session, address / "api/manager/system/ping")
        if reply.status == 429 or reply.status >= 500:
            reply.check()
        if not (identity := text_of(reply.headers.get("X-Homey-ID"))):
            raise LinkError("does not answer as a Homey does")
        return Introduction(identity.lower(), "Homey", needs_secret=True)

    @classmethod
    async def try_secret(cls, session: aiohttp.ClientSession, address: URL, secret: str) -> None:
        api = Api(session, address, secret)
        await api.areas()
        (await api.read("devices", "device")).check()

    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        self._api = Api(self.session, address, self.secret or "")
        self._has_events = False
        self._may_read_users = True
        await self.poll()
        self.mark_connected()
        await together(self._keep_reading(), self._keep_listening(introduction.identity))

    def is_fresh(self) -> bool:
        return super().is_fresh() and self.context.clock.now() - self._polled_at <= FRESH_FOR

    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> None:
        id = self._device_ids[entity.id]
        device = self._devices[id]
        on = self.mirror.latest(entity.id, "on")
        values = writes_for(device.parts[entity.id], parameters, is_on=bool(on and on.evidence()))
        device.colour_asked = parameters.get("color", device.colour_asked)
        device.writing(values)
        try:
            for capability, value in values.items():
                await self._api.write(id, capability, value, TRANSACTION + secrets.token_hex(8))
        finally:
            device.wrote(values, self.context.clock.now())
            self._hint(id)
            asyncio.get_running_loop().call_later(ECHO_SECONDS, self._hint, id)

    def details(self, entity_id: str) -> Mapping[str, Any]:
        if entity_id in self._users:
            return {}
        device = self._devices[self._device_ids[entity_id]]
        ids = dict.fromkeys(id for source in device.parts[entity_id].sources for id in source.capabilities)
        held = {id: device.values.get(id, (None, None)) for id in ids}
        return {
            "unavailable_because": device.unavailable_because,
            "updates": "events and a poll" if self._has_events else "a poll alone",
            "capabilities": {
                id: f"{value!r:.200}, updated {text_of(at) or 'never'}" for id, (value, at) in held.items()
            },
        }

    # Reading. One read at a time, so that an older answer never follows a newer one.

    async def poll(self) -> None:
        self._poll_asked = False
        self._hints.clear()
        if self.connected_at is not None:  # an address can pass to another machine with no connection breaking
            await self.recognise(self._api.address)
        self._areas = await self._api.areas()
        asked_at = self.context.clock.now()
        reply = await self._api.read("devices", "device")
        moment = self._moment(reply)
        devices = reply.json()
        if len(devices) > MAX_DEVICES:
            raise LimitExceeded(f"has more than {MAX_DEVICES} devices")
        for id, raw in devices.items():
            self._take(id, raw, asked_at, moment)
        for id in self._devices.keys() - devices.keys():
            self._forget(self._devices.pop(id).parts.keys())
        self._realtime.follow(self._devices)
        self._polled_at = moment.now
        if self._may_read_users:
            await self._read_users()

    async def _read_users(self) -> None:
        """Read the users. If that fails, only they become unavailable, and the devices go on."""
        try:
            users = await self._api.users()
        except LinkError:
            for id in self._users:
                self.set_available(id, False)
            return
        self._may_read_users = users is not None
        before = self._users
        self._users = set()
        for entity, state in trackers_of(users or {}, TARGET):
            self._users.add(entity.id)
            self.put(entity)
            if (last := self.mirror.latest(entity.id, "value")) is None or last.value != state:
                self.mirror.report(ObservationV1(entity.id, "value", state, self.context.clock.now()))
            self.set_available(entity.id, True)
        self.remove(before - self._users)

    async def _keep_reading(self) -> None:
        while True:
            self._woken.clear()
            try:
                await self._read_what_is_due()
            except LinkError as error:
                if isinstance(error, SecretRefused) or error.retry_after:
                    raise
                self._polled_at = -math.inf  # stop writing, and poll once more before giving the link up
                await asyncio.sleep(LEAST_BETWEEN_POLLS)
                await self.poll()
            await asyncio.sleep(LEAST_BETWEEN_READS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), self._poll_at() - self.context.clock.now())

    def _poll_at(self) -> float:
        if self._poll_asked or len(self._hints) > MAX_SINGLE_READS:
            return self._polled_at + LEAST_BETWEEN_POLLS
        return self._polled_at + (POLL_WITH_EVENTS if self._has_events else POLL_ALONE)

    async def _read_what_is_due(self) -> None:
        with shape_errors_as_link_error():
            if self.context.clock.now() >= self._poll_at():
                await self.poll()
            for id in list(self._hints) if len(self._hints) <= MAX_SINGLE_READS else ():
                self._hints.discard(id)
                asked_at = self.context.clock.now()
                reply = await self._api.read("devices", "device", id)
                if reply.status == 404:
                    self._poll_asked = True
                else:
                    self._take(id, reply.json(), asked_at, self._moment(reply))

    def _moment(self, reply: Reply) -> ReplyTime:
        return ReplyTime(self.context.clock.now(), time_of(reply) or self.context.clock.wall())

    def _take(self, id: str, raw: Any, asked_at: float, moment: ReplyTime) -> None:
        device = self._devices.get(id) or DeviceCopy()
        try:
            if raw["id"] != id or (not device.parts and text_of(id) != id):
                raise ValueError(id)
            known = device.parts
            if device.reshape(raw, self._areas.get(raw.get("zone"))):
                self._devices[id] = device
                self._forget(known.keys() - device.parts.keys())
                for part in device.parts.values():
                    self._device_ids[part.entity.id] = id
                    self.put(part.entity)
            for observation in device.take(raw, asked_at, moment):
                self.mirror.report(observation)
            available = raw.get("available") is not False and raw.get("ready") is not False
            device.unavailable_because = "" if available else text_of(raw.get("unavailableMessage"))
        except SHAPE_ERRORS:
            available = False
            if id not in self._unreadable and len(self._unreadable) < MAX_SINGLE_READS:
                self._unreadable.add(id)
                self.context.note(f"Homey's description of the device {text_of(id)} makes no sense.")
        for entity_id in device.parts:
            self.set_available(entity_id, available)

    def _forget(self, entity_ids: Collection[str]) -> None:
        self.remove(entity_ids)
        for id in entity_ids:
            del self._device_ids[id]

    # Listening.

    async def _keep_listening(self, homey_id: str | None) -> None:
        backoff = Backoff(FIRST_REALTIME_RETRY, LONGEST_REALTIME_RETRY)
        failures = 0
        while True:
            began = self.context.clock.now()
            try:
                await self._realtime.run(self.session, self._api.address, self._api.key, homey_id)
            except LinkError as error:
                if self.context.clock.now() - began > LONGEST_REALTIME_RETRY:
                    backoff.reset()
                    failures = 0
                if self._has_events:
                    self._has_events = False
                    self._ask_for_poll()
                # Wait for the third failure: if the whole Homey is gone, the owner has been told so by then.
                if (failures := failures + 1) >= 3 and not self._told_of_polling and self.is_fresh():
                    self._told_of_polling = True
                    self.context.note(f"Homey {error}. With no events, the hub polls it every {POLL_ALONE:g} s.")
            await asyncio.sleep(backoff.pause())

    def _events_began(self) -> None:
        if self._told_of_polling:
            self.context.note("Homey sends events again.")
        self._has_events = True
        self._told_of_polling = False
        self._ask_for_poll()

    def _event(self, uri: str, kind: str, payload: Any) -> None:
        said = payload if isinstance(payload, dict) else {}
        id = text_of(said.get("id")) if uri == MANAGER else uri.removeprefix(DEVICE)
        device = self._devices.get(id)
        if device is None or kind == "device.delete":
            self._ask_for_poll()
            return
        if kind == "capability":
            ours = text_of(said.get("transactionId")).startswith(TRANSACTION)
            device.hinted(text_of(said.get("capabilityId")), said.get("value"), ours, self.context.clock.now())
        elif kind == "device.update":
            device.shape = None
        self._hint(id)

    def _hint(self, device_id: str) -> None:
        self._hints.add(device_id)
        self._woken.set()

    def _ask_for_poll(self) -> None:
        self._poll_asked = True
        self._woken.set()
