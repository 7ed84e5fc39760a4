"""A replay's result, for people."""

from hub.cli.base import Json
from hub.cli.output import field, say, when

_TURNS_SHOWN = 60
_GAPS_SHOWN = 10
_KINDS = {
    "fired": "fires",
    "ended": "ends",
    "stopped": "is ended by until",
    "unmet": "is not met",
    "met": "is met",
    "unknown": "cannot tell",
    "known": "can tell again",
}


def print_replay(replay: Json) -> None:
    if not replay["goals"]:
        say("No goal is new or changed, so none was replayed. To replay an active goal, name its file.")
        return
    say(f"Replay from {when(replay['since'])} to {when(replay['until'])}\n")
    for goal in replay["goals"]:
        _print_goal(goal)
    if not replay["complete"]:
        say(f"The replay reached its limit at {when(replay['until'])}. Take a shorter span, or fewer goals.")
    if replay["history_begins"]:
        say(f"History begins at {when(replay['history_begins'])}. Before that, only the time and the sun are known.")
    gaps = replay["gaps"]
    for gap in gaps[-_GAPS_SHOWN:]:
        say(f"A gap: the hub recorded nothing from {when(gap['since'])} to {when(gap['until'])}.")
    if earlier := len(gaps[:-_GAPS_SHOWN]):
        say(f"--json also lists the {earlier} before those.")
    say(replay["caveat"])


def _print_goal(goal: Json) -> None:
    times = {1: "once", 2: "twice"}.get(goal["fired"], f"{goal['fired']} times")
    happened = "have fired" if goal["guard"] else "have found its condition unmet"
    if not goal["played"]:
        say(f"{goal['id']} cannot be replayed")
    else:
        say(f"{goal['id']} would {happened} {times}" if goal["fired"] else f"{goal['id']} would never {happened}")
    if earlier := goal["earlier_turns"] + len(goal["turns"][:-_TURNS_SHOWN]):
        say(f"  {earlier} earlier lines are left out; --json lists {'more' if goal['earlier_turns'] else 'them'}")
    for turn in goal["turns"][-_TURNS_SHOWN:]:
        say(f"  {when(turn['at'])}  {_told(turn)}".replace("\n", " "))
    field("note", [note["text"] for note in goal["notes"]])
    say()


def _told(turn: Json) -> str:
    would = [*turn["would"], *([f"and {turn['more_commands']} more"] if turn["more_commands"] else [])]
    asks = turn["wants"] and f"asks for {turn['wants']}" + (f" ({'; '.join(would)})" if would else "")
    details = filter(None, (turn["why"], asks, turn["alert"] and f'says "{turn["alert"]}"'))
    return ": ".join(filter(None, (_KINDS[turn["kind"]], "; ".join(details))))
