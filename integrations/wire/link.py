"""One thing on the LAN that the hub stays connected to. A protocol fills in how to talk; the rest is here."""

import asyncio
import contextlib
import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import aiohttp
from yarl import URL

from engine_sdk import AVAILABLE, Announcement, ContractError, EntityV1, Mirror, ObservationV1, PluginContext
from engine_sdk.backoff import Backoff
from integrations.wire.address_resolver import AddressResolver
from integrations.wire.errors import (
    LimitExceeded,
    LinkError,
    Moved,
    Redirected,
    SecretRefused,
    Unreachable,
    Untrusted,
    shape_errors_as_link_error,
)
from integrations.wire.http import parse_address, parse_host
from integrations.wire.secret import read_secret

FIRST_RETRY = 0.5
LONGEST_RETRY_IF_AWAY = 8.0  # trying costs nobody anything, and what returns from a power cut needs repair
LONGEST_RETRY_IF_AILING = 60.0
STEADY_AFTER = 30.0  # a connection that ends sooner does not reset the backoff

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Introduction:
    """What a thing tells anyone who asks."""

    identity: str | None
    name: str
    needs_secret: bool = False


@dataclass(frozen=True, slots=True)
class SecretKind:
    """The key, token or password that a product needs, and how to speak of it to the owner."""

    key: str
    """The setting that names its file."""
    noun: str
    made_at: str
    """A sentence on where the owner gets one."""
    is_token: bool = True
    """One word of ASCII, so that spaces around it mean nothing."""
    is_sent: bool = True
    """If it is only proved, in a handshake, it may be tried at an announced address too."""

    def checked(self, secret: str) -> str:
        word = secret.strip()
        if not word or not secret.strip("\r\n\t ").isprintable():
            raise ContractError(f"the {self.noun} must be one line of text")
        if self.is_token and (" " in word or not word.isascii()):
            raise ContractError(f"the {self.noun} must be one word of ASCII")
        return word if self.is_token else secret


@dataclass(frozen=True, slots=True)
class LinkContext:
    """What the links of one plugin share."""

    context: PluginContext
    mirror: Mirror
    session: aiohttp.ClientSession
    owners: dict[str, "LanLink"]
    """By entity."""
    changed: Callable[[], None]
    """Called when a link's `problem` has changed."""


