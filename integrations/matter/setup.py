"""The steps that choose a Matter Server. Looking at them imports no more of the plugin than this."""

import time
from dataclasses import replace

from engine_sdk import ContractError
from engine_sdk.flows import (
    START,
    Button,
    Conflict,
    Field,
    Finding,
    FlowRequest,
    Item,
    OperationRequest,
    Progress,
    Result,
    Setting,
    Situation,
    Step,
    Tone,
)
from integrations.matter import appliance

ADD = "matter.add"
CONNECT = "connect"
ASK_CODE = "code"


async def run_flow(request: FlowRequest) -> Step:
    if request.step != CONNECT:
        needs = "Matter needs a Matter Server, a program that runs beside the hub or on another machine of yours."
        if request.situation.appliance and not appliance.obstacle():
            needs = "Matter needs a Matter Server. The one on this machine starts when you connect to it."
        return server_form(request, Item(needs))
    from integrations.matter.link import MatterLink
    from integrations.wire.errors import LinkError, shape_errors_as_link_error
    from integrations.wire.http import open_session

    address = MatterLink.parsed(request.values.get("address") or request.state["address"])
    is_own = request.situation.appliance and address == MatterLink.parsed(appliance.ADDRESS)
    if is_own and (obstacle := appliance.obstacle()):
        raise ContractError(obstacle)
    try:
        async with open_session() as session:
            with shape_errors_as_link_error():
                met = await MatterLink.introduce(session, address)
    except LinkError as error:
        if is_own:
            return _wait_for_start(request)
        raise ContractError(f"The Matter Server at {address} {error}.") from None
    settings = Setting(("address",), str(address)), Setting(("id",), met.identity)
    return Step(
        settings=settings, notice="The Matter Server is connected.", next=ASK_CODE if request.flow == ADD else START
    )


def _wait_for_start(request: FlowRequest) -> Step:
    since = request.state.get("since") or time.monotonic()
    if time.monotonic() - since < appliance.START_SECONDS:
        progress = Progress("The Matter Server is starting. This can take a few minutes.")
        return Step(progress=progress, next=CONNECT, state={"address": appliance.ADDRESS, "since": since})
    failure = Item("The Matter Server did not start. Its log: journalctl -u engine-matter-server", tone=Tone.BAD)
    return replace(server_form(request, failure), state={"since": None})


async def checkup(situation: Situation) -> list[Finding]:
    uses_own = situation.appliance and appliance.ADDRESS in situation.settings.get("address", "")
    if uses_own and (obstacle := appliance.obstacle()):
        return [Finding("matter", "failed", "There is no Matter Server.", obstacle)]
    return []


async def run_operation(request: OperationRequest) -> Result:
    raise Conflict(request.situation.problem or "Matter is not set up. Begin with: engine flows run matter.add")


def server_form(request: FlowRequest, *items: Item) -> Step:
    address = str(request.situation.settings.get("address", appliance.ADDRESS))
    field = Field("address", "Address of the Matter Server", default=address, required=True, max_length=300)
    if request.situation.appliance and (obstacle := appliance.obstacle()):
        items = *items, Item(obstacle, tone=Tone.WARN)
    return Step(items=items, fields=(field,), buttons=(Button(CONNECT, "Connect"),))
