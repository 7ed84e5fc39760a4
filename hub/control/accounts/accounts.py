"""The operations on people, their passwords and their tokens."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Any

from hub.actors import OWNER, Actor
from hub.control.accounts.access import MAX_USERS, Access, AccessData, Invitation, Password, User, digest
from hub.control.hub import Hub
from hub.control.moments import parse_moment
from hub.control.results.accounts import (
    InvitedUser,
    NewToken,
    PasswordSet,
    RemovedUser,
    TokenList,
    TokenName,
    UserInfo,
    UserList,
    UserState,
)
from hub.control.rights import THE_OWNER, Account, UserRole
from hub.errors import Cause, Refusal
from hub.words import DAY, as_label, fold, listing, parse_duration, slug, suggestion, titled

INVITATION_SECONDS = 7 * DAY
MAX_STAY_SECONDS = 3650 * DAY
_NOT_A_PERSON = ("hub", "someone", "nobody")  # the journal would not be clear


def is_current(hub: Hub, account: Account) -> bool:
    """Return False once a guest's stay is over, and while the hub's clock cannot tell whether it is."""
    return account.until is None or (hub.clock.trusted() and hub.clock.wall() < account.until)


async def users(hub: Hub) -> UserList:
    contents = Access(hub.directory).read()
    return {"users": [_shown(hub, contents, name) for name in sorted(contents.users)]}


async def add_user(
    hub: Hub,
    name: str,
    role: UserRole,
    password: str | None = None,
    rooms: Sequence[str] = (),
    until: str | None = None,
    high_risk: bool = False,
    *,
    actor: Actor = OWNER,
) -> InvitedUser:
    """Add a person. With no password, the result has an `invitation`: the path of a page on which they choose one."""
    key = fold(name)
    if not key:
        raise Refusal(Cause.INVALID_VALUE, "a name needs a letter or a digit")
    if key in _NOT_A_PERSON or (key == OWNER.name and role != "owner"):
        raise Refusal(Cause.INVALID_VALUE, f"{key!r} cannot be the name of a {role}")
    user = _fitted(User(role=role, label=as_label(name)), _rights(hub, rooms or None, until, high_risk))
    secret, invitation = _invitation(hub) if password is None else (None, None)

    def add() -> AccessData:
        hashed = None if password is None else Password.of(password)
        with Access(hub.directory).changing() as contents:
            if key in contents.users:
                raise Refusal(Cause.CONFLICT, f"there is already a user {key}")
            if len(contents.users) >= MAX_USERS:
                raise Refusal(Cause.CONFLICT, f"a hub has at most {MAX_USERS} users")
            contents.users[key] = user.model_copy(update={"password": hashed, "invitation": invitation})
        return contents

    shown = _shown(hub, await asyncio.to_thread(add), key)
    await _note(hub, f"added {shown['label']} as {shown['summary']}", actor)
    return {**shown, "invitation": secret}


async def change_user(
    hub: Hub,
    name: str,
    role: UserRole | None = None,
    rooms: Sequence[str] | None = None,
    until: str | None = None,
    high_risk: bool | None = None,
    *,
    actor: Actor = OWNER,
) -> UserInfo:
    """What is left out stays. An `until` of "never" takes the date away. It holds at once, for their tokens too."""
    key = fold(name)
    rights = _rights(hub, rooms, until, high_risk)

    def change() -> AccessData:
        with Access(hub.directory).changing() as contents:
            user = contents.user(key)
            if role and role != user.role:
                if key == OWNER.name:
                    raise Refusal(Cause.CONFLICT, "the account owner is always an owner; add one with another name")
                _keep_an_owner(contents, key)
                user = user.model_copy(update={"role": role, "rooms": (), "until": None})
            contents.users[key] = _fitted(user, rights)
        return contents

    shown = _shown(hub, await asyncio.to_thread(change), key)
    await _note(hub, f"made {shown['label']} {shown['summary']}", actor)
    return shown


async def invite(hub: Hub, name: str, *, actor: Actor = OWNER) -> InvitedUser:
    """A new invitation, as for someone who forgot their password. That one works until they choose another."""
    key = fold(name)
    (secret, invitation) = _invitation(hub)

    def store() -> AccessData:
        with Access(hub.directory).changing() as contents:
            contents.users[key] = contents.user(key).model_copy(update={"invitation": invitation})
        return contents

    shown = _shown(hub, await asyncio.to_thread(store), key)
    await _note(hub, f"invited {shown['label']}", actor)
    return {**shown, "invitation": secret}


async def remove_user(hub: Hub, name: str, *, actor: Actor = OWNER) -> RemovedUser:
    """Their sign-ins, tokens and open streams end at once."""
    key = fold(name)

    def remove() -> list[str]:
        with Access(hub.directory).changing() as contents:
            _keep_an_owner(contents, key)
            del contents.users[key]
            contents.sign_out(key)
            theirs = sorted(name for name, token in contents.tokens.items() if token.user == key)
            for token_name in theirs:
                del contents.tokens[token_name]
        return theirs

    revoked = await asyncio.to_thread(remove)
    await _note(hub, f"removed the user {key}", actor)
    return {"name": key, "tokens": revoked}


async def set_password(
    hub: Hub, password: str, user: str | None = None, *, account: Account = THE_OWNER
) -> PasswordSet:
    """One's own. An owner may set that of another `user`."""
    access = Access(hub.directory)
    name = account.name if user is None else fold(user)
    if name != account.name:
        account.require("owner", "another person's password")
    await asyncio.to_thread(access.set_password, password, name)
    whose = (
        f"the password of {name}"
        if name != account.name
        else "the password"
        if name == OWNER.name
        else "their password"
    )
    await _note(hub, f"set {whose}", account.actor)
    return {"claimed": access.claimed}


