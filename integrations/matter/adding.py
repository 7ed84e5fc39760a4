"""The flow that adds a device by its pairing code."""

import asyncio
import contextlib
import itertools

from engine_sdk import ContractError
from engine_sdk.flows import (
    START,
    Button,
    Field,
    FieldKind,
    FlowRequest,
    Item,
    ItemKind,
    Placement,
    Progress,
    Step,
    Tone,
)
from integrations.matter import setup
from integrations.matter.codes import pairing_code
from integrations.matter.link import MatterLink
from integrations.matter.parts import device_of
from integrations.wire.errors import LinkError, RequestRefused, shape_errors_as_link_error

PAIRING_SECONDS = 300.0
CONNECTING_SECONDS = 20.0
_HOW = (
    Item(
        "A device that is in Apple Home, Google Home, Alexa or SmartThings: open its settings in that app, and turn on "
        "pairing mode or share it. Type the new code that the app shows, not the printed one. It stays in that app too."
    ),
    Item(
        "A new bridge, or anything else that is on your network already: type the code on it or in its maker's app. "
        "A new Wi-Fi or Thread device must first be set up with a phone, and Thread needs a border router."
    ),
)
_NOT_ADDED = (
    "The device was not added. Check the code, and that the device is on your network and not added already. Then "
    "share it again, or switch a new one off and on: it waits for only about 15 minutes, and may stop after a wrong "
    "code. The printed code works only until its first use."
)


class Commissioning:
    """The server adds one device at a time, and cannot be told to stop."""

    def __init__(self) -> None:
        self._pairing: asyncio.Task[int | str] | None = None
        """It gives the new node, or else what went wrong."""
        self._tries = itertools.count(1)
        self._try = 0

    async def stop(self) -> None:
        if self._pairing:
            self._pairing.cancel()
            await asyncio.gather(self._pairing, return_exceptions=True)

    async def run(self, request: FlowRequest, link: MatterLink) -> Step:
        if request.step == START and link.problem:
            return setup.server_form(request, Item(link.problem, tone=Tone.BAD))
        if request.step == "pair":
            code = pairing_code(request.values["code"])
            await _first_connection(link)
            return self._begin(code, link)
        if request.step == "wait":
            return self._look(request.state["try"], link)
        if request.step == "place":
            placement = Placement(request.state["device"], request.values["name"], request.values["room"])
            shown = Item(kind=ItemKind.ROW, entity=request.state["entity"], status="added", tone=Tone.GOOD)
            return Step(placements=(placement,), items=(shown,))
        return _code_form(*_HOW)

    def _begin(self, code: str, link: MatterLink) -> Step:
        link.require_connection()
        if self._pairing and not self._pairing.done():
            raise ContractError("Another device is still being added. Try again in a minute.")
        self._pairing = asyncio.create_task(_pair(code, link))
        self._try = next(self._tries)
        return Step(next="wait", state={"try": self._try})

    def _look(self, own_try: int, link: MatterLink) -> Step:
        if self._pairing is None or own_try != self._try:
            raise ContractError("The hub has lost track of this. If the device was added, it is on the Matter page.")
        if not self._pairing.done():
            return Step(progress=Progress("Adding the device. This can take a few minutes."), next="wait")
        outcome = self._pairing.result()
        if isinstance(outcome, str):
            return _code_form(Item(outcome, tone=Tone.BAD))
        return _added(outcome, link)


async def _first_connection(link: MatterLink) -> None:
    """The step before may have started the plugin only a moment ago."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(CONNECTING_SECONDS):
            while link.connected_at is None and not link.problem:  # noqa: ASYNC110
                await asyncio.sleep(0.1)


async def _pair(code: str, link: MatterLink) -> int | str:
    about = link.server.about
    can_bring_online = about.get("bluetooth_enabled") and (
        about.get("wifi_credentials_set") or about.get("thread_credentials_set")
    )
    try:
        with shape_errors_as_link_error():
            node = await link.server.ask(
                "commission_with_code", PAIRING_SECONDS, code=code, network_only=not can_bring_online
            )
            return int(node["node_id"])
    except RequestRefused:
        return _NOT_ADDED
    except LinkError as error:
        said = f"{link.title} {error}".replace(code, "(hidden)").rstrip(".")
        return f"{said}. If the device was added all the same, it will appear by itself."


def _code_form(*items: Item) -> Step:
    code = Field("code", "Pairing code", required=True, placeholder="1234-567-8901", max_length=300)
    return Step(items=items, fields=(code,), buttons=(Button("pair", "Add"),))


def _added(node_id: int, link: MatterLink) -> Step:
    devices = link.devices_of(node_id)
    if not devices:
        return Step(items=(Item("It is added, but so far has nothing that the hub can use.", tone=Tone.WARN),))
    own = device_of(link.server.identity, link.nodes[node_id])
    if devices.keys() != {own}:
        rows = (Item(kind=ItemKind.ROW, label=device.name, entity=id) for device, id in devices.items())
        return Step(notice=f"{own.name} is added, with these devices.", items=tuple(rows))
    return Step(
        notice="It is connected.",
        fields=(Field("name", "Name", default=own.name, required=True), Field("room", "Room", FieldKind.ROOM)),
        buttons=(Button("place", "Save"),),
        state={"device": own.id, "entity": devices[own]},
    )
