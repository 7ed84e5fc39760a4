"""The operations on people, their passwords and their tokens."""

import asyncio

from hub.actors import OWNER, Actor
from hub.control.access import Access
from hub.control.hub import Hub, Json
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.words import fold


def is_current(hub: Hub, account: Account) -> bool:
    """False once a guest's stay is over, and while the hub cannot tell whether it is."""
    return account.until is None or (hub.clock.trusted() and hub.clock.wall() < account.until)


async def set_password(hub: Hub, password: str, *, account: Account = THE_OWNER) -> Json:
    await asyncio.to_thread(Access(hub.directory).set_password, password, account.name)
    await _note(hub, "set the password", account.actor)
    return {"claimed": True}


async def tokens(hub: Hub) -> Json:
    kept = sorted(Access(hub.directory).read().tokens.items())
    return {"tokens": [{"name": name, "read_only": it.read_only, "created_at": it.created_at} for name, it in kept]}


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
