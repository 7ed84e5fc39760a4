"""The owner's flows and operations while the plugin runs."""

import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from engine_sdk import Clock, Mirror
from engine_sdk.flows import (
    START,
    Button,
    Conflict,
    Field,
    FieldKind,
    FlowRequest,
    Item,
    ItemKind,
    NotFound,
    OperationRequest,
    Placement,
    Progress,
    Result,
    Step,
    Tone,
)
from integrations.zigbee import setup, stick
from integrations.zigbee.catalog import TARGET
from integrations.zigbee.connection import ChangeKind, NetworkChange, ZigbeeConnection
from integrations.zigbee.device import ZigbeeDevice
from integrations.zigbee.network import Arrival, JoinStage, Network
from integrations.zigbee.setup import ADD

JOIN_SECONDS = 180
INTERVIEW_PATIENCE = 300.0
DEVICE = "zigbee.device"
NETWORK = "zigbee.network"
_WEAK_LINK = 50  # of 255
_LOW_BATTERY = 15
_REMOVED = "It is removed. One that is asleep or off has not heard that, and comes back unless you reset it."
_WAKE_IT = "Keep it near the stick, and press its button briefly every few seconds so that it stays awake."


class ZigbeeFlows:
    """Runs the owner's flows and operations while the Zigbee plugin is running."""

    def __init__(self, connection: ZigbeeConnection, mirror: Mirror, clock: Clock) -> None:
        self._connection = connection
        self._mirror = mirror
        self._clock = clock

    async def run_flow(self, request: FlowRequest) -> Step:
        flows: dict[str, Callable[[FlowRequest], Awaitable[Step]]] = {
            setup.FLOW: self._setup,
            ADD: self._add,
            DEVICE: self._device,
            NETWORK: self._replace_network,
        }
        if request.flow in (ADD, DEVICE) and request.step in (START, setup.BEGIN) and self._connection.network is None:
            if request.flow == ADD and (waiting := self._wait_for_stick(setup.BEGIN)):
                return waiting
            return Step(items=(self._trouble(), _link("Zigbee", setup.FLOW)))
        return await flows[request.flow](request)

    async def run_operation(self, request: OperationRequest) -> Result:
        network = self._network()
        arguments = request.arguments
        if request.operation == "zigbee.list":
            data = {"network": stick.label(network.record), "devices": list(map(self._facts, network.devices.values()))}
            return Result(data=data, items=tuple(self._rows(network, with_address=True)) or (Item("No devices yet."),))
        if request.operation == "zigbee.permit":
            await network.permit(seconds := arguments.get("seconds", JOIN_SECONDS))
            said = f"Devices can join for {seconds} seconds." if seconds else "No device can join."
            return Result(data={"seconds": seconds}, items=(Item(said),))
        id = f"{TARGET}:{arguments['address'].lower().removeprefix('0x').replace(':', '')}"
        if id not in network.devices and not (request.operation == "zigbee.remove" and id in network.arrivals):
            raise NotFound(f"no Zigbee device has the address {arguments['address']}; engine zigbee list shows them")
        if request.operation == "zigbee.remove":
            await network.remove(id)
            return Result(data={"removed": arguments["address"]}, items=(Item(_REMOVED),))
        await network.reconfigure(id)
        return Result(data={"started": arguments["address"]}, items=(Item(f"It is being set up anew. {_WAKE_IT}"),))

    def _network(self) -> Network:
        if self._connection.network is None:
            raise Conflict(self._trouble().text)
        return self._connection.network

    def _trouble(self) -> Item:
        problem = self._connection.problem
        return Item(problem or "The Zigbee stick is starting.", tone=Tone.WARN if problem else Tone.BUSY)

    # The stick and its network.

    async def _setup(self, request: FlowRequest) -> Step:
        connection = self._connection
        if request.step in (setup.CHOOSE, setup.CONNECT) or (request.step == START and "port" in request.values):
            return await setup.run_flow(request)
        if request.step == "retry":
            connection.try_again()
        elif request.step == "write":
            connection.try_again(NetworkChange(ChangeKind.WRITE, request.state["on_stick"], connection.ours))
        elif request.step == "adopt":
            connection.try_again(NetworkChange(ChangeKind.ADOPT, request.state["on_stick"]))
        if request.step != START:
            outcome = connection.change_failure or ("Zigbee is running." if connection.network else "")
            return self._wait_for_stick() or Step(next=START, notice=outcome)
        other = Button(setup.CHOOSE, "Use another stick")
        if network := connection.network:
            stands = Item(connection.port, ItemKind.ROW, f"Network {stick.label(network.record)}", "running", Tone.GOOD)
            another = Item(kind=ItemKind.ROW, label="Use another stick", flow=setup.FLOW, values={"port": "other"})
            links = _link("Add a Zigbee device", ADD), _link("Take over or replace the network", NETWORK), another
            devices = (Item("Devices", ItemKind.HEADING), *rows) if (rows := list(self._rows(network))) else ()
            return Step(items=(stands, *links, *devices))
        if connection.awaits_owner and connection.on_stick and connection.ours:
            theirs = stick.label(connection.on_stick)
            seen = {"on_stick": stick.fingerprint(connection.on_stick)}
            why = f"The stick {stick.contrast(connection.on_stick, connection.ours)}. Nothing was changed."
            write = Button(
                "write", "Put the hub's network on the stick", f"Devices on {theirs} lose their stick. Go on?"
            )
            adopt = Button("adopt", "Use the stick's network", "The hub's devices will have to be added again. Go on?")
            return Step(items=(Item(why, tone=Tone.WARN),), buttons=(other, write, adopt), state=seen)
        return Step(items=(self._trouble(),), buttons=(Button("retry", "Try again"), other))

    def _wait_for_stick(self, step: str = setup.WAIT) -> Step | None:
        if self._connection.is_trying:
            return Step(progress=Progress("Starting the stick. This can take a minute."), next=step)
        return None

    async def _replace_network(self, request: FlowRequest) -> Step:
        connection = self._connection
        on_stick = stick.label(connection.on_stick) if connection.on_stick else ""
        seen = stick.fingerprint(connection.on_stick) if connection.on_stick else ""
        if request.step == START:
            if not (connection.network or connection.awaits_owner):
                return Step(items=(self._trouble(), _link("Zigbee", setup.FLOW)))
            how = (
                "To keep the devices of Zigbee2MQTT without pairing them again, stop it and choose its "
                "coordinator_backup.json. If it used another stick, unplug that one."
            )
            fresh = f"All devices on the network {on_stick} will have to be added again. Go on?"
            buttons = Button("read", "Read the file"), Button("form", "Start a new network", fresh, skips_fields=True)
            file = Field("file", "Backup of a network", FieldKind.FILE, required=True)
            return Step(items=(Item(how),), fields=(file,), buttons=buttons, state={"on_stick": seen})
        if request.step == "read":
            network = stick.parse_network(request.values["file"])
            if connection.on_stick and connection.on_stick.is_compatible_with(network):
                connection.try_again(NetworkChange(ChangeKind.WRITE, seen, network))
                return Step(next=setup.WAIT)
            said = f"The file has the network {stick.label(network)}. The stick now has {on_stick}."
            button = Button("write", "Put it on the stick", f"Devices on {on_stick} lose their stick. Go on?")
            state = {"on_stick": seen, "file": json.dumps(network.as_dict())}
            return Step(items=(Item(said),), buttons=(button,), state=state)
        if request.step == "write":
            network = stick.parse_network(request.state["file"])
            connection.try_again(NetworkChange(ChangeKind.WRITE, request.state["on_stick"], network))
        elif request.step == "form":
            connection.try_again(NetworkChange(ChangeKind.FORM, request.state["on_stick"]))
        if waiting := self._wait_for_stick():
            return waiting
        if connection.change_failure:
            return Step(items=(Item(connection.change_failure, tone=Tone.WARN),))
        done = f"The network {on_stick} is running. Its devices appear as they speak; wake those on batteries."
        return Step(items=(Item(done, tone=Tone.GOOD) if connection.network else self._trouble(),))

    # Adding a device.

    async def _add(self, request: FlowRequest) -> Step:
        if request.step in (START, setup.BEGIN):
            how = "Search, and then put the device in pairing mode. For most, hold its button until a light blinks."
            return Step(items=(Item(how),), buttons=(Button("open", "Search"),))
        if request.step == "name":
            placement = Placement(request.state["device"], request.values["name"], request.values.get("room") or "")
            if self._connection.network and _still_to_name(self._connection.network, request):
                return Step(placements=(placement,), notice=f"{placement.name} is added.", next="wait")
            shown = Item(kind=ItemKind.ROW, entity=request.state["entity"], status="added", tone=Tone.GOOD)
            return Step(items=(shown, _link("Add another", ADD)), placements=(placement,))
        network = self._network()
        if request.step == "open":
            since = request.state.get("since", self._clock.now())
            await network.permit(JOIN_SECONDS)
            return Step(next="wait", state={"since": since, "opened": self._clock.now()})
        if request.step == "close":
            await network.permit(0)
            return Step(next=START)
        return await self._wait_for_device(network, request)

    async def _wait_for_device(self, network: Network, request: FlowRequest) -> Step:
        now = self._clock.now()
        named = request.state.get("named", [])
        new = _still_to_name(network, request)
        if ready := next((id for id, joining in new.items() if joining.stage is JoinStage.READY), None):
            busy = any(joining.stage is JoinStage.INTERVIEW for joining in new.values())
            if not busy and now < network.open_until:
                await network.permit(0)
            return self._ask_name(network.devices[ready], [*named, ready])
        if any(
            joining.stage is JoinStage.INTERVIEW and now < joining.at + INTERVIEW_PATIENCE for joining in new.values()
        ):
            return Step(
                progress=Progress(f"A device has joined, and is being set up. {_WAKE_IT}", None, "close"), next="wait"
            )
        has_failed = any(joining.at >= request.state["opened"] for joining in new.values())
        if now < network.open_until and not has_failed:
            left = network.open_until - now
            text = f"Put the device in pairing mode now. {left:.0f} seconds are left."
            return Step(progress=Progress(text, min(max(1 - left / JOIN_SECONDS, 0), 1), "close"), next="wait")
        await network.permit(0)
        said = "No device joined. Reset it as its manual says, and keep it near the stick."
        said = f"A device joined, but did not say what it is. Pair it again. {_WAKE_IT}" if new else said
        return Step(items=(Item(said, tone=Tone.WARN),), buttons=(Button("open", "Search again"),))

    def _ask_name(self, device: ZigbeeDevice, named: list[str]) -> Step:
        entities = [self._mirror.entities[id] for id in device.entity_ids]
        items = [Item(f"Found: {device.model}.", tone=Tone.GOOD)]
        if all(entity.diagnostic for entity in entities):
            items.append(Item("The hub knows nothing that this model does, and shows only how it is connected."))
        if not entities:
            return Step(items=tuple(items))
        fields = Field("name", "Name", required=True, max_length=60), Field("room", "Room", FieldKind.ROOM)
        state = {"device": device.id, "entity": self._shown_entity(device), "named": named}
        return Step(items=tuple(items), fields=fields, buttons=(Button("name", "Save"),), state=state)

    # One device.

    async def _device(self, request: FlowRequest) -> Step:
        network = self._network()
        id = request.values.get("device", "") if request.step == START else request.state["device"]
        device = network.devices.get(id)
        arrival = network.arrivals.get(id)
        remove = Button("remove", "Remove", "It leaves the network, and has to be paired to come back. Go on?")
        if not (device or arrival):
            return Step(items=tuple(self._rows(network)) or (Item("There is no such Zigbee device."),))
        if request.step == "remove":
            await network.remove(id)
            return Step(items=(Item(_REMOVED, tone=Tone.GOOD),))
        if device is None:
            said = Item(f"It has joined, but has not said what it is. {_WAKE_IT}", tone=Tone.WARN)
            return Step(items=(said,), buttons=(remove,), state={"device": id})
        if request.step == "reconfigure":
            await network.reconfigure(id)
            return Step(next="wait")
        if request.step == "wait" and arrival and arrival.stage is JoinStage.INTERVIEW:
            if self._clock.now() < arrival.at + INTERVIEW_PATIENCE:
                return Step(progress=Progress(f"It is being set up anew. {_WAKE_IT}"), next="wait")
            arrival.stage = JoinStage.FAILED
        items = [self._row(device), Item(str(device.zha.ieee), ItemKind.COPY, "Address")]
        if request.step == "wait":
            worked = arrival is not None and arrival.stage is JoinStage.READY
            said = Item("It is set up anew.", tone=Tone.GOOD)
            items.insert(
                0, said if worked else Item(f"It did not answer, and is as before. {_WAKE_IT}", tone=Tone.WARN)
            )
        return Step(items=tuple(items), buttons=(Button("reconfigure", "Set up anew"), remove), state={"device": id})

    def _shown_entity(self, device: ZigbeeDevice) -> str:
        return min(device.entity_ids, key=lambda id: self._mirror.entities[id].diagnostic, default="")

    def _facts(self, device: ZigbeeDevice) -> dict[str, Any]:
        levels = (self._mirror.latest(id, "battery") for id in device.parts)
        battery = next((level.value for level in levels if level and not isinstance(level.value, bool)), None)
        return {
            "entity": self._shown_entity(device),
            "address": str(device.zha.ieee),
            "model": device.model,
            "available": device.available,
            "battery": battery,
            "link_quality": None if device.zha.lqi is None else int(device.zha.lqi),
        }

    def _row(self, device: ZigbeeDevice, flow: str = "", with_address: bool = False) -> Item:
        facts = self._facts(device)
        battery = facts["battery"]
        quality = facts["link_quality"]
        words = [device.model, *([facts["address"]] if with_address else [])]
        words += [f"battery {battery:.0f} %"] if battery is not None else []
        words += [f"link quality {quality} of 255"] if quality is not None else []
        warnings = (
            ("out of reach", not device.available),
            ("battery low", battery is not None and battery <= _LOW_BATTERY),
            ("weak link", quality is not None and quality < _WEAK_LINK),
        )
        status = next((text for text, holds in warnings if holds), "")
        return Item(
            ", ".join(words),
            ItemKind.ROW,
            status=status,
            tone=Tone.WARN if status else Tone.PLAIN,
            entity=facts["entity"],
            flow=flow,
            values={"device": device.id} if flow else {},
        )

    def _rows(self, network: Network, with_address: bool = False) -> Iterator[Item]:
        flow = "" if with_address else DEVICE
        yield from (self._row(device, flow, with_address) for device in network.devices.values())
        for id, arrival in network.arrivals.items():
            if id not in network.devices:
                status = "joining" if arrival.stage is JoinStage.INTERVIEW else "did not say what it is"
                values = {"device": id} if flow else {}
                yield Item(str(arrival.ieee), ItemKind.ROW, "A new device", status, Tone.WARN, flow=flow, values=values)


def _still_to_name(network: Network, request: FlowRequest) -> dict[str, Arrival]:
    since = request.state["since"]
    named = request.state.get("named", [])
    return {id: arrival for id, arrival in network.arrivals.items() if arrival.at >= since and id not in named}


def _link(label: str, flow: str) -> Item:
    return Item(kind=ItemKind.ROW, label=label, flow=flow)
