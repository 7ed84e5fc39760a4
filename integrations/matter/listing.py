"""The server's nodes for the owner: seeing them, and removing one."""

from typing import Any

from engine_sdk import ContractError
from engine_sdk.flows import (
    START,
    Button,
    FlowRequest,
    Item,
    ItemKind,
    NotFound,
    OperationRequest,
    Result,
    Step,
    Tone,
)
from integrations.matter import setup
from integrations.matter.clusters import AGGREGATOR
from integrations.matter.link import MatterLink
from integrations.matter.node import MatterNode
from integrations.matter.parts import device_of
from integrations.wire.errors import LinkError, shape_errors_as_link_error

REMOVE_SECONDS = 15.0
_DEVICE_FLOW = "matter.device"
_SURE = "Remove it? Goals that use it stop working, and a bridge takes its devices with it. Other apps keep it."


async def run_flow(request: FlowRequest, link: MatterLink) -> Step:
    if request.flow != _DEVICE_FLOW:
        problem = [Item(link.problem, tone=Tone.BAD)] if link.problem else []
        add = Item(kind=ItemKind.ROW, label="Add a Matter device", flow=setup.ADD)
        return setup.server_form(request, *problem, add, *_rows(link, _DEVICE_FLOW))
    if request.step != START:
        return Step(items=(Item(await _remove(request.state["node"], link), tone=Tone.GOOD),))
    link.require_connection()
    node = next((node for id, node in link.nodes.items() if str(id) == request.values.get("node")), None)
    if node is None:
        return Step(items=tuple(_rows(link, _DEVICE_FLOW)) or (Item("There is no Matter device."),))
    about = _about(node, link)
    entities = (id for id in link.devices_of(node.id).values() if id != about.get("entity"))
    behind = [Item(kind=ItemKind.ROW, entity=id) for id in entities]
    return Step(
        items=(_row(about), *([Item("Behind it", ItemKind.HEADING)] if behind else []), *behind),
        buttons=(Button("remove", "Remove", confirm=_SURE),),
        state={"node": node.id},
    )


async def run_operation(request: OperationRequest, link: MatterLink) -> Result:
    link.require_connection()
    if request.operation == "matter.remove":
        id = request.arguments["node"]
        return Result(data={"removed": id}, items=(Item(await _remove(id, link)),))
    return Result(data={"nodes": _listed(link)}, items=tuple(_rows(link)) or (Item("There is no Matter device."),))


def _listed(link: MatterLink) -> list[dict[str, Any]]:
    return [_about(node, link) for _, node in sorted(link.nodes.items())]


def _about(node: MatterNode, link: MatterLink) -> dict[str, Any]:
    own = device_of(link.resolver.identity or "", node)
    devices = link.devices_of(node.id)
    is_bridge = any(AGGREGATOR in endpoint.types for endpoint in node.present().values())
    return {
        "node": node.id,
        "name": own.name,
        "model": own.model,
        "reachable": node.available and link.connected_at is not None,
        "bridged_devices": len(devices.keys() - {own}) if is_bridge else None,
    } | ({"entity": devices[own]} if own in devices else {})


def _caption(about: dict[str, Any]) -> str:
    count = about["bridged_devices"]
    behind = "" if count is None else f", a bridge with {count} device{'' if count == 1 else 's'}"
    return f"Node {about['node']}: {about['model'] or about['name']}{behind}"


def _row(about: dict[str, Any], flow: str = "") -> Item:
    status, tone = ("reachable", Tone.GOOD) if about["reachable"] else ("not reachable", Tone.WARN)
    label = "" if "entity" in about else about["name"]
    values = {"node": str(about["node"])} if flow else {}
    return Item(_caption(about), ItemKind.ROW, label, status, tone, about.get("entity", ""), flow, values)


def _rows(link: MatterLink, flow: str = "") -> list[Item]:
    return [_row(about, flow) for about in _listed(link)]


async def _remove(id: int, link: MatterLink) -> str:
    """The server forgets the node at once, and then tries to tell it, without saying whether it could."""
    link.require_connection()
    if id not in link.nodes:
        raise NotFound(f"There is no Matter node {id}. See: engine matter list")
    was_told = link.nodes[id].available
    try:
        with shape_errors_as_link_error():
            await link.server.ask("remove_node", REMOVE_SECONDS, node_id=id)
    except LinkError as error:
        if id in link.nodes:
            raise ContractError(f"{link.title} {error}.") from None
        was_told = False
    untold = " It could not be told, so reset it, or take the server off its list in another app."
    return f"Node {id} is removed.{'' if was_told else untold}"