class LanLink(ABC):
    """Keeps one device or hub connected: finds it, logs in, tries again after a failure, and says what is wrong."""

    product: ClassVar[str]
    default_port: ClassVar[int] = 80
    secret_kind: ClassVar[SecretKind | None] = None
    has_own_certificate: ClassVar[bool] = False
    """It may speak only HTTPS, with a certificate that nobody vouches for. Adopting pins that."""
    has_web_address: ClassVar[bool] = True
    """Otherwise its address is only a host and a port."""

    def __init__(self, name: str, keys: tuple[str, ...], settings: Mapping[str, Any], shared: LinkContext) -> None:
        self.name = name
        self.keys = keys
        self.settings = settings
        self.context = shared.context
        self.mirror = shared.mirror
        self.session = shared.session
        self._shared = shared
        self._table = ".".join((self.mirror.target_id, *keys))
        try:
            address = self.parsed(settings["address"])
        except ContractError as error:
            raise ContractError(f"[{self._table}] address: {error}") from None
        identity = settings.get("id", "").strip().lower() or None
        file = self.context.data_dir / f"{name.encode().hex()[:200]}.json"
        pinned = address.scheme == "https" and "certificate" in settings
        self.resolver = AddressResolver(address, identity, file, pinned=pinned)
        self.moved_to: URL | None = None
        """The announced address that waits for the owner's confirmation."""
        self.secret: str | None = None
        self.problem: str | None = None
        self.wants_secret = False
        self.connected_at: float | None = None
        self.entity_ids: set[str] = set()
        self._trying: tuple[URL, str | None] = address, None
        self._refused: dict[URL, str | None] = {}
        """By address, the secret that it turned down."""
        self._sighted = asyncio.Event()

    @classmethod
    def parsed(cls, typed: str) -> URL:
        return parse_address(typed, cls.default_port) if cls.has_web_address else parse_host(typed, cls.default_port)

    @classmethod
    def shown(cls, address: URL) -> str:
        """Return the address as the settings spell it."""
        return str(address) if cls.has_web_address else f"{address.host_subcomponent}:{address.port}"

    # What a protocol fills in. All of them fail with `LinkError`.

    @staticmethod
    @abstractmethod
    def announced_identity(announcement: Announcement) -> str | None: ...

    @classmethod
    @abstractmethod
    async def introduce(cls, session: aiohttp.ClientSession, address: URL) -> Introduction:
        """Ask who is there, with no secret."""

    @classmethod
    async def try_secret(cls, session: aiohttp.ClientSession, address: URL, secret: str) -> Introduction | None:
        """Log in with the secret. Return the device's introduction, if it tells more to those who know the secret."""
        raise SecretRefused("takes no secret")

    @abstractmethod
    async def stay_connected(self, address: URL, introduction: Introduction) -> None:
        """Read everything, call `mark_connected`, and keep the mirror true until the connection fails."""

    @abstractmethod
    async def command(self, entity: EntityV1, parameters: Mapping[str, Any]) -> float | None:
        """Send a command, and return the seconds that the device will take, if that is known."""

    def details(self, entity_id: str) -> Mapping[str, Any]:
        return {}

    def is_fresh(self) -> bool:
        return self.connected_at is not None

    def is_expected(self, error: LinkError) -> bool:
        """Whether the owner need not be told of this failure, as with a device that sleeps."""
        return False

    # What a protocol calls.

    async def recognise(self, address: URL) -> Introduction:
        """Ask who is at the address, and fail if it is another. That prevents mix-ups, but is no authentication."""
        introduction = await self.introduce(self.session, address)
        self.check_identity(introduction.identity)
        return introduction

    def check_identity(self, met: str | None) -> None:
        known = self.resolver.identity
        if known and met and met != known:
            raise Unreachable(f"is not there: {met} answers in the place of {known}")

    def mark_connected(self, identity: str | None = None) -> None:
        address, introduced = self._trying
        if address != (before := self.resolver.address):
            self.context.note(f"{self.title} has moved from {self.shown(before)} to {self.shown(address)}.")
        self.resolver.found(address, identity or introduced)
        self.connected_at = self.context.clock.now()
        self._refused.clear()
        self.moved_to = None
        self._set_problem(None)

    def put(self, entity: EntityV1) -> None:
        self.entity_ids.add(entity.id)
        self._shared.owners[entity.id] = self
        self.mirror.put(entity)

    def remove(self, entity_ids: Iterable[str]) -> None:
        for id in list(entity_ids):
            self.entity_ids.discard(id)
            self._shared.owners.pop(id, None)
            self.mirror.remove(id)

    def set_available(self, entity_id: str, available: bool) -> None:
        last = self.mirror.latest(entity_id, AVAILABLE)
        if last is None or last.value != available:
            self.mirror.report(ObservationV1(entity_id, AVAILABLE, available, self.context.clock.now()))

    @property
    def title(self) -> str:
        return f"The {self.product} {self.name}" if self.keys else self.product

    @property
    def address(self) -> URL:
        """Where the hub looks for it first."""
        return self.resolver.configured if self._sends_secret() else self.resolver.address

    def _sends_secret(self) -> bool:
        return bool(self.secret and self.secret_kind and self.secret_kind.is_sent)

    # Staying connected.

    def sight(self, announcement: Announcement) -> bool:
        identity = (self.announced_identity(announcement) or "").lower() or None
        address = self.parsed(announcement.address)
        before = set(self.resolver.candidates())
        if self.connected_at is not None and address == self.resolver.address:
            self.resolver.found(address, identity)  # some tell their identity only by mDNS
        known = self.resolver.sighted(address, identity)
        if not before.issuperset(self.resolver.candidates()):
            self._sighted.set()
        return known

    async def run(self) -> None:
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY_IF_AILING)
        for tries in itertools.count(1):
            self._sighted.clear()
            offered = self.moved_to
            try:
                error = await self._try_addresses()
            except Exception:  # were this task to end, its devices would seem to stand still for ever
                if self.problem is None:
                    _log.exception("The link to %s failed", self.name)
                error = LinkError("was dropped through a fault in the hub, which its log shows")
            if self.connected_at is None and tries == 1 and isinstance(error, Unreachable):
                error = None  # it may be starting too
            if error and self.is_expected(error):
                error = None
            if self.connected_at is not None:
                if self.context.clock.now() - self.connected_at >= STEADY_AFTER:
                    backoff.reset()
                self.connected_at = None
                for id in self.entity_ids:
                    self.set_available(id, False)
            # One message for the loss, unless a later try runs into what only the owner can mend.
            if error and (self.problem is None or self._needs_owner(error) or offered != self.moved_to):
                self._explain(error)
            ailing = error is not None and not isinstance(error, Unreachable | SecretRefused | Moved)
            pause = backoff.pause(at_most=None if ailing else LONGEST_RETRY_IF_AWAY)
            await asyncio.sleep(least := max(FIRST_RETRY, error.retry_after if error else 0))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._sighted.wait(), pause - least)

    def _needs_owner(self, error: LinkError) -> bool:
        refused = isinstance(error, SecretRefused) and self.secret_kind is not None
        return refused or isinstance(error, LimitExceeded) or self._needs_adopting(error)

    def _needs_adopting(self, error: LinkError) -> bool:
        return self.has_own_certificate and isinstance(error, Untrusted | Redirected)

    async def _try_addresses(self) -> LinkError | None:
        """Try each address until one answers, and stay. None if every one has turned this secret down."""
        try:
            self.secret = self._read_secret()
        except ContractError as error:
            return SecretRefused(f"is not tried: {error}")
        first: LinkError | None = None
        # Anyone can announce anything, so a secret goes only to the address in the owner's settings.
        for address in [self.address] if self._sends_secret() else self.resolver.candidates():
            if address in self._refused and self._refused[address] == self.secret:
                continue
            try:
                with shape_errors_as_link_error():
                    await self._try_address(address)
            except SecretRefused as error:
                self._refused[address] = self.secret
                self.moved_to = None
                return error
            except LinkError as error:
                if self.connected_at is not None:
                    return error
                first = first or error
        self.moved_to = await self._find_elsewhere() if first and self._sends_secret() else None
        return Moved(f"seems to have moved to {self.moved_to}") if self.moved_to else first

    async def _find_elsewhere(self) -> URL | None:
        """The announced address at which something answers as this thing. It is sent no secret."""
        for address in self.resolver.candidates():
            if address != self.resolver.configured:
                with contextlib.suppress(LinkError), shape_errors_as_link_error():
                    await self.recognise(address)
                    return address
        return None

    async def _try_address(self, address: URL) -> None:
        introduction = await self.recognise(address)
        if introduction.needs_secret and self.secret is None:
            raise SecretRefused("does not let the hub in")
        self._trying = address, introduction.identity
        await self.stay_connected(address, introduction)

    def _read_secret(self) -> str | None:
        """Anew for each try, so that a key is replaced by saving its file."""
        kind = self.secret_kind
        secret = kind and read_secret(self.context.hub_dir, self.settings, kind.key, self._table)
        return kind.checked(secret) if kind and secret else None

    def _explain(self, error: LinkError) -> None:
        problem = f"{self.title} at {self.shown(self.address)} {error}."
        kind = self.secret_kind
        if kind and isinstance(error, SecretRefused):
            remedy = f"Give the hub a new {kind.noun} on the Network page, or with: engine discover adopt {self.name}"
            self._set_problem(f"{problem} {remedy}", wants_secret=True)
        elif kind and isinstance(error, Moved):
            remedy = f"confirm on the Network page, or with: engine discover confirm {self.name} {self.moved_to}"
            self._set_problem(f"{problem} If that is right, and its {kind.noun} may be sent there, {remedy}")
        elif self._needs_adopting(error):
            remedy = f"add it again on the Network page, or with: engine discover adopt {self.name}"
            self._set_problem(f"{problem} If you have reset it or changed its security, {remedy}")
        else:
            self._set_problem(problem)

    def _set_problem(self, problem: str | None, wants_secret: bool = False) -> None:
        if problem != self.problem:
            self.problem = problem
            self.wants_secret = wants_secret
            self._shared.changed()
