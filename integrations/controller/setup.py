"""The owner's view of the controllers, as a flow and as `engine controllers`. With no `boards`, none is running."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from engine_sdk.flows import (
    START,
    Button,
    Field,
    FieldKind,
    FlowRequest,
    Item,
    ItemKind,
    NotFound,
    OperationRequest,
    Option,
    Result,
    Situation,
    Step,
    Tone,
)
from integrations.controller import ports

FLOW = "controllers.manage"
MESSAGES_SHOWN = 40
ADOPTION_SECONDS = 6.0  # a board that resets when its port is opened takes two of them
_LOOK_EVERY = 0.25
_TONES = {"connected": Tone.GOOD, "connecting": Tone.BUSY}

Json = dict[str, Any]


class ShownBoard(Protocol):
    """A running board."""

    def describe(self) -> Json: ...

    def messages(self, after: int) -> list[Json]: ...


async def run_operation(request: OperationRequest, boards: Mapping[str, ShownBoard] = {}) -> Result:
    arguments = request.arguments
    table = request.situation.settings
    if request.operation == "controllers.list":
        return _list(boards)
    if request.operation == "controllers.adopt":
        setting = ports.adoption(table, arguments["name"], arguments["port"], arguments.get("baud"))
        data = {"name": setting.keys[-1], "port": setting.value["port"]}
        shown = {"name": setting.keys[-1], "wait": True}
        return Result(data=data, settings=(setting,), then="controllers.show", then_arguments=shown)
    if request.operation == "controllers.forget":
        name = (setting := ports.removal(table, arguments["name"])).keys[-1]
        return Result(data={"name": name}, items=(Item(f"{name} is forgotten."),), settings=(setting,))
    board = boards[ports.among(boards, arguments["name"])]
    if request.operation == "controllers.traffic":
        messages = board.messages(arguments.get("after", 0))
        return Result(
            data={"messages": messages}, items=tuple(Item(_line(message), ItemKind.CODE) for message in messages)
        )
    for _ in range(round(ADOPTION_SECONDS / _LOOK_EVERY) if arguments.get("wait") else 0):
        await asyncio.sleep(_LOOK_EVERY)
        if board.describe()["state"] != "connecting":
            break
    described = board.describe()
    heading = Item(described["name"], ItemKind.HEADING, status=described["state"])
    return Result(data=described, items=(heading, *_details(described)))


async def run_flow(request: FlowRequest, boards: Mapping[str, ShownBoard] = {}) -> Step:
    values = request.values
    table = request.situation.settings
    if request.step == "adopt":
        is_unused = not table.get("boards")  # then adopting turns the plugin on, and opens no other port
        setting = ports.adoption({} if is_unused else table, values["name"], values["port"], None)
        return Step(settings=(setting,), next=START, notice=f"Adopted {setting.keys[-1]}.")
    if request.step == "forget":
        setting = ports.removal(table, request.state["name"])
        return Step(settings=(setting,), next=START, notice=f"Forgot {setting.keys[-1]}.")
    with contextlib.suppress(NotFound):
        return _one(boards[ports.among(boards, values.get("name", ""))])
    return _all(boards, request.situation)


def _list(boards: Mapping[str, ShownBoard]) -> Result:
    described = [boards[name].describe() for name in sorted(boards)]
    free = ports.free_ports(board["address"] for board in described)
    items = [_row(board, flow="") for board in described] or [Item("No controller has been adopted.")]
    if free:
        items.append(Item("Not adopted, and so left alone (engine controllers adopt NAME PORT):"))
        items += (Item(kind=ItemKind.ROW, label=port) for port in free)
    return Result(data={"controllers": described, "ports": free}, items=tuple(items))


def _all(boards: Mapping[str, ShownBoard], situation: Situation) -> Step:
    described = [boards[name].describe() for name in sorted(boards)]
    items = [
        Item(
            "A controller runs the fast loop itself, and goes to its safe state if the hub falls silent. "
            "The hub opens no serial port until you adopt it."
        ),
        *([Item(situation.problem, tone=Tone.BAD)] if situation.problem and not boards else []),
        *(_row(board, FLOW) for board in described),
    ]
    if not (free := ports.free_ports(board["address"] for board in described)):
        return Step(items=(*items, Item("No other serial port is here. Plug a board in, and look again.")))
    warning = (
        "Only a board that runs the controller firmware. "
        "Never your Zigbee stick or meter cable: the hub writes to the port."
    )
    options = tuple(Option(port, Path(port).name) for port in free)
    naming = "Its devices are named after it: greenhouse gives greenhouse_heater."
    fields = (
        Field("port", "Port", FieldKind.CHOICE, required=True, hint=warning, options=options),
        Field("name", "Name", required=True, hint=naming, max_length=ports.MAX_NAME),
    )
    heading = Item("Adopt a serial port", ItemKind.HEADING)
    return Step(items=(*items, heading), fields=fields, buttons=(Button("adopt", "Adopt"),))


def _one(board: ShownBoard) -> Step:
    described = board.describe()
    name = described["name"]
    items = list(_details(described))
    if lines := [_line(message) for message in board.messages(0)[-MESSAGES_SHOWN:]]:
        items.append(Item("\n".join(lines), ItemKind.CODE, "The last messages, from the hub (>) and to it (<)"))
    question = f"Forget {name}? Its outputs go to their safe states, and goals that use them will miss them."
    title = name.replace("_", " ").capitalize()
    return Step(title=title, items=tuple(items), buttons=(Button("forget", "Forget", question),), state={"name": name})


def _row(board: Json, flow: str) -> Item:
    about = ", ".join(filter(None, (board["firmware"], board["problem"] or board["address"])))
    tone = _TONES.get(board["state"], Tone.BAD)
    return Item(about, ItemKind.ROW, board["name"], board["state"], tone, flow=flow, values={"name": board["name"]})


def _details(board: Json) -> Iterator[Item]:
    tone = _TONES.get(board["state"], Tone.BAD)
    yield Item(board["address"], ItemKind.ROW, board["firmware"] or "Not met yet", board["state"], tone)
    if board["problem"]:
        yield Item(board["problem"], ItemKind.ROW, "Problem")
    if board["state"] == "connected":
        yield Item(f"{_span(board['uptime'])} ago, {board['booted']}", ItemKind.ROW, "Booted")
        if board["round_trip_ms"] is not None:
            yield Item(f"{board['round_trip_ms']:g} ms", ItemKind.ROW, "Round trip")
        yield Item(
            "{frames} heard, {noise} damaged or noise, {resent} sent again".format_map(board), ItemKind.ROW, "Frames"
        )
    if board["channels"]:
        yield Item("Channels", ItemKind.HEADING)
    for channel in board["channels"]:
        text = f"{channel['kind'].capitalize()}: {channel['state'] or 'unreachable'}"
        if channel["lease"]:
            longest = channel["max_run"] and f"runs for at most {_span(channel['max_run'])}"
            terms = f"Safe state {channel['safe']}", f"lease {_span(channel['lease'])}", channel["range"], longest
            text += ". " + "; ".join(filter(None, terms))
        yield Item(text, ItemKind.ROW, entity=channel["entity"])


def _line(message: Json) -> str:
    return f"{message['at'][11:23]} {'>' if message['sent'] else '<'} {message['text']}"


def _span(seconds: float) -> str:
    size, unit = next((scale for scale in ((86_400, "d"), (3600, "h"), (60, "m")) if seconds >= 2 * scale[0]), (1, "s"))
    return f"{round(seconds / size, 1):g}{unit}"
