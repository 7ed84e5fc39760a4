"""What all requests to one running hub share."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from aiohttp import web

from hub.control.accounts.access import Access
from hub.control.hub import Hub, Json
from hub.control.rights import UserRole
from hub.errors import Cause, Refusal
from hub.rate_limit import RateLimit
from hub.web.feed import ChangeFeed
from hub.web.listener import Listener
from hub.web.push import Pusher
from hub.web.repeats import RepeatedForms

ASSISTANT_WRITES = 60  # a minute, with one token
GUESS_WINDOW = 60.0
GUESSES_PER_ADDRESS = 5
GUESSES_IN_ALL = 30

STATUS_OF = {
    Cause.UNKNOWN_NAME: 404,
    Cause.NOT_PERMITTED: 403,
    Cause.CONFLICT: 409,
    Cause.STORE_UNUSABLE: 503,
    Cause.NO_ANSWER: 504,
}
"""Any other refusal is a 400."""


@dataclass(frozen=True)
class MenuEntry:
    """A page's place in a menu: the bar of tabs, or a heading under More."""

    title: str
    path: str
    menu: Literal["tabs", "House", "Settings", "Upkeep"]
    about: str = ""
    icon: str = "dot"
    shown: Callable[[Hub], bool] = lambda hub: True
    role: UserRole = "owner"
    """Filled in from the page's route."""
    welcome: bool = False
    """It is a step of the first visit."""


def limit_on_guesses() -> RateLimit:
    """Return a limit on guessing a secret, by address.

    Count a guess before judging it, so that sending many at once gains nothing.
    """
    return RateLimit(GUESSES_PER_ADDRESS, GUESS_WINDOW, GUESSES_IN_ALL)


@dataclass
class Site:
    """The state that all web requests to one running hub share."""

    hub: Hub
    listener: Listener
    links: Sequence[MenuEntry]
    feed: ChangeFeed
    pusher: Pusher
    guesses: RateLimit = field(default_factory=limit_on_guesses)
    assistants_writes: RateLimit = field(default_factory=lambda: RateLimit(ASSISTANT_WRITES, 60))
    repeats: RepeatedForms = field(default_factory=RepeatedForms)
    secrets: dict[tuple[str | None, str], Json] = field(default_factory=dict)
    """What is to be shown on the page after a form, by session and address."""
    closing: bool = False
    _under_way: set[str] = field(default_factory=set)

    @contextlib.contextmanager
    def alone(self, work: str) -> Iterator[None]:
        """Refuse to start work of this name while it is under way, since two at once could fill the disk."""
        if work in self._under_way:
            raise Refusal(Cause.CONFLICT, f"{work} is already under way")
        self._under_way.add(work)
        try:
            yield
        finally:
            self._under_way.remove(work)

    @property
    def access(self) -> Access:
        return Access(self.hub.directory)

    def cookie(self, purpose: str) -> str:
        """Browsers share cookies among the ports of a host, and two hubs may run on one."""
        return f"engine_{purpose}_{self.listener.port}"


SITE = web.AppKey("site", Site)
