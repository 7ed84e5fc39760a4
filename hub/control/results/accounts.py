"""Results about people who sign in, and their tokens."""

from typing import Literal

from typing_extensions import TypedDict

UserState = Literal["active", "invited", "no_password", "ended"]


class UserInfo(TypedDict):
    name: str
    label: str
    role: str
    rooms: list[str]
    until: str | None
    high_risk: bool
    """Whether they may open locks and gates."""
    state: UserState
    summary: str


class InvitedUser(UserInfo):
    invitation: str | None
    """The path of the page on which they choose a password."""


class UserList(TypedDict):
    users: list[UserInfo]


class RemovedUser(TypedDict):
    name: str
    tokens: list[str]


class PasswordSet(TypedDict):
    claimed: bool


class TokenName(TypedDict):
    name: str


class TokenInfo(TokenName):
    user: str
    read_only: bool
    created_at: str
    assistant: bool
    locks: bool


class TokenList(TypedDict):
    tokens: list[TokenInfo]


class NewToken(TokenName):
    user: str
    read_only: bool
    token: str


class DisplayInfo(TypedDict):
    user: str
    temperature: Literal["C", "F"]
    clock: Literal["12", "24"]
    favourites: list[str]
