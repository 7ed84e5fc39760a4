"""From something on the network to a plugin's settings. Finding a thing grants nothing, and sends it no secret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from engine_sdk.canonical import ContractError


@dataclass(frozen=True, slots=True)
class Announcement:
    """What something says of itself by mDNS, or an address that the owner typed. Anyone can announce anything."""

    address: str
    """`host:port` if it was announced."""
    name: str = ""
    service_type: str = ""
    """One of a manifest's `service_types`; empty for a typed address."""
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Adoption:
    """The settings with which a plugin would reach something."""

    name: str
    keys: tuple[str, ...]
    """The way from the plugin's table to the one that `settings` belong in."""
    settings: Mapping[str, Any]
    """One that is None is removed."""
    secret_key: str | None = None
    """The setting that is to name the file with the secret, if it needs one."""


@dataclass(frozen=True, slots=True)
class Connection:
    """A device or service that a plugin's settings name, with the state of the connection to it."""

    name: str
    keys: tuple[str, ...]
    """The way from the plugin's table to its own."""
    address: str
    """Where it last answered."""
    connected: bool
    problem: str | None = None
    wants_secret: str | None = None
    """What to ask the owner for, as in "API key", once the one it has is refused."""
    lacks: tuple[str, ...] | None = None
    """What stands in the way of every write. None if its table has no `mode` and `allow`."""
    move: Adoption | None = None
    """The settings, with an `address`, that would follow it to where it is now announced, once the owner confirms."""


class SecretNeeded(ContractError):
    """The device answers, but needs a secret, or a different one. The text says where the owner can get it."""


@runtime_checkable
class Adopter(Protocol):
    """A plugin that can take on what is announced under its manifest's `service_types`."""

    async def adopt(self, settings: Mapping[str, Any], candidate: Announcement, secret: str | None) -> Adoption:
        """Try what the owner chose, and change nothing. It is called whether or not the plugin runs.

        Raise `ContractError`, in words for the owner, if it cannot be used.
        """

    def sight(self, announcement: Announcement) -> str | None:
        """The name of the connection that this claims to be, which may look for it there, with no secret."""

    def connections(self) -> Sequence[Connection]: ...
