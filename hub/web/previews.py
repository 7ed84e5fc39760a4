"""What every preview has, from a form or from text: its mark, last week's replay, and the hub's words with labels."""

import asyncio
import re
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from hub.control.authoring import editing
from hub.control.hub import Hub, Json
from hub.control.results.authoring import SetupResult
from hub.errors import Refusal
from hub.goals.files import DECLARED, read_goals
from hub.replay.rehearsal import TurnKind
from hub.sentences import days
from hub.sentences.labels import goal_title
from hub.sentences.language import say, template
from hub.toml_file import TomlFile
from hub.web.request_context import RequestContext
from hub.words import fold, titled

REPLAYED_DAYS = 7
MAX_REPLAYED = 10  # goals
REPLAY_SECONDS = 10.0  # that a preview waits
MAX_TURNS = 30
_TURNS = {
    TurnKind.FIRED: template("It starts"),
    TurnKind.ENDED: template("It ends"),
    TurnKind.STOPPED: template("It is stopped"),
    TurnKind.UNMET: template("It is not met"),
    TurnKind.MET: template("It is met"),
    TurnKind.UNKNOWN: template("It cannot tell"),
    TurnKind.KNOWN: template("It can tell again"),
}
_PLACE = re.compile(r"(?i).*?\.toml(?::\d+)?: (?P<table>[^.:]+)[^:]*: ")
_NAME = re.compile(r"(?<![\w./'\"])(?:(?<=goal )\w+|[^\W\d]\w*(?:\.\w+)*)(?![\w'\"])")


def mark_of(text: str, preview: SetupResult) -> str:
    """Return a fingerprint of the text and of what it may move.

    If a device has joined an area since the preview, the same text would give a wider permission.
    """
    return editing.mark_of(repr([text, preview["gone"], [goal["may_move"] for goal in preview["goals"]]]))


def with_labels(hub: Hub, text: str, editing_goal: str = "") -> str:
    """A message about a goal file, for someone who has not seen the file. A fault of another goal names that."""
    if place := _PLACE.match(text):
        text = text[place.end() :]
        goal = fold(place["table"])
        if goal in hub.heart.goals and goal != editing_goal:
            text = say("in the goal {goal}: {fault}", goal=goal, fault=text)

    def label(found: re.Match[str]) -> str:
        name = found[0]
        head, _, rest = name.partition(".")
        if name in hub.heart.goals and ("_" in name or text[: found.start()].endswith("goal ")):
            return say("“{title}”", title=goal_title(name, hub.layout.names))
        if rest and head in hub.declarations.handlers:
            return say("“{title}”", title=titled(rest))
        return hub.layout.label_of_name(name) if hub.layout.names.find(head) and (rest or "_" in name) else name

    return _NAME.sub(label, text)


async def last_week(ctx: RequestContext, files: Mapping[str, str], preview: SetupResult) -> dict[str, Json]:
    """Return what the new and changed goals would have done last week, by id."""
    changed = {goal["id"] for goal in preview["goals"] if goal["change"] != "unchanged"}
    if not 0 < len(changed) <= MAX_REPLAYED:
        return {}
    try:
        async with asyncio.timeout(REPLAY_SECONDS):
            texts = {name: _with_only(TomlFile(name, text), changed) for name, text in files.items()}
            replay = (await ctx.ask("setup", files=texts, replay=f"{REPLAYED_DAYS}d"))["replay"]
    except Refusal as refusal:
        return {id: {"played": False, "notes": refusal.details} for id in changed}
    except TimeoutError:
        return {id: {"played": False, "notes": [say("That would take too long here")]} for id in changed}
    return {goal["id"]: _replayed(ctx.hub, replay, goal) for goal in replay["goals"] if goal["id"] in changed}


def _with_only(file: TomlFile, goals: Collection[str]) -> str:
    """Return the file with only its declarations and these goals, since all that `setup` is given is replayed."""
    import tomlkit  # only a hub whose files are rewritten needs it

    wanted = {draft.table for draft in read_goals([file]) if draft.id in goals}
    return tomlkit.dumps(
        {name: table for name, table in file.parse().items() if name in wanted or fold(name) in DECLARED}
    )


def _replayed(hub: Hub, replay: Json, goal: Json) -> Json:
    today = hub.clock.local(hub.clock.wall()).date()

    def time_of(moment: str) -> str:
        return days.day_and_time(datetime.fromisoformat(moment), today)

    notes = [with_labels(hub, note["text"]) for note in goal["notes"] if note["code"] != "begins_late"]
    if replay["history_begins"]:
        notes.insert(0, say("History begins {time}", time=time_of(replay["history_begins"])))
    else:
        notes += (with_labels(hub, note["text"]) for note in goal["notes"] if note["code"] == "begins_late")
    if not replay["complete"]:
        notes.append(say("The replay got as far as {time}", time=time_of(replay["until"])))
    if replay["gaps"]:
        notes.append(say("The hub was off for part of that week"))
    counted = TurnKind.FIRED if goal["guard"] else TurnKind.UNMET
    counts = Counter(turn["at"][:10] for turn in goal["turns"] if turn["kind"] == counted)
    week = [today - timedelta(back) for back in range(REPLAYED_DAYS, -1, -1)]
    turns = [turn for turn in goal["turns"] if turn["kind"] not in (TurnKind.UNKNOWN, TurnKind.KNOWN)]
    return {
        "played": goal["played"],
        "is_guarded": bool(goal["guard"]),
        "count": goal["fired"],
        "days": [] if goal["earlier_turns"] else [(days.weekday(day)[:3], counts[day.isoformat()]) for day in week],
        "turns": [turn | {"at": time_of(turn["at"]), "kind": say(_TURNS[turn["kind"]])} for turn in turns[-MAX_TURNS:]],
        "notes": notes,
    }
