"""Set-up flows and operations: what the hub asks, and what a plugin answers.

All of it is plain data, which `canonical_data` turns into JSON. The hub holds a flow's state between its steps, so a
flow outlives a restart of its plugin.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol, runtime_checkable

from engine_sdk.adoption import Announcement
from engine_sdk.canonical import ContractError
from engine_sdk.flow_specs import FlowSpec, HintSpec, NeededRole, OperationSpec

__all__ = [
    "START",
    "Button",
    "Conflict",
    "DataCopier",
    "Field",
    "FieldKind",
    "Finding",
    "FlowRequest",
    "FlowRunner",
    "FlowSpec",
    "HintSpec",
    "Item",
    "ItemKind",
    "NeededRole",
    "NotFound",
    "Offer",
    "Offerer",
    "OperationRequest",
    "OperationRunner",
    "OperationSpec",
    "Option",
    "Placement",
    "Progress",
    "Result",
    "Setting",
    "Situation",
    "Step",
    "Tone",
]

START = "start"
"""A flow's first step. It runs each time that the flow is looked at, so it must change nothing."""


class NotFound(ContractError):
    """There is nothing of that name."""


class Conflict(ContractError):
    """The request is sound, but cannot be met as things stand."""


class Tone(StrEnum):
    PLAIN = "plain"
    GOOD = "good"
    BUSY = "busy"
    WARN = "warn"
    BAD = "bad"


class ItemKind(StrEnum):
    TEXT = "text"
    """A paragraph. With a tone it is a banner."""
    HEADING = "heading"
    ROW = "row"
    """A line of a list: `label`, with `text` below and `status` beside it."""
    COPY = "copy"
    """A labelled value that is shown whole, with a button that copies it."""
    QR = "qr"
    """`text` as a QR code."""
    CODE = "code"
    """Lines in a fixed-width font."""


@dataclass(frozen=True, slots=True)
class Item:
    """A piece of text that a flow shows to the owner. It is never treated as markup."""

    text: str = ""
    kind: ItemKind = ItemKind.TEXT
    label: str = ""
    status: str = ""
    """A word or two beside a row or heading, in the colour of `tone`."""
    tone: Tone = Tone.PLAIN
    entity: str = ""
    """An entity's id. The row leads to its device, and with no label it has the device's name."""
    flow: str = ""
    """The row starts this flow, with `values`."""
    values: Mapping[str, str] = field(default_factory=dict)
    grant: bool = False
    """The row leads to where the owner chooses what of the house this plugin may use."""


class FieldKind(StrEnum):
    TEXT = "text"
    """Gives the text without its outer spaces."""
    SECRET = "secret"
    """Gives the text as it was typed, which is hidden."""
    INTEGER = "integer"
    """Gives a whole number, or None if it was left empty."""
    CHECKBOX = "checkbox"
    """Gives true or false."""
    CHOICE = "choice"
    """Gives the `value` of one of its options."""
    ROOM = "room"
    """Gives a room's name. The hub suggests those that it has."""
    FILE = "file"
    """Gives the text of a file of at most 512 KiB. A step has at most one."""


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    label: str = ""


@dataclass(frozen=True, slots=True)
class Field:
    """An input that a flow asks for. The hub checks the answer against it before the plugin sees it."""

    name: str
    label: str
    kind: FieldKind = FieldKind.TEXT
    default: str | int | bool | None = None
    required: bool = False
    hint: str = ""
    placeholder: str = ""
    options: tuple[Option, ...] = ()
    minimum: int = 0
    maximum: int = 2**31 - 1
    max_length: int = 1000


@dataclass(frozen=True, slots=True)
class Button:
    """Leads to another step. Enter presses a step's first button."""

    step: str
    label: str
    confirm: str = ""
    """A question to ask first, for what cannot be undone."""
    skips_fields: bool = False
    """It needs no answers, as "Back" does."""


@dataclass(frozen=True, slots=True)
class Progress:
    text: str
    fraction: float | None = None
    """From 0 to 1, if it is known."""
    on_cancel: str = ""
    """The step that runs if the person cancels or the flow is given up."""


