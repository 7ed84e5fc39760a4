"""Results about drafts: goals that wait for an owner."""

from typing_extensions import TypedDict

from hub.control.results.authoring import SetupResult


class DraftInfo(TypedDict):
    id: str
    by: str
    """The actor who drafted it, as `assistant:claude` or `person:parent`."""
    drafter: str
    """The same in words."""
    user: str
    """Whose token or sign-in was used."""
    drafted_at: str
    goals: list[str]
    """The names of its goals' tables. With no goal, those of its scenes and house values."""
    note: str
    """What its drafter says of it. The hub has not checked that."""
    text: str


class DraftList(TypedDict):
    drafts: list[DraftInfo]


class DraftPreview(TypedDict):
    preview: SetupResult
    cautions: list[str]
    """What an owner should know before accepting: it may unlock a door, or overrule an active goal."""


class DraftDetails(DraftInfo):
    preview: SetupResult | None
    """What it would mean now. Null if it cannot be accepted, for the reasons in `faults`."""
    cautions: list[str]
    faults: list[str]
    mark: str | None
    """Stands for all that this answer shows it may do. Accepting needs it."""


class AcceptedDraft(DraftInfo):
    file: str
    """Its name in `goals/`."""
    activated: list[str]