async def tokens(hub: Hub) -> TokenList:
    return {
        "tokens": [
            {
                "name": name,
                "user": token.user,
                "read_only": token.read_only,
                "created_at": token.created_at,
                "assistant": token.assistant,
                "locks": token.locks,
            }
            for name, token in sorted(Access(hub.directory).read().tokens.items())
        ]
    }


async def create_token(
    hub: Hub,
    name: str,
    read_only: bool = False,
    user: str | None = None,
    assistant: bool = False,
    locks: bool = False,
    *,
    actor: Actor = OWNER,
) -> NewToken:
    """Create a token that acts as `user`, by default as whoever makes it. The token itself is shown only this once."""
    if not fold(name):
        raise Refusal(Cause.INVALID_VALUE, "a token's name needs a letter or a digit")
    if locks and (read_only or not assistant):
        raise Refusal(Cause.INVALID_VALUE, "locks are allowed only on an assistant's token that is not read-only")
    access = Access(hub.directory)
    now = hub.moment(hub.clock.wall())
    holder = actor.name if user is None else fold(user)
    if user is None and holder not in (contents := access.read()).users:
        raise Refusal(Cause.INVALID_VALUE, f"say with --user whose token it is: {listing(sorted(contents.users), 10)}")
    token = await asyncio.to_thread(
        access.add_token, fold(name), read_only, now, holder, assistant=assistant, locks=locks
    )
    whose = "" if holder == actor.name else f" for {holder}"
    kind = "read-only " * read_only + "assistant's " * assistant
    await _note(hub, f"created the {kind}token {fold(name)}{whose}{', which may open locks and gates' * locks}", actor)
    return {"name": fold(name), "user": holder, "read_only": read_only, "token": token}


async def revoke_token(hub: Hub, name: str, *, actor: Actor = OWNER) -> TokenName:
    await asyncio.to_thread(Access(hub.directory).remove_token, fold(name))
    await _note(hub, f"revoked the token {fold(name)}", actor)
    return {"name": fold(name)}


