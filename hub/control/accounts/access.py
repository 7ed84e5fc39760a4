"""`state/access.json`: the people, their sessions and their tokens. Every secret is kept as a hash.

It is a file of its own, so that a restore brings back no revoked token. It is read at each request, which makes a
change hold at once. What writes it or hashes a password blocks, and belongs in a thread.
"""

import contextlib
import hashlib
import hmac
import secrets
import threading
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from hub.actors import OWNER
from hub.control.rights import Account, UserRole
from hub.control.settings_file import write_file
from hub.errors import Cause, Refusal
from hub.places import state_dir
from hub.sentences.formats import Formats
from hub.toml_file import StrictTable
from hub.words import DAY, fold, suggestion, titled

FILE_NAME = "access.json"
MIN_PASSWORD = 8
MAX_PASSWORD = 256
MAX_USERS = 100
MAX_TOKENS = 100
MAX_SESSIONS = 50  # of one person
SESSION_SECONDS = 90 * DAY
_BEFORE_ACCOUNTS = "before-accounts"

_writing = threading.Lock()
_hashing = threading.Lock()  # each hash takes 32 MiB, which is so much that malloc gives it straight back

_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})+$")]


class Password(StrictTable):
    salt: _Hex
    scrypt: _Hex

    @classmethod
    def of(cls, typed: str) -> "Password":
        if not MIN_PASSWORD <= len(typed) <= MAX_PASSWORD:
            raise Refusal(Cause.INVALID_VALUE, f"a password has from {MIN_PASSWORD} to {MAX_PASSWORD} characters")
        salt = secrets.token_hex(16)
        return cls(salt=salt, scrypt=_stretched(typed, salt))


class Invitation(StrictTable):
    sha256: _Hex
    until: float


class User(StrictTable):
    role: UserRole
    label: str = ""
    password: Password | None = None
    invitation: Invitation | None = None
    rooms: tuple[str, ...] = ()
    until: float | None = None
    high_risk: bool = False
    favourites: tuple[str, ...] = ()
    fahrenheit: bool = False
    twelve_hours: bool = False


class LoginSession(StrictTable):
    user: str
    began: float


class Token(StrictTable):
    sha256: _Hex
    read_only: bool
    created_at: str
    user: str = OWNER.name
    assistant: bool = False
    """It has an assistant's rights, whatever program sends it."""
    locks: bool = False
    """As an assistant it may unlock locks and open gates, if its person may."""


class AccessData(StrictTable):
    """The contents of `state/access.json`: users, sessions and tokens."""

    users: dict[str, User]
    sessions: dict[str, LoginSession]
    """By hash."""
    tokens: dict[str, Token]
    origins: list[str]
    """A random mark of this file, and those of the files that a restore has merged into it."""

    @model_validator(mode="before")
    @classmethod
    def _from_one_password(cls, stored: Any) -> Any:
        """A file from before there were accounts: all in it is the owner's."""
        match stored:
            case {"password": password, "sessions": dict(sessions), "tokens": tokens}:
                return {
                    "users": {OWNER.name: {"role": "owner", "password": password}},
                    "sessions": {key: {"user": OWNER.name, "began": began} for key, began in sessions.items()},
                    "tokens": tokens,
                    "origins": [_BEFORE_ACCOUNTS],
                }
        return stored

    @property
    def owners(self) -> list[str]:
        """Return the names of the owners who can sign in."""
        return [name for name, user in self.users.items() if user.role == "owner" and user.password]

    def account(self, name: str) -> Account | None:
        if (user := self.users.get(name)) is None:
            return None
        label = user.label or titled(name)
        formats = Formats(user.fahrenheit, user.twelve_hours)
        return Account(
            name, user.role, label, frozenset(user.rooms), user.until, user.high_risk, user.favourites, formats
        )

    def user(self, name: str) -> User:
        if name not in self.users:
            raise Refusal(Cause.UNKNOWN_NAME, f"there is no user {name!r}{suggestion(name, self.users)}")
        return self.users[name]

    def invited(self, secret: str, now: float) -> Account:
        """Whose invitation this is."""
        hashed = digest(secret)
        for name, user in self.users.items():
            holds = user.invitation and user.invitation.sha256 == hashed and now < user.invitation.until
            if holds and (account := self.account(name)):
                return account
        raise Refusal(Cause.UNKNOWN_NAME, "this invitation was used, or has run out; sign in, or ask for a new one")

    def set_password(self, name: str, password: Password) -> None:
        """Set a person's password, and sign them out of every browser."""
        self.users[name] = self.user(name).model_copy(update={"password": password, "invitation": None})
        self.sign_out(name)

    def sign_out(self, name: str) -> None:
        for key in [key for key, session in self.sessions.items() if session.user == name]:
            del self.sessions[key]


