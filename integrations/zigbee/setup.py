"""Choosing a stick. The hub asks here while the plugin is not running, and the plugin shows the same form."""

from collections.abc import Sequence
from pathlib import Path

from engine_sdk import ContractError
from engine_sdk.flows import (
    START,
    Button,
    Conflict,
    Field,
    FieldKind,
    FlowRequest,
    Item,
    ItemKind,
    Offer,
    OperationRequest,
    Option,
    Progress,
    Result,
    Setting,
    Situation,
    Step,
    Tone,
)
from integrations.zigbee import sticks

FLOW = "zigbee.setup"
ADD = "zigbee.add"
CHOOSE = "choose"
CONNECT = "connect"
WAIT = "wait"
BEGIN = "begin"
STARTING = "Zigbee is still starting."
_OTHER = "other"
_OTHER_LABEL = "Another port or address"


async def offers(situation: Situation) -> Sequence[Offer]:
    """Offer each stick that is found if the hub has none. If its own has been pulled, offer the others on USB."""
    port = str(situation.settings.get("port", ""))
    if port and not (situation.problem and _is_unplugged(port)):
        return ()
    found = _on_usb() if port else _found(situation)
    return [Offer(FLOW, f"A Zigbee stick was found: {stick.label}.", {"port": stick.value}) for stick in found]


async def run_flow(request: FlowRequest) -> Step:
    situation = request.situation
    if request.flow != FLOW:
        if request.flow == ADD and _is_starting(situation):
            return wait_for_start(request)
        problem = situation.problem or (STARTING if situation.running else "Zigbee is not set up yet.")
        return Step(items=(Item(problem, tone=Tone.WARN), Item(kind=ItemKind.ROW, label="Set up Zigbee", flow=FLOW)))
    if request.step == CONNECT:
        return _connect(request)
    return _choose(request)


def wait_for_start(request: FlowRequest) -> Step:
    return Step(progress=Progress(STARTING), next=BEGIN if request.flow == ADD else WAIT)


def _is_starting(situation: Situation) -> bool:
    """Return whether the plugin is turned on and has not failed, although its process does not answer yet."""
    return situation.running and not situation.problem


async def run_operation(request: OperationRequest) -> Result:
    if _is_starting(request.situation):
        raise Conflict(STARTING)
    raise Conflict(request.situation.problem or f"Zigbee is not set up. Begin with: engine flows run {FLOW}")


def _is_unplugged(port: str) -> bool:
    return port.startswith("/") and not Path(port).exists()


def _on_usb() -> list[Option]:
    return [Option(port.path, port.name) for port in sticks.serial_ports() if port.radio]


def _found(situation: Situation) -> list[Option]:
    announced = {
        announcement.address: announcement.name for announcement in situation.announcements
    }  # one may announce several types
    return _on_usb() + [Option(sticks.SOCKET + address, name) for address, name in announced.items()]


def _choose(request: FlowRequest) -> Step:
    situation = request.situation
    found = _found(situation)
    unknown = [
        Option(port.path, f"{port.name} (not known as a stick)") for port in sticks.serial_ports() if not port.radio
    ]
    listed = [option.value for option in (*found, *unknown)]
    offered = request.values.get("port") if request.step == START else None
    present = str(situation.settings.get("port", ""))
    chosen = next((port for port in (offered, present) if port in listed), found[0].value if found else _OTHER)
    options = (*found, *unknown, Option(_OTHER, _OTHER_LABEL))
    address = Field(
        "address",
        "Port or address",
        default="" if present in listed else present,
        required=not listed,
        placeholder="192.168.1.9:6638",
        hint="For a coordinator on the network, or a port that is not listed.",
        max_length=300,
    )
    items = [Item(situation.problem, tone=Tone.WARN)] if situation.problem else []
    if not found:
        items.append(Item("No Zigbee stick was recognised. Plug one in, best on an extension cable, and look again."))
    items.append(Item("The hub sends a few bytes to the port that you choose. A network that is on the stick is kept."))
    fields = (Field("port", "Stick", FieldKind.CHOICE, chosen, options=options), address) if listed else (address,)
    buttons = Button(CONNECT, "Connect"), Button(CHOOSE, "Look again", skips_fields=True)
    return Step(items=tuple(items), fields=fields, buttons=buttons)


def _connect(request: FlowRequest) -> Step:
    chosen = request.values.get("port") or _OTHER
    typed = request.values.get("address")
    if chosen == _OTHER and not typed:
        raise ContractError("choose a stick, or type its port or address")
    was_typed_now = typed and typed != request.situation.settings.get("port")  # the form begins with the present one
    if chosen != _OTHER and was_typed_now and sticks.parse_port(str(typed)) != chosen:
        raise ContractError(f'to use that address, choose "{_OTHER_LABEL}"; to use the stick, leave the address empty')
    port = sticks.parse_port(str(typed) if chosen == _OTHER else chosen)
    # What was set by hand for one stick would not suit the next.
    stale = ("radio", "baudrate", "flow_control") if port != request.situation.settings.get("port") else ()
    cleared = (Setting((key,)) for key in stale if key in request.situation.settings)
    return Step(settings=(Setting(("port",), port), *cleared), next=WAIT)
