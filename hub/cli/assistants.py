"""The server for assistants, and the drafts that they leave."""

import importlib.util
import os
import sys
from pathlib import Path

import click

from hub.cli.base import Json, ask, engine, hub_dir, show, wants_json
from hub.cli.goals import print_previews
from hub.cli.output import field, say, table, when
from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.words import listing

_MAX_TOKEN_BYTES = 1000


@engine.command()
@click.option("--url", envvar="ENGINE_URL", help="The hub's page. Default: ENGINE_URL, else this machine's hub.")
@click.option("--token-file", type=click.Path(path_type=Path), help="It holds the token. Default: ENGINE_TOKEN does.")
def mcp(url: str | None, token_file: Path | None) -> None:
    """Serve an assistant over the Model Context Protocol, on standard input and output."""
    if importlib.util.find_spec("mcp") is None:
        install = f"{sys.executable} -m pip install '.[mcp]'"
        raise click.ClickException(f"this needs the extra mcp. In the folder of the hub's source, run: {install}")
    token = _token(token_file)
    from hub.mcp.client import HubClient

    client = HubClient(url or _own_url(), token)
    from hub.mcp.server import server_for

    server_for(client).run()


def _token(file: Path | None) -> str:
    token = os.environ.get("ENGINE_TOKEN", "")
    if file:
        try:
            with file.expanduser().open("rb") as opened:
                token = opened.read(_MAX_TOKEN_BYTES).decode("utf-8-sig", errors="replace")
        except OSError as error:  # without the name, which may be the token itself
            raise Refusal(Cause.INVALID_FILE, f"the token's file cannot be read: {error.strerror}") from None
    if not token.strip():
        advice = "make one with: engine token create NAME --assistant"
        raise Refusal(Cause.NOT_PERMITTED, f"this needs a token, in ENGINE_TOKEN or in a --token-file; {advice}")
    return token.strip()


def _own_url() -> str:
    from hub.settings import load_settings

    web = load_settings(hub_dir() / SETTINGS_NAME).web
    if not web.port:
        raise Refusal(Cause.INVALID_VALUE, "this hub has no fixed port; give its page's address with --url")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.host, web.host)
    return f"http{'s' if web.certificate_file else ''}://{f'[{host}]' if ':' in host else host}:{web.port}"


@engine.group()
def drafts() -> None:
    """Goals that an assistant has written. They wait for you."""


@drafts.command("list")
def list_drafts() -> None:
    """List the drafts, and who wrote each."""
    result = ask("drafts.list")
    rows = (
        (draft["id"], draft["drafter"], when(draft["drafted_at"]), listing(draft["goals"]))
        for draft in result["drafts"]
    )
    show(result, lambda _: table(("Draft", "By", "When", "Goals"), rows, empty="No draft waits."))


@drafts.command("show")
@click.argument("id")
def show_draft(id: str) -> None:
    """Show a draft's text, what it may move, and what it would do now."""

    def for_people(draft: Json) -> None:
        _print_draft(draft)
        if draft["mark"]:
            say(f"To activate just this: engine drafts accept {draft['id']} --mark {draft['mark']}")

    show(ask("drafts.show", id=id), for_people)


@drafts.command()
@click.argument("id")
@click.option("--mark", help="The one that engine drafts show gave. Without it, the draft is shown and you are asked.")
def accept(id: str, mark: str | None) -> None:
    """Save a draft as a goal file and activate it, exactly as it was shown."""
    if mark is None:
        draft = ask("drafts.show", id=id)
        if draft["faults"]:
            raise Refusal(Cause.CONFLICT, *draft["faults"])
        if wants_json() or not sys.stdin.isatty():
            raise Refusal(Cause.INVALID_VALUE, f"give the --mark that this prints: engine drafts show {draft['id']}")
        _print_draft(draft)
        if not click.confirm("Activate it?"):
            say("Nothing was changed.")
            return
        mark = draft["mark"]
    result = ask("drafts.accept", id=id, mark=mark)
    show(result, lambda _: say(f"It is active, and saved as goals/{result['file']}."))


@drafts.command()
@click.argument("id")
def discard(id: str) -> None:
    """Throw a draft away."""
    show(ask("drafts.discard", id=id), lambda result: say(f"The draft {result['id']} is discarded."))


def _print_draft(draft: Json) -> None:
    say(f"The draft {draft['id']}")
    field("by", f"{draft['drafter']}, with the rights of {draft['user']}, at {when(draft['drafted_at'])}")
    field("its note", draft["note"])
    say()
    say("\n".join(f"  | {line.expandtabs()}" for line in draft["text"].rstrip().split("\n")))
    say()
    if draft["preview"]:
        print_previews(draft["preview"])
    for caution in draft["cautions"]:
        say(f"Take care: {caution}.")
    if draft["faults"]:
        say("It cannot be accepted as the house is now:")
        field("", draft["faults"])