@dataclass(frozen=True)
class Access:
    """The file of one hub, and the ways in that it gives."""

    directory: Path

    @property
    def path(self) -> Path:
        return state_dir(self.directory) / FILE_NAME

    @property
    def claimed(self) -> bool:
        return bool(self.read().owners)

    def read(self) -> AccessData:
        try:
            return AccessData.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return AccessData(users={OWNER.name: User(role="owner")}, sessions={}, tokens={}, origins=[])
        except (OSError, ValueError):
            advice = "delete it and restart, to claim the hub anew"
            raise Refusal(Cause.STORE_UNUSABLE, f"{self.path} cannot be read; {advice}") from None

    @contextlib.contextmanager
    def changing(self) -> Iterator[AccessData]:
        """What the block changes is written, unless it raises."""
        with _writing:
            contents = self.read()
            yield contents
            if not contents.origins:
                contents.origins.append(secrets.token_hex(8))
            write_file(self.path, contents.model_dump_json(), secret=True)

    def set_password(self, password: str, name: str = OWNER.name, *, first: bool = False) -> None:
        """The account `owner` is made again if it was removed."""
        hashed = Password.of(password)
        with self.changing() as contents:
            if first and contents.owners:
                raise Refusal(Cause.CONFLICT, "this hub is already claimed")
            if name == OWNER.name:
                contents.users.setdefault(name, User(role="owner"))
            contents.set_password(name, hashed)

    def accept_invitation(self, secret: str, password: str, now: float) -> Account:
        self.read().invited(secret, now)  # before the slow hash
        hashed = Password.of(password)
        with self.changing() as contents:
            account = contents.invited(secret, now)
            contents.set_password(account.name, hashed)
        return account

    def signs_in(self, typed: str, name: str = "") -> Account | None:
        """The account, if this is its password. With no name it is that of the owner."""
        contents = self.read()
        name = fold(name) or (OWNER.name if OWNER.name in contents.owners else next(iter(contents.owners), ""))
        kept = contents.users[name].password if name in contents.users else None
        hashed = _stretched(typed, kept.salt if kept else "00")  # as slow for a name that no one has
        return contents.account(name) if kept and hmac.compare_digest(hashed, kept.scrypt) else None

    def is_password(self, typed: str) -> bool:
        return self.signs_in(typed) is not None

    def open_session(self, name: str = OWNER.name) -> str:
        secret = secrets.token_urlsafe(32)
        with self.changing() as contents:
            contents.user(name)
            contents.sessions[digest(secret)] = LoginSession(user=name, began=time.time())
            for key in [key for key, session in contents.sessions.items() if session.user == name][:-MAX_SESSIONS]:
                del contents.sessions[key]
        return secret

    def close_session(self, secret: str) -> None:
        with self.changing() as contents:
            contents.sessions.pop(digest(secret), None)

    def session(self, secret: str, *, clock_trusted: bool) -> Account | None:
        contents = self.read()
        session = contents.sessions.get(digest(secret))
        if session is None or (clock_trusted and time.time() > session.began + SESSION_SECONDS):
            return None
        return contents.account(session.user)

    def take_in(self, backup: AccessData) -> None:
        """The people and tokens of another hub's backup, beside those that are here.

        From this hub's own past nothing is taken, nor twice from another's: what is missing here was ended on purpose.
        """
        with self.changing() as contents:
            if not set(backup.origins).isdisjoint(contents.origins):
                return
            contents.origins.extend(backup.origins)
            owner = contents.users.get(OWNER.name)
            if owner and not owner.password and OWNER.name in backup.users:
                contents.users[OWNER.name] = backup.users[OWNER.name]
            added = [name for name in backup.users if name not in contents.users and name != OWNER.name]
            contents.users.update({name: backup.users[name].model_copy(update={"invitation": None}) for name in added})
            for name, token in backup.tokens.items():
                if token.user in added or (token.user == OWNER.name and owner):
                    contents.tokens.setdefault(name, token)

    def add_token(
        self,
        name: str,
        read_only: bool,
        created_at: str,
        user: str = OWNER.name,
        *,
        assistant: bool = False,
        locks: bool = False,
    ) -> str:
        secret = f"engine_{secrets.token_hex(24)}"
        with self.changing() as contents:
            contents.user(user)
            if name in contents.tokens:
                raise Refusal(Cause.CONFLICT, f"there is already a token {name}; revoke it, or take another name")
            if len(contents.tokens) >= MAX_TOKENS:
                raise Refusal(Cause.CONFLICT, f"a hub has at most {MAX_TOKENS} tokens")
            contents.tokens[name] = Token(
                sha256=digest(secret),
                read_only=read_only,
                created_at=created_at,
                user=user,
                assistant=assistant,
                locks=locks,
            )
        return secret

    def remove_token(self, name: str) -> None:
        with self.changing() as contents:
            if contents.tokens.pop(name, None) is None:
                raise Refusal(Cause.UNKNOWN_NAME, f"there is no token {name!r}{suggestion(name, contents.tokens)}")

    def token(self, secret: str, *, as_assistant: bool = False) -> tuple[Token, Account] | None:
        """An assistant goes by the name of its token, and never has more rights than the token's person."""
        contents = self.read()
        hashed = digest(secret)
        for name, token in contents.tokens.items():
            if token.sha256 == hashed and (account := contents.account(token.user)):
                if token.assistant or as_assistant:
                    locks = token.locks and (account.high_risk or account.role == "owner")
                    account = replace(account, assistant=name, high_risk=locks)
                return token, account
        return None


def digest(secret: str) -> str:
    """Enough for what the hub made up itself, which no one can guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _stretched(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")  # keyboards differ in how they spell é
    with _hashing:
        return hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=2**15, r=8, p=3, dklen=32, maxmem=2**26).hex()
