"""The few requests of Homey's Web API that the hub makes."""

import email.utils
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from engine_sdk import Value
from integrations.wire.errors import SHAPE_ERRORS, LinkError, RequestRefused, SecretRefused, text_of
from integrations.wire.http import Reply, fetch

MAX_REPLY = 32 * 2**20  # 1,000 devices take about 2 MiB
ANSWER_SECONDS = 10.0
WRITE_SECONDS = 20.0  # Homey answers once the driver has, and a radio may need several tries


@dataclass(frozen=True, slots=True)
class Api:
    """One Homey's Web API, with the key for it."""

    session: aiohttp.ClientSession
    address: URL
    key: str = field(repr=False)

    async def areas(self) -> dict[str, str]:
        """Return each zone's name by its id. Zones that share a name get their parent's in front."""
        zones = {id: zone for id, zone in (await self.read("zones", "zone")).json().items() if isinstance(zone, dict)}
        names = {id: text_of(zone.get("name")) for id, zone in zones.items()}
        counts = Counter(name.lower() for name in names.values())
        areas = {}
        for id, name in names.items():
            parent = names.get(text_of(zones[id].get("parent")), "")
            areas[id] = name if counts[name.lower()] == 1 else f"{parent} {name}".strip()
        return areas

    async def users(self) -> Mapping[str, Any] | None:
        """Return the users, or None if the key lacks the optional scope homey.user.readonly."""
        reply = await fetch(self.session, self._url(("users", "user")), headers=self._login, seconds=ANSWER_SECONDS)
        if reply.status in (401, 403, 404):
            return None
        return users if isinstance(users := reply.json(), dict) else {}

    async def read(self, *path: str) -> Reply:
        reply = await fetch(self.session, self._url(path), headers=self._login, most=MAX_REPLY, seconds=ANSWER_SECONDS)
        if reply.status == 401:
            raise SecretRefused("does not accept the API key")
        if reply.status == 403:
            raise SecretRefused("wants a key with the scopes homey.zone.readonly and homey.device.readonly")
        return reply

    async def write(self, device_id: str, capability: str, value: Value, transaction: str) -> None:
        url = self._url(("devices", "device", device_id, "capability", capability))
        body = {"value": value, "transactionId": transaction}
        reply = await fetch(self.session, url, method="PUT", body=body, headers=self._login, seconds=WRITE_SECONDS)
        if reply.status == 403:
            raise RequestRefused("wants a key with the scope homey.device.control")
        if reply.status == 429:
            raise RequestRefused("asks the hub to slow down")
        try:
            reply.check()
        except LinkError as error:
            raise type(error)(f"{error}{_reason(reply)}") from None

    @property
    def _login(self) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def _url(self, path: tuple[str, ...]) -> URL:
        return URL(f"{self.address}/api/manager/{'/'.join(quote(segment, safe='') for segment in path)}", encoded=True)


def time_of(reply: Reply) -> float | None:
    """POSIX seconds by Homey's own clock, rounded up, so that no value seems younger than it is."""
    try:
        return email.utils.parsedate_to_datetime(reply.headers.get("Date", "")).timestamp() + 1
    except (ValueError, OverflowError):
        return None


def _reason(reply: Reply) -> str:
    try:
        said: Any = Reply(200, {}, reply.body).json()
        return f": {text_of(said.get('error_description') or said['error'])}"
    except (LinkError, *SHAPE_ERRORS):
        return ""