def _keep_an_owner(contents: AccessData, leaving: str) -> None:
    """One who is only invited does not count, as they may never come."""
    contents.user(leaving)
    if (contents.owners or [OWNER.name]) == [leaving]:
        raise Refusal(Cause.CONFLICT, f"{leaving} is the last owner; add another first")


def _invitation(hub: Hub) -> tuple[str, Invitation]:
    secret = secrets.token_urlsafe(24)
    return f"/join/{secret}", Invitation(sha256=digest(secret), until=hub.clock.wall() + INVITATION_SECONDS)


def _rights(hub: Hub, rooms: Sequence[str] | None, until: str | None, high_risk: bool | None) -> dict[str, Any]:
    """The fields of a `User`, for those that were given."""
    rights: dict[str, Any] = {}
    if rooms is not None:
        rights["rooms"] = tuple(dict.fromkeys(id for typed in rooms for id in _room_ids(hub, typed)))
    if until is not None:
        rights["until"] = _end_of_stay(hub, until)
    if high_risk is not None:
        rights["high_risk"] = high_risk
    return rights


def _fitted(user: User, rights: dict[str, Any]) -> User:
    user = user.model_copy(update=rights)
    if user.role != "guest" and (user.rooms or user.until):
        raise Refusal(Cause.INVALID_VALUE, "only a guest has rooms and a date")
    return user


def _room_ids(hub: Hub, typed: str) -> list[str]:
    """One room, or several with commas between them."""
    layout = hub.layout
    if (id := layout.names.find(slug(typed))) and id in layout.residents:
        return [id]
    if "," in typed:
        return [id for part in typed.split(",") if part.strip() for id in _room_ids(hub, part)]
    nearest = suggestion(slug(typed), layout.names_near(slug(typed), areas_only=True))
    raise Refusal(Cause.UNKNOWN_NAME, f"{typed.strip()[:80]!r} is no room{nearest}")


def _end_of_stay(hub: Hub, typed: str) -> float | None:
    """A date counts to the end of that day, and a duration from now."""
    now = hub.clock.wall()
    typed = typed.strip()
    if typed.lower() == "never":
        return None
    try:
        if typed[:4].isdecimal() and typed[4:5] == "-":
            end = parse_moment(typed if ":" in typed else f"{typed} 23:59:59", hub.clock.local(now)).start
        else:
            end = now + parse_duration(typed)
    except (ValueError, Refusal):
        forms = '"2026-12-31", "2026-12-31 11:00", or "3d" for that long from now'
        raise Refusal(Cause.INVALID_VALUE, f"{typed[:80]!r} is not a date; write it as {forms}") from None
    if not now < end <= now + MAX_STAY_SECONDS:
        raise Refusal(Cause.INVALID_VALUE, f"{typed} is {'past' if end <= now else 'more than ten years away'}")
    return end


def _shown(hub: Hub, contents: AccessData, name: str) -> UserInfo:
    user = contents.users[name]
    now = hub.clock.wall()
    until = None if user.until is None else hub.moment(user.until)
    summary = "an owner" if user.role == "owner" else f"a {user.role}"
    if user.role == "guest":
        summary += f" in {listing([hub.layout.label(id) for id in user.rooms], 10) or 'no room'}"
        summary += f" until {until[:16].replace('T', ' ')}" if until else ""
    if user.high_risk and user.role != "owner":
        summary += ", who may open locks and gates"
    state: UserState
    if user.until is not None and user.until <= now:
        state = "ended"
    elif user.password:
        state = "active"
    else:
        state = "invited" if user.invitation and now < user.invitation.until else "no_password"
    return {
        "name": name,
        "label": user.label or titled(name),
        "role": user.role,
        "rooms": [hub.layout.names.of(id) for id in user.rooms],
        "until": until,
        "high_risk": user.high_risk or user.role == "owner",
        "state": state,
        "summary": summary,
    }


async def _note(hub: Hub, deed: str, actor: Actor) -> None:
    hub.journal.did(actor, deed)
    await hub.store.commit(sync=True)
