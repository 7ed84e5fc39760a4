"""Which of several actors gets an entity that they share."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hub.plugins.registry import Capability


class Claim(NamedTuple):
    """How one goal wants an entity to be."""

    goal_id: str
    entity_id: str
    domain: str
    parameters: Mapping[str, Any]
    needed: bool
    priority: int
    guarded: bool
    """It is what the goal is for, not its `otherwise` or `fallback`."""
    rests: bool
    firm: bool = False
    """Its goal protects the house and yields to no person, so a person's command against it is refused."""

    @property
    def rank(self) -> tuple[bool, int, bool, bool, str]:
        # Where neither goal needs the entity, the higher one is a safety net under the other, and keeps out.
        return self.needed, self.priority if self.needed else -self.priority, self.guarded, self.rests, self.goal_id


def claim_of(
    name: str,
    entity_id: str,
    parameters: Mapping[str, Any],
    capability: Capability,
    *,
    needed: bool = True,
    priority: int = 0,
    guarded: bool = True,
    firm: bool = False,
) -> Claim:
    domain = capability.spec.conflict_domain
    rests = capability.rests(parameters)
    return Claim(name, entity_id, domain, parameters, needed, priority, guarded, rests, firm)


class ClaimBoard:
    """The claims of all goals, by entity."""

    def __init__(self) -> None:
        self._claims: dict[str, tuple[Claim, ...]] = {}

    def replace(self, goal_id: str, old: Iterable[Claim], new: Iterable[Claim]) -> None:
        for claim in old:
            if others := tuple(other for other in self._claims.pop(claim.entity_id, ()) if other.goal_id != goal_id):
                self._claims[claim.entity_id] = others
        for claim in new:
            self._claims[claim.entity_id] = (*self._claims.get(claim.entity_id, ()), claim)

    def on(self, entity_id: str, but: str | None = None) -> list[Claim]:
        claims = self._claims.get(entity_id, ())
        return (
            [] if len(claims) == 1 and claims[0].goal_id == but else [claim for claim in claims if claim.goal_id != but]
        )


def winner_over(claim: Claim, rivals: Iterable[Claim], capability: Capability) -> Claim | None:
    """The strongest rival that outranks the claim and cannot hold beside it."""
    stronger = (rival for rival in rivals if rival.rank > claim.rank and conflict(claim, rival, capability))
    return max(stronger, key=lambda rival: rival.rank, default=None)


def conflict(one: Claim, other: Claim, capability: Capability) -> bool:
    if one.domain != other.domain:
        return False
    shared = one.parameters.keys() & other.parameters.keys()
    if one.rests != other.rests or any(one.parameters[name] != other.parameters[name] for name in shared):
        return True
    # With no rest to go by, two different parameters may well be two words for one thing.
    return not shared and not capability.rest
