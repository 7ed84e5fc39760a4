"""One WLED controller as one light. It pushes its whole state, so there is nothing to merge."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import Announcement, Device, EntityV1, ObservationV1, Value, colour
from engine_sdk.properties import BOOLEAN, COLOR, LEVEL
from integrations.wire import websocket
from integrations.wire.errors import LinkError, text_of
from integrations.wire.http import fetch
from integrations.wire.link import Introduction, LanLink

POLL_WITH_PUSHES = 60.0
POLL_ALONE = 5.0
JUST_BOOTED = 60  # seconds of uptime
SOCKET_RETRY = 60.0
_LONGEST_FADE = 65.0  # it counts the milliseconds in 16 bits
_RGB = 1  # a bit of a segment's light capabilities


class WledLink(LanLink):
    """Mirrors one WLED controller by its pushes and a poll, and commands it over HTTP."""

    product = "WLED"
    _address: URL
    _identity: str | None
    _socket_lost: asyncio.Event
    _has_pushes = False
    _uptime: float | None = None
    _colour_asked: str | None = None
    _segments: tuple[int, ...] = ()
    _version = ""
    _pushes = 0

    @staticmethod
    def announced_identity(announcement: Announcement) -> str | None:
        return announcement.properties.get("mac")

    @classmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        info = (await fetch(session, address / "json/info")).json()
        if "leds" not in info or not text_of(info.get("mac")):
            raise LinkError("does not answer as WLED does")
        return Introduction(text_of(info["mac"]).lower(), text_of(info.get("name")))

    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        self._address = address
        self._identity = introduction.identity
        self._has_pushes = False
        self._socket_lost = asyncio.Event()
        await self._read()
        self.mark_connected()
        await websocket.together(self._keep_reading(), self._keep_listening())

    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> None:
        state: dict[str, Any] = {"on": parameters.get("on", True)}
        if "transition" in parameters:
            state["tt"] = round(parameters["transition"] * 10)  # in tenths of a second, and for this call only
        if state["on"] and "brightness" in parameters:
            state["bri"] = max(round(parameters["brightness"] * 2.55), 1)
        if state["on"] and (asked := parameters.get("color")):
            self._colour_asked = asked
            state["seg"] = [{"id": id, "col": [list(colour.encode(asked, "rgb"))]} for id in self._segments]
        (await fetch(self.session, self._address / "json/state", method="POST", body=state)).check()
        await self._read()  # it pushes only changes, and at most one a second

    def details(self, entity_id: str) -> Mapping[str, Any]:
        return {"firmware": self._version, "updates": "pushes and a poll" if self._has_pushes else "a poll alone"}

    async def _read(self) -> None:
        pushes = self._pushes
        said = (await fetch(self.session, self._address / "json/si")).json()
        if pushes == self._pushes:  # a push that came meanwhile may be newer than this answer
            self._take(said)

    async def _keep_reading(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._socket_lost.wait(), POLL_WITH_PUSHES if self._has_pushes else POLL_ALONE)
            self._socket_lost.clear()
            await self._read()

    async def _keep_listening(self) -> None:
        """A small board drops its oldest WebSocket for a browser's, and some builds have none."""
        while True:
            began = self.context.clock.now()
            try:
                async with websocket.connect(self.session, self._address / "ws") as socket:
                    self._has_pushes = True
                    await socket.listen(self._pushed)
            except LinkError:
                if self._has_pushes:
                    self._has_pushes = False
                    self._socket_lost.set()
            await asyncio.sleep(max(began + SOCKET_RETRY - self.context.clock.now(), POLL_ALONE))

    def _pushed(self, said: Mapping[str, Any]) -> None:
        if "state" in said and "info" in said:
            self._pushes += 1
            self._take(said)

    def _take(self, said: Mapping[str, Any]) -> None:
        state = said["state"]
        info = said["info"]
        now = self.context.clock.now()
        if text_of(info["mac"]).lower() != self._identity:
            raise LinkError("is not the one that was there before")
        segments = state.get("seg", ())
        self._segments, self._version = tuple(segment["id"] for segment in segments), text_of(info.get("ver"))
        values: dict[str, Value] = {"on": state["on"], "brightness": round(state["bri"] / 2.55, 1)}
        if segments and info["leds"].get("lc", _RGB) & _RGB:
            values["color"] = self._colour(
                {colour.decode(segment["col"][0], "rgb") for segment in segments if "col" in segment}
            )
        specs = {"on": BOOLEAN, "brightness": LEVEL, "color": COLOR}
        id = f"wled:{self._identity}"
        properties = {name: specs[name] for name in values}
        device = Device(id, self.name, model="WLED")
        limits = {"transition": (0, _LONGEST_FADE)}
        self.put(EntityV1(id, "wled", "light", "", properties, ("home.light",), device, limits, origin=self._identity))
        uptime = info.get("uptime", JUST_BOOTED)
        before = self._uptime
        if uptime < (JUST_BOOTED if before is None else before) or (self.connected_at is None and uptime < JUST_BOOTED):
            self.mirror.restart(id)
        self._uptime = uptime
        for name, value in values.items():
            self.mirror.report(ObservationV1(id, name, value, now))
        self.set_available(id, True)

    def _colour(self, colours: set[str | None]) -> str | None:
        """Unknown while the segments differ."""
        seen = colours.pop() if len(colours) == 1 else None
        asked = self._colour_asked
        return asked if seen and asked and colour.resembles(seen, asked, "rgb") else seen
