"""Who did something. Every command, operation and journal entry has an actor."""

from enum import StrEnum
from typing import NamedTuple


class ActorKind(StrEnum):
    PERSON = "person"
    ASSISTANT = "assistant"
    """A program that asks for a person, under the name of its token."""
    GOAL = "goal"
    STRATEGY = "strategy"
    ROUTINE = "routine"
    PLUGIN = "plugin"
    HUB = "hub"
    """The hub on its own authority, as when it ends a run."""


IN_PERSON = (ActorKind.PERSON, ActorKind.ASSISTANT)
"""Those whose commands need no mandate, and to whom everyday goals yield."""
_KINDS_BY_PREFIX = {"enrollment": ActorKind.STRATEGY, "routine": ActorKind.ROUTINE}
_WITH_A_GOAL = (ActorKind.GOAL, ActorKind.STRATEGY, ActorKind.ROUTINE)


class Actor(NamedTuple):
    """Who did something, such as a person, a goal, a plugin or the hub itself."""

    kind: ActorKind
    name: str
    """A person's, assistant's or plugin's name, else the id of the goal that the actor keeps or would keep."""

    @classmethod
    def of_goal(cls, goal_id: str) -> "Actor":
        """The goal itself, or the strategy or routine that it belongs to."""
        prefix, separator, _ = goal_id.partition("_")
        return cls(_KINDS_BY_PREFIX.get(prefix, ActorKind.GOAL) if separator else ActorKind.GOAL, goal_id)

    @classmethod
    def parse(cls, text: str) -> "Actor":
        kind, _, name = text.partition(":")
        return cls(ActorKind(kind), name)

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def goal_id(self) -> str | None:
        return self.name if self.kind in _WITH_A_GOAL else None

    @property
    def label(self) -> str:
        """The actor within a sentence."""
        if self.goal_id:
            return f"the goal {self.name}"
        if self.kind is ActorKind.ASSISTANT:
            return f"the {self.name}" if "assistant" in self.name.split("_") else f"the assistant {self.name}"
        return f"the {self.name}" if self == OWNER or self.kind is not ActorKind.PERSON else self.name

    @property
    def title(self) -> str:
        """The actor at the start of a sentence."""
        if self.kind is ActorKind.PERSON and self != OWNER:
            return " ".join(word[:1].upper() + word[1:] for word in self.name.split("_"))
        return self.label[:1].upper() + self.label[1:]


OWNER = Actor(ActorKind.PERSON, "owner")
HUB = Actor(ActorKind.HUB, "hub")
