"""Who may use the page and the API: the password, sessions and tokens, all kept as hashes.

They are in a file of their own, so that a restore brings back no revoked token. It is read at each request,
which makes a change hold at once. What writes or hashes a password blocks, and belongs in a thread.
"""

import asyncio
import contextlib
import hashlib
import hmac
import json
import secrets
import threading
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from hub.actors import OWNER, Actor
from hub.control.hub import Hub, Json
from hub.control.settings_file import write_file
from hub.errors import Cause, Refusal
from hub.places import state_dir
from hub.toml_file import Table
from hub.words import DAY, fold, suggestion

FILE_NAME = "access.json"
MIN_PASSWORD, MAX_PASSWORD = 8, 256
MAX_TOKENS, MAX_SESSIONS = 100, 50
SESSION_SECONDS = 90 * DAY

_writing = threading.Lock()
_hashing = threading.Lock()  # each hash takes 32 MiB, which is so much that malloc gives it straight back


_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})+$")]


class _Password(Table):
    salt: _Hex
    scrypt: _Hex


class _Token(Table):
    sha256: _Hex
    read_only: bool
    created_at: str


class _Kept(Table):
    password: _Password | None
    sessions: dict[str, float]
    """By hash, when each began."""
    tokens: dict[str, _Token]


@dataclass(frozen=True)
class Access:
    directory: Path

    @property
    def path(self) -> Path:
        return state_dir(self.directory) / FILE_NAME

    @property
    def claimed(self) -> bool:
        return self.read()["password"] is not None

    def read(self) -> Json:
        try:
            return _Kept.model_validate_json(self.path.read_bytes()).model_dump()
        except FileNotFoundError:
            return {"password": None, "sessions": {}, "tokens": {}}
        except (OSError, ValueError):
            advice = "delete it and restart, to claim the hub anew"
            raise Refusal(Cause.STORE_UNUSABLE, f"{self.path} cannot be read; {advice}") from None

    def set_password(self, password: str, *, first: bool = False) -> None:
        """It signs every browser out."""
        if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
            raise Refusal(Cause.INVALID_VALUE, f"a password has from {MIN_PASSWORD} to {MAX_PASSWORD} characters")
        salt = secrets.token_hex(16)
        hashed = {"salt": salt, "scrypt": _stretched(password, salt)}
        with self._changing() as kept:
            if first and kept["password"]:
                raise Refusal(Cause.CONFLICT, "this hub is already claimed")
            kept.update(password=hashed, sessions={})

    def is_password(self, typed: str) -> bool:
        kept = self.read()["password"]
        return kept is not None and hmac.compare_digest(_stretched(typed, kept["salt"]), kept["scrypt"])

    def open_session(self) -> str:
        secret = secrets.token_urlsafe(32)
        with self._changing() as kept:
            kept["sessions"] = dict([*kept["sessions"].items(), (_digest(secret), time.time())][-MAX_SESSIONS:])
        return secret

    def close_session(self, secret: str) -> None:
        with self._changing() as kept:
            kept["sessions"].pop(_digest(secret), None)

    def has_session(self, secret: str, *, clock_trusted: bool) -> bool:
        began = self.read()["sessions"].get(_digest(secret))
        return began is not None and not (clock_trusted and time.time() > began + SESSION_SECONDS)

    def add_token(self, name: str, read_only: bool, created_at: str) -> str:
        secret = f"engine_{secrets.token_hex(24)}"
        with self._changing() as kept:
            if name in kept["tokens"]:
                raise Refusal(Cause.CONFLICT, f"there is already a token {name}; revoke it, or take another name")
            if len(kept["tokens"]) >= MAX_TOKENS:
                raise Refusal(Cause.CONFLICT, f"a hub has at most {MAX_TOKENS} tokens")
            kept["tokens"][name] = {"sha256": _digest(secret), "read_only": read_only, "created_at": created_at}
        return secret

    def remove_token(self, name: str) -> None:
        with self._changing() as kept:
            if kept["tokens"].pop(name, None) is None:
                raise Refusal(Cause.UNKNOWN_NAME, f"there is no token {name!r}{suggestion(name, kept['tokens'])}")

    def token(self, secret: str) -> Json | None:
        digest = _digest(secret)
        return next((each for each in self.read()["tokens"].values() if each["sha256"] == digest), None)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Json]:
        with _writing:
            kept = self.read()
            yield kept
            write_file(self.path, json.dumps(kept), secret=True)


def _digest(secret: str) -> str:
    """Enough for what the hub made up itself, which no one can guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _stretched(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")  # keyboards differ in how they spell é
    with _hashing:
        return hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=2**15, r=8, p=3, dklen=32, maxmem=2**26).hex()


async def set_password(hub: Hub, password: str, *, actor: Actor = OWNER) -> Json:
    await asyncio.to_thread(Access(hub.directory).set_password, password)
    await _note(hub, "set the password", actor)
    return {"claimed": True}


async def tokens(hub: Hub) -> Json:
    kept = sorted(Access(hub.directory).read()["tokens"].items())
    return {
        "tokens": [{"name": name, "read_only": it["read_only"], "created_at": it["created_at"]} for name, it in kept]
    }


async def create_token(hub: Hub, name: str, read_only: bool = False, *, actor: Actor = OWNER) -> Json:
    """The token itself is shown this once."""
    if not fold(name):
        raise Refusal(Cause.INVALID_VALUE, "a token's name needs a letter or a digit")
    now = hub.moment(hub.clock.wall())
    token = await asyncio.to_thread(Access(hub.directory).add_token, fold(name), read_only, now)
    await _note(hub, f"created the {'read-only ' * read_only}token {fold(name)}", actor)
    return {"name": fold(name), "read_only": read_only, "token": token}


async def revoke_token(hub: Hub, name: str, *, actor: Actor = OWNER) -> Json:
    await asyncio.to_thread(Access(hub.directory).remove_token, fold(name))
    await _note(hub, f"revoked the token {fold(name)}", actor)
    return {"name": fold(name)}


async def _note(hub: Hub, deed: str, actor: Actor) -> None:
    hub.journal.did(actor, deed)
    await hub.store.commit(sync=True)
