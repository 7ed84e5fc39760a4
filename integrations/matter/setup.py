"""The steps that choose a Matter Server. Looking at them imports no more of the plugin than this."""

from engine_sdk import ContractError
from engine_sdk.flows import START, Button, Conflict, Field, FlowRequest, Item, OperationRequest, Result, Setting, Step

ADD = "matter.add"
CONNECT, ASK_CODE = "connect", "code"
_USUAL_ADDRESS = "127.0.0.1:5580"


async def run_flow(request: FlowRequest) -> Step:
    if request.step != CONNECT:
        needs = "Matter needs a Matter Server, a program that runs beside the hub or on another machine of yours."
        return server_form(request, Item(needs))
    from integrations.matter.link import MatterLink
    from integrations.wire.http import open_session
    from integrations.wire.trouble import Trouble, making_sense

    address = MatterLink.parsed(request.values["address"])
    try:
        async with open_session() as session:
            with making_sense():
                met = await MatterLink.introduce(session, address)
    except Trouble as trouble:
        raise ContractError(f"The Matter Server at {address} {trouble}.") from None
    settings = Setting(("address",), str(address)), Setting(("id",), met.identity)
    return Step(
        settings=settings, notice="The Matter Server is connected.", next=ASK_CODE if request.flow == ADD else START
    )


async def run_operation(request: OperationRequest) -> Result:
    raise Conflict(request.situation.problem or "Matter is not set up. Begin with: engine flows run matter.add")


def server_form(request: FlowRequest, *items: Item) -> Step:
    address = str(request.situation.settings.get("address", _USUAL_ADDRESS))
    field = Field("address", "Address of the Matter Server", default=address, required=True, max_length=300)
    return Step(items=items, fields=(field,), buttons=(Button(CONNECT, "Connect"),))
