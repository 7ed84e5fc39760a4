"""What a person may see and do.

    account.sees(layout, id)                   a room, a device or a part of one
    account.may_send(hub, entity, parameters)  a command, as far as the person's rights go
    operations.allowed(account, "goals.pause") an operation

In a template, `account` is the person who is signed in, and the first and last are `sees(id)` and `may("goals.pause")`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from engine_sdk import EntityV1, RiskClass, Value
from hub.actors import OWNER, Actor, ActorKind
from hub.control import doors
from hub.control.hub import Hub
from hub.errors import Cause, Refusal
from hub.sentences.formats import USUAL, Formats
from hub.words import phrase
from hub.world.layout import Layout, device_id

UserRole = Literal["owner", "member", "guest"]
ROLES: tuple[UserRole, ...] = ("owner", "member", "guest")
"""Each may do all that the next one may."""


@dataclass(frozen=True)
class Account:
    """A person who uses the hub, with their rights."""

    name: str
    role: UserRole
    label: str = ""
    """The name as it was typed."""
    rooms: frozenset[str] = frozenset()
    """A guest's areas, by id, so that a rename changes nothing."""
    until: float | None = None
    """When a guest's stay ends, in POSIX seconds."""
    high_risk: bool = False
    """Whether a member, a guest or an assistant may unlock a lock and open a gate."""
    favourites: tuple[str, ...] = ()
    """The devices that Home shows them, by id."""
    formats: Formats = USUAL
    assistant: str = ""
    """The name of the assistant that asks with this person's token, if one does."""

    @property
    def actor(self) -> Actor:
        return Actor(ActorKind.ASSISTANT, self.assistant) if self.assistant else Actor(ActorKind.PERSON, self.name)

    def has_role(self, role: UserRole) -> bool:
        """Return whether the account has that role or a higher one."""
        return ROLES.index(self.role) <= ROLES.index(role)

    def require(self, role: UserRole, what: str = "this") -> None:
        if not self.has_role(role):
            who = "an owner" if role == "owner" else "an owner or a member"
            raise Refusal(Cause.NOT_PERMITTED, f"{what} is for {who}, and {self.name} is a {self.role}")

    def sees(self, layout: Layout, id: str | None) -> bool:
        """Whether the area, device or entity with this id is open to the person. Only a guest sees less than all."""
        if self.role != "guest":
            return True
        entity = layout.entities.get(id or "")
        placed = layout.devices.get(device_id(entity) if entity else id or "")
        return (placed.area if placed else id) in self.rooms

    def may_send(self, hub: Hub, entity: EntityV1, parameters: Mapping[str, Value]) -> bool:
        return self.objection(hub, entity, parameters) is None

    def objection(self, hub: Hub, entity: EntityV1, parameters: Mapping[str, Value]) -> str | None:
        """Why the person may not give this command, if they may not."""
        if self.role == "owner" and not self.assistant:
            return None
        if not self.sees(hub.layout, entity.id):
            return f"that is not in a room of {self.name}"
        name = hub.layout.label(entity.id)
        if entity.diagnostic and self.role == "guest":
            return f"{name} is a setting, which a guest cannot change"
        if not self.high_risk and _may_open(hub, entity, parameters):
            return f"{self.actor.title} may not set {name} to {phrase(parameters)}; an owner can allow locks and gates"
        if not _has_high_risk(hub, entity):  # anyone may lock and close
            return self.objection_to_effects(hub, entity.id, name)
        return None

    def objection_to_effects(self, hub: Hub, entity_id: str, name: str) -> str | None:
        """An assistant that may not open a door may not have a goal open it either."""
        if self.assistant and not self.high_risk and entity_id in doors.triggers(hub):
            return f"{name} can set off a goal that unlocks or opens, which an owner has not allowed {self.actor.label}"
        return None


def _may_open(hub: Hub, entity: EntityV1, parameters: Mapping[str, Value]) -> bool:
    if any(capability.risk(parameters) is RiskClass.HIGH for capability in hub.registry.capabilities(entity)):
        return True
    return not _has_high_risk(hub, entity) and guards_a_door(hub, entity)


def guards_a_door(hub: Hub, entity: EntityV1) -> bool:
    """A lock's other parts count too, but for a light: a button may unlatch it, and a setting may keep it open."""
    if entity.entity_type == "light":
        return _has_high_risk(hub, entity)
    return any(_has_high_risk(hub, part) for part in hub.layout.parts(device_id(entity)))


def _has_high_risk(hub: Hub, entity: EntityV1) -> bool:
    specs = (capability.spec for capability in hub.registry.capabilities(entity))
    return bool(entity.high_risk) or any(spec.high_risk_schema or spec.risk_class is RiskClass.HIGH for spec in specs)


THE_OWNER = Account(OWNER.name, "owner", "Owner")
"""Whoever has the hub's shell."""
