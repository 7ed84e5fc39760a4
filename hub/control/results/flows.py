"""Results of the plugins' flows and operations. An item, a field and a button have the keys of the SDK's classes."""

from typing import Any, Literal

from typing_extensions import TypedDict

FlowStatus = Literal["form", "progress", "done", "again", "failed"]
"""`again` is over too: the first step is to be shown anew."""


class FlowInfo(TypedDict):
    id: str
    plugin: str
    title: str
    description: str
    adds_devices: bool


class FlowOffer(TypedDict):
    id: str
    flow: str
    text: str
    values: dict[str, str]


class FlowList(TypedDict):
    flows: list[FlowInfo]
    offers: list[FlowOffer]


class DismissedOffer(TypedDict):
    dismissed: FlowOffer


class FlowProgress(TypedDict):
    text: str
    fraction: float | None


class FlowStep(TypedDict):
    flow: str
    values: dict[str, str]
    run: str
    turn: int
    status: FlowStatus
    title: str
    notice: str
    error: str
    items: list[dict[str, Any]]
    fields: list[dict[str, Any]]
    buttons: list[dict[str, Any]]
    progress: FlowProgress | None


class NextOperation(TypedDict):
    operation: str
    arguments: dict[str, Any]


class PluginResult(TypedDict):
    data: dict[str, Any]
    items: list[dict[str, Any]]
    then: NextOperation | None