@dataclass(frozen=True, slots=True)
class Setting:
    """A change to the plugin's table in `engine.toml`."""

    keys: tuple[str, ...]
    """The way to it from that table, as in `("devices", "porch", "address")`."""
    value: Any = field(default=None, repr=False)
    """None removes it."""
    secret: bool = False
    """The value goes into a file that only the hub can read, and the setting names that file."""


@dataclass(frozen=True, slots=True)
class Placement:
    """A name and a room for one of the plugin's devices. What is empty stays as it is."""

    device: str
    """Its `Device.id`, or the id of one of its entities. The hub waits up to 5 s for it to be observed."""
    name: str = ""
    room: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """A flow's answer. The hub first saves `settings` and `placements`, and then does one of these:

    - with `progress`: shows the step, and asks for `next` a second later;
    - with `next` alone: asks for that at once. If it is `START`, the flow is over and shows its first step again;
    - with `buttons`: shows the step, and waits for the person;
    - with `stay`: shows the last form again as it was typed, with the `notice`;
    - otherwise: shows the step, and the flow is over.
    """

    title: str = ""
    items: tuple[Item, ...] = ()
    fields: tuple[Field, ...] = ()
    buttons: tuple[Button, ...] = ()
    progress: Progress | None = None
    next: str = ""
    stay: bool = False
    notice: str = ""
    """A sentence on what has just gone well."""
    state: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """JSON to add to the flow's state. It stays in the hub's memory, and is shown to no one."""
    settings: tuple[Setting, ...] = ()
    """Saving them turns the plugin on, or starts it anew. If it will not start, all stays as it was."""
    placements: tuple[Placement, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Situation:
    """How the plugin stands in this hub."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Its table as `engine.toml` has it now, with `enabled` if that is there. It has not been checked."""
    running: bool = False
    problem: str | None = None
    hub_dir: str = ""
    data_dir: str = ""
    appliance: bool = False
    page_host: str = "127.0.0.1"
    """The address on which the hub's page listens."""
    announcements: tuple[Announcement, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class FlowRequest:
    flow: str
    step: str = START
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The last form's answers by field. For `START`, the texts of the link or offer, which anyone can have typed."""
    state: Mapping[str, Any] = field(default_factory=dict, repr=False)
    situation: Situation = field(default_factory=Situation)
    hub_address: str = ""
    """The name or address under which other machines reach the hub."""


@dataclass(frozen=True, slots=True, kw_only=True)
class OperationRequest:
    operation: str
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """They fit the operation's schema."""
    situation: Situation = field(default_factory=Situation)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """An operation's answer. The hub first saves `settings` and `placements`."""

    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON for the API and `--json`. To each object with an `entity`, the hub adds that entity's name as `device`."""
    items: tuple[Item, ...] = ()
    """The same for people."""
    settings: tuple[Setting, ...] = ()
    placements: tuple[Placement, ...] = ()
    then: str = ""
    """A read-only operation that the command line shows instead, called with `then_arguments`."""
    then_arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Offer:
    """A flow that the hub suggests unasked, as in "A Zigbee stick was found"."""

    flow: str
    text: str
    values: Mapping[str, str] = field(default_factory=dict)
    """For the flow's first step. An offer that was dismissed comes back only with other values."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A line of `engine doctor`. A set-up module gives its own with `async checkup(situation)`."""

    check: str
    verdict: Literal["ok", "warning", "failed", "skipped"]
    found: str
    advice: str | None = None


@runtime_checkable
class FlowRunner(Protocol):
    async def run_flow(self, request: FlowRequest) -> Step:
        """Answer within 30 s. A `ContractError` shows the last form again, as it was typed, with the error's text."""


@runtime_checkable
class OperationRunner(Protocol):
    async def run_operation(self, request: OperationRequest) -> Result:
        """Answer within 30 s. A `ContractError` refuses it; `NotFound` and `Conflict` say why."""


@runtime_checkable
class Offerer(Protocol):
    async def offers(self, situation: Situation) -> Sequence[Offer]:
        """Answer within 2 s. Only look: open no port, and send nothing."""


@runtime_checkable
class DataCopier(Protocol):
    """A plugin whose files may be half written at any moment, as a database is."""

    async def copy_data(self, folder: str) -> None:
        """Fill this empty folder with all that `data_dir` should hold after a restore. The hub allows 60 s for it."""
