"""The owner's operations on flows. Each flow and each plugin's operation has its own role, which is checked besides."""

from typing import Annotated

from pydantic import Field

from hub.control.connections.flows import declared
from hub.control.hub import Hub, Json
from hub.control.results.flows import DismissedOffer, FlowInfo, FlowList, FlowStep, PluginResult
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.words import suggestion

Short = Annotated[str, Field(max_length=300)]
Given = Annotated[dict[Short, Annotated[str, Field(max_length=1000)]], Field(max_length=20)]


async def flows(hub: Hub, *, account: Account = THE_OWNER) -> FlowList:
    """The flows that this person may use, and those that plugins suggest now."""
    from hub.control.connections.flows.offers import offers

    listed: list[FlowInfo] = [
        {
            "id": spec.id,
            "plugin": plugin,
            "title": spec.title,
            "description": spec.description,
            "adds_devices": spec.adds_devices,
        }
        for plugin, spec in declared.flows(hub.host.catalog).values()
        if account.has_role(declared.role_of(spec))
    ]
    return {"flows": listed, "offers": await offers(hub, account)}


async def start(
    hub: Hub, flow: Short, values: Given | None = None, address: Short = "", *, account: Account = THE_OWNER
) -> FlowStep:
    """A flow's first step. `address` is the one under which the person reaches the hub."""
    from hub.control.connections.flows import runner

    return await runner.start(hub, flow, values or {}, address, account)


async def answer(
    hub: Hub,
    flow: Short,
    run: Annotated[str, Field(pattern="^[0-9a-f]{16}$")],
    turn: int,
    button: Short = "",
    answers: dict[str, str | bool | int | None] | None = None,
    values: Given | None = None,
    address: Short = "",
    *,
    account: Account = THE_OWNER,
) -> FlowStep:
    """Press a button of the step that came with this `run`, `turn` and `values`. Returns the next step."""
    from hub.control.connections.flows import runner

    return await runner.answer(
        hub, flow, values or {}, address, account, run_id=run, turn=turn, button=button, typed=answers or {}
    )


async def show(hub: Hub, run: Short, *, account: Account = THE_OWNER) -> FlowStep:
    """The step at which a flow now is."""
    from hub.control.connections.flows import runner

    return await runner.look(hub, run, account)


async def cancel(hub: Hub, run: Short, *, account: Account = THE_OWNER) -> FlowStep:
    from hub.control.connections.flows import runner

    return await runner.cancel(hub, run, account)


async def dismiss(hub: Hub, offer: Short, *, account: Account = THE_OWNER) -> DismissedOffer:
    """Dismiss an offer. It comes back only with other values."""
    from hub.control.connections.flows import offers

    return await offers.dismiss(hub, offer, account)


async def call(
    hub: Hub, operation: Short, arguments: Json | None = None, *, account: Account = THE_OWNER
) -> PluginResult:
    """A plugin's operation: its `data`, and the same as `items` for people."""
    from hub.control.connections.flows import plugin_operations

    if operation not in (known := declared.operations(hub.host.catalog)):
        raise Refusal(Cause.UNKNOWN_NAME, f"no plugin has an operation {operation!r}{suggestion(operation, known)}")
    return await plugin_operations.perform(hub, known[operation], arguments or {}, account)
