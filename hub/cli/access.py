"""Who may use the page and the API."""

import sys

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import say, table, when

_ROLE = click.Choice(["owner", "member", "guest"], case_sensitive=False)
_STATES = {"ended": "no longer", "active": "yes", "invited": "invited", "no_password": "has no password"}
_room = click.option("--room", "--rooms", "--area", "rooms", multiple=True, help="A guest's room. Repeat it for more.")
_until = click.option("--until", help="When a guest's stay ends: 2026-12-31, '2026-12-31 11:00', 3d or never.")
_locks = click.option("--locks/--no-locks", default=None, help="Whether they may unlock locks and open gates.")


def _new_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline(4096).rstrip("\r\n")


@engine.command()
@click.option("--user", help="Whose password it is. Default: the owner's.")
def password(user: str | None) -> None:
    """Set a password for the page, and sign its browsers out. A script gives it on standard input."""
    show(ask("password.set", password=_new_password(), user=user), lambda _: say("The password is set."))


@engine.group()
def users() -> None:
    """The people who may sign in, and their rights."""


@users.command()
@click.argument("name")
@click.option("--role", type=_ROLE, default="member", show_default=True)
@_room
@_until
@_locks
@click.option("--invite", is_flag=True, help="Ask for no password, and print a link on which they choose one.")
def add(name: str, role: str, rooms: tuple[str, ...], until: str | None, locks: bool | None, invite: bool) -> None:
    """Add a person. A script gives their password on standard input."""
    typed = None if invite else _new_password()
    show(ask("users.add", name=name, role=role, password=typed, rooms=rooms, until=until, high_risk=bool(locks)), _told)


@users.command("set")
@click.argument("name")
@click.option("--role", type=_ROLE)
@_room
@_until
@_locks
def change(name: str, role: str | None, rooms: tuple[str, ...], until: str | None, locks: bool | None) -> None:
    """Change a person's rights. What you leave out stays."""
    show(ask("users.set", name=name, role=role, rooms=rooms or None, until=until, high_risk=locks), _told)


@users.command("invite")
@click.argument("name")
def invite_again(name: str) -> None:
    """Print a link on which a person chooses a new password."""
    show(ask("users.invite", name=name), _told)


def _told(user: Json) -> None:
    say(f"{user['label']} is {user['summary']}.")
    if user["role"] == "guest" and not user["rooms"]:
        say(f"Give them one with: engine users set {user['name']} --room ROOM")
    if user.get("invitation"):
        say("Send them the address of the hub's page with this after it. It works once, for a week.")
        say(user["invitation"])


@users.command("list")
def list_users() -> None:
    """List the people, with their rights."""
    result = ask("users.list")
    rows = (
        (
            user["name"],
            user["role"],
            ", ".join(user["rooms"]) or "none" if user["role"] == "guest" else "all",
            when(user["until"]) if user["until"] else "",
            "yes" if user["high_risk"] else "no",
            _STATES[user["state"]],
        )
        for user in result["users"]
    )
    show(
        result, lambda _: table(("User", "Role", "Rooms", "Until", "Locks", "Signs in"), rows, empty="There is no one.")
    )


@users.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a person, and end their sign-ins and tokens at once."""
    show(ask("users.remove", name=name), lambda result: say(f"The user {result['name']} is removed."))


@engine.group()
def token() -> None:
    """Bearer tokens for the JSON API."""


@token.command()
@click.argument("name")
@click.option("--read-only", is_flag=True, help="The token can look, and change nothing.")
@click.option("--user", help="The person that it acts as, with their rights. Default: the owner.")
@click.option("--assistant", is_flag=True, help="For engine mcp: it can activate no goal, and answer no request.")
@click.option("--locks", is_flag=True, help="The assistant may unlock locks and open gates, if its person may.")
def create(name: str, read_only: bool, user: str | None, assistant: bool, locks: bool) -> None:
    """Print a new token. It cannot be shown again."""
    made = ask("tokens.create", name=name, read_only=read_only, user=user, assistant=assistant, locks=locks)
    show(made, lambda _: say(made["token"]))


def _may(token: Json) -> str:
    if token["read_only"]:
        return "read"
    return f"assist{', with locks' * token['locks']}" if token["assistant"] else "read and change"


@token.command("list")
def list_tokens() -> None:
    """List the tokens by name."""
    result = ask("tokens.list")
    rows = ((token["name"], _may(token), when(token["created_at"]), token["user"]) for token in result["tokens"])
    show(result, lambda _: table(("Token", "May", "Created", "User"), rows, empty="There is no token."))


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token at once."""
    show(ask("tokens.revoke", name=name), lambda result: say(f"The token {result['name']} is revoked."))
