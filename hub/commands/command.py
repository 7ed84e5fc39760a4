"""What an actor asks of a device, and the answer that it gets at once."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine_sdk import WorldSnapshotV2
from hub.actors import Actor
from hub.authority.mandate import Mandate
from hub.authority.policy import Objection
from hub.commands.claims import Claim
from hub.goals.compiler import USUAL_YIELD
from hub.reasons import Reason
from hub.world.scope import Scope

Parameters = Mapping[str, Any]
"""By name, values of the types that the capability family's schema gives."""


SECURED_YIELD = 120.0


class CommandCause(NamedTuple):
    """Why a command is given. The journal keeps it for `engine why`."""

    purpose: str
    rationale: str = ""
    proposed_by: str = ""
    effect_id: str = "command"
    evidence: tuple[Scope, WorldSnapshotV2] | None = None
    """The readings that it was decided on. None stands for the entity's own, as they are now."""


class Yielding(NamedTuple):
    """How an actor gives way to a person who has moved a device."""

    seconds: float = USUAL_YIELD
    stated: bool = False
    """The owner chose these seconds, so no default for a kind of device replaces them."""
    since: float = 0
    """What a person did before this no longer counts."""


@dataclass(slots=True)
class CommandTerms:
    """What a goal, strategy or routine sends with a command: its mandate, its claim, how it yields, its budgets."""

    mandate: Mandate
    claim: Claim
    yielding: Yielding = field(default_factory=Yielding)
    since: float = 0
    """Tries made before this no longer count."""
    protective: bool = False
    """It overrules `min_on`."""
    urgent: bool = False
    latched: bool = False
    """Its intent may use the space that is kept for a full disk."""
    approved: bool = False
    """The owner has approved this very command, once."""
    resumed: bool = False
    """The actor was at work before the hub started, and waits to hear from a device that is probably as it left it."""
    wanted_until: float = math.inf
    """When the actor is known to want the entity at rest again."""
    on_release: Parameters = field(default_factory=dict)
    """What to send when the actor lets go. With any, the command begins a run."""
    pressed_at: float | None = None
    """When a person pressed the key that this command answers. It then counts as theirs: it puts the device on hold,
    and gives way only to a protective goal and to what a person does later."""
    constraint: Callable[[], Iterable[Objection]] = tuple
    actions_per_hour: int | None = None
    brain_calls_per_day: int | None = None


class Command(NamedTuple):
    """What an actor asks of one entity, and why."""

    actor: Actor
    entity_id: str
    parameters: Parameters
    cause: CommandCause
    family: str = ""
    """Empty for the first of the entity's families that takes the parameters."""
    terms: CommandTerms | None = None
    """None for a person or the hub itself, whose mandate is for this one command."""
    repeats: bool = False
    """The service is trying a person's unanswered command again."""
    fade: float | None = None
    """The seconds over which to spread the change. A device that cannot, or may not be told so, changes at once."""


class Verdict(NamedTuple):
    """How a command stands. The sentence holds no live value, so it changes only when the situation does."""

    code: Reason
    text: str = ""
    until: float | None = None
    """When what holds it up will end, where that is worth telling."""
    again_at: float = math.inf
    """When submitting it again may give another answer, although nothing else has changed."""
    sent: bool = False
    """This very submission is being recorded and sent."""
    stands: bool = False
    """This submission or an earlier, equal one is on its way out, and is still allowed."""
    proposal_id: str = ""
    shadow: Mapping[str, Any] | None = None
    """The journal's entry for what would have been sent, were the hub not only observing."""
    detail: str = ""
    """What the code does not tell: the id of the goal that is in its way, a door's name, or an objection's words."""

    @property
    def needless(self) -> bool:
        """The entity is as asked, or as near to that as it gets."""
        return self.code is Reason.ALREADY_SO or self.code is Reason.NEAR_ENOUGH
