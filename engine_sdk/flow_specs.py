"""The flows and operations that a manifest declares. The hub lists them without importing the plugin."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class NeededRole(StrEnum):
    """The lowest role that may use a flow or an operation."""

    OWNER = "owner"
    MEMBER = "member"


@dataclass(frozen=True, slots=True, kw_only=True)
class FlowSpec:
    """A dialogue of one or more steps, on the page and the command line."""

    id: str
    """Two lowercase words with a dot, as in `barn.connect`. Under Plugins, "Set up" leads to a plugin's first flow."""
    title: str
    description: str = ""
    role: NeededRole = NeededRole.OWNER
    path: str = ""
    """With one, such as `/settings/barn`, it has that address on the page and an entry in the menu."""
    icon: str = "plug"
    adds_devices: bool = False
    """It is listed where the owner adds a device."""
    welcome: bool = False
    """It is a step of the first visit."""
    offered: bool = False
    """The hub asks `offers` whether to suggest it."""
    service_types: tuple[str, ...] = ()
    """The mDNS types whose announcements the plugin gets in `Situation.announcements`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class OperationSpec:
    """One call with arguments and a result: `barn.feed` is `engine barn feed` and `POST /api/v1/barn/feed`."""

    id: str
    description: str
    role: NeededRole = NeededRole.OWNER
    read_only: bool = False
    """It changes nothing and tells no secret, so it is a GET."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema of an object. On the command line those that are `required` are given in order, others as options."""
    result: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema of `Result.data`, for the API's description."""
    command: str = ""
    """Its word on the command line, if that is not the last of its id."""
    default: bool = False
    """It is also what the first word does alone, as in `engine barn`. It has no required argument."""
    follow: str = ""
    """A list in its data, with one item for each entry. The command keeps asking, with the last `number` as `after`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HintSpec:
    """What to tell the owner about something that is announced by mDNS, unless another plugin adopts it."""

    service_type: str
    kind: str
    advice: str
