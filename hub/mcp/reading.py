"""The tools that look. Each gives lines of text, and its docstring is what the assistant reads."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hub.mcp.arguments import Name, Time, Words
from hub.mcp.client import HubClient, HubError, Json
from hub.words import fold, listing, slug, spell, suggestion

MAX_LISTED = 40  # of each kind of thing, in the overview
MAX_POINTS = 200  # of all readings together


@dataclass(frozen=True)
class ReadTools:
    """The assistant's tools that read the house and change nothing."""

    hub: HubClient

    async def read_house(self) -> list[str]:
        """Start here: the time, the hub's mode, what needs attention, who is home, rooms, house values and scenes."""
        status = await self.hub.get("status", in_words="false")
        ask = self.hub.get_if_permitted
        clock = await ask("clock")
        areas = await ask("areas")
        scenes = await ask("scenes")
        values = await ask("values")
        people = await ask("people")
        approvals = await ask("approvals")
        lines: list[str] = []
        if clock:
            lines += [f"Time: {clock['time']} ({clock['timezone']})" if clock["trusted"] else "The clock is not set."]
        pause = f"; everyday goals are paused until {status['paused_until'] or 'an owner resumes them'}"
        lines.append(f"The hub's mode: {status['mode']}{pause if status['paused'] else ''}")
        troubled = [goal for goal in status["goals"] if goal["status"] in ("degraded", "uncertain")]
        sections = {
            "Alerts": [f"{alert['goal']}: {quoted(alert['text'])}" for alert in status["alerts"]],
            "Problems": status["problems"],
            "Goals that protect the house and may not act now": status["protection_off"],
            "Goals in trouble": [f"{goal['id']} is {goal['status']}: {goal['reason']}" for goal in troubled],
            "Requests that wait for an owner": [
                f"{approval['goal']}: {approval['text']}" for approval in approvals.get("approvals", ())
            ],
            "People": [
                f"person.{person['name']}.home = {spell(person['home'])}" for person in people.get("people", ())
            ],
            "Rooms": [
                f"{_named(area['name'], area['label'])}: {listing(area['devices'], 8)}" for area in areas["areas"]
            ],
            "House values": [_value(value) for value in values.get("values", ())],
            "Scenes": [
                f"{scene['name']}{' (holds now)' if scene['holds'] else ''}: {scene['set']}"
                for scene in scenes["scenes"]
            ],
        }
        for heading, rows in sections.items():
            if rows:
                more = [f"and {len(rows) - MAX_LISTED} more"] if rows[MAX_LISTED:] else []
                lines += (f"{heading}:", *(f"  {row[:300]}" for row in (*rows[:MAX_LISTED], *more)))
        return [*lines, f"Goals: {len(status['goals'])}. See list_goals and list_devices for more."]

    async def list_devices(self, room: Name | None = None, search: Words = "") -> list[str]:
        """Each device with its kind, room and state. For one `room`, also the room's own readings and groups.

        `search` keeps the devices that have all of its words in their name, room, kind or model.
        """
        devices = (await self.hub.get("devices"))["devices"]
        lines: list[str] = []
        if room:
            area = _find_area((await self.hub.get("world/observe"))["areas"], room)
            devices = [device for device in devices if device["area"] == area["name"]]
            lines += (
                f"{area['name']}.{name} = {_seen(observation)}" for name, observation in area["observations"].items()
            )
            lines += (f"{area['name']}.{name}: {listing(members, 40)}" for name, members in area["groups"].items())
        words = fold(search).split("_")
        for device in devices:
            about = [
                fold(text or "")
                for text in (device["name"], device["called"], device["area"], device["model"], *device["types"])
            ]
            if all(any(word in text for text in about) for word in words):
                lines.append(_device(device))
        return lines or ["No device fits."]

    async def show_device(self, name: Name) -> list[str]:
        """A device's parts, each reading with its age, the values that it accepts, and the goals that may move it."""
        device = await self.hub.get("devices/show", name=name)
        lines = [_device(device), f"Goals that may move it: {listing(device['goals'], 20) or 'none'}"]
        for part in sorted(device["entities"], key=lambda part: part["diagnostic"]):
            lines.append(
                f"{part['name']} ({part['type']}, {part['role']}{', takes commands' * bool(part['families'])})"
            )
            for key, seen in part["observations"].items():
                accepts = part["accepts"].get(key)
                lines.append(f"  {key} = {_seen(seen)}{f'; accepts {quoted(accepts)}' if accepts else ''}")
        return lines

    async def list_goals(self, search: Words = "") -> list[str]:
        """The active goals, how each stands and what it may move. `search` is part of a goal's or a device's name."""
        return [
            f"{goal['id']} is {goal['status']}: {goal['reason']}. May move: {listing(goal['may_move'], 6) or 'nothing'}"
            for goal in (await self.hub.get("goals"))["goals"]
            if any(fold(search) in fold(name) for name in (goal["id"], *goal["may_move"]))
        ] or ["No goal fits."]

    async def show_goal(self, name: Name) -> list[str]:
        """One active goal: what it means, its text, what it may move, its readings and its holds."""
        goal = await self.hub.get("goals/show", name=name)
        return [
            f"{goal['id']} is {goal['status']}: {goal['reason']}",
            f"Means: {goal['purpose']}",
            f"May move: {listing(goal['may_move'], 40) or 'nothing'}",
            f"Priority {goal['priority']}{', protects the house' * goal['protective']}{', latched' * goal['latched']}",
            *(f"Leaves {hold['device']} alone until {hold['until']}" for hold in goal["holds"]),
            "Its keys, with durations in seconds:",
            *(f"  {key} = {quoted(value)}" for key, value in goal["source"].items()),
            "Readings:",
            *(f"  {reading['text']}" for reading in goal["readings"]),
        ]

    async def why(self, name: Name, at: Time | None = None) -> list[str]:
        """Why a device, room, goal or house value (as house.mode) is as it is: who moved it, and on what grounds.

        With `at`, the answer is for that past moment.
        """
        return str((await self.hub.get("why", name=name, at=at))["text"]).split("\n")

    async def why_not(self, name: Name, at: Time | None = None) -> list[str]:
        """Why a goal, or the goals of a device or room, did not act: each check, now or `at` a past moment."""
        return str((await self.hub.get("why/not", name=name, at=at))["text"]).split("\n")

    async def read_history(self, name: Name, since: Time = "24h", until: Time = "now") -> list[str]:
        """For a room or a device, a summary and its changes. For one reading, as hall.temperature, its values."""
        if "." in name:
            series = (await self.hub.get("history", name=name, since=since, until=until))["series"]
            lines = [line for one_series in series for line in _series(one_series, max(MAX_POINTS // len(series), 2))]
            return lines or ["History holds nothing of it."]
        past = await self.hub.get("history/show", name=name, since=since, until=until)
        earlier = past["earlier_changes"] + len(past["changes"][MAX_POINTS:])
        return [
            f"{past['name']}, from {past['since']} to {past['until']}",
            *_gaps(past),
            *(f"{reading['name']}: {reading['summary']}" for reading in past["readings"]),
            *([f"{past['more_readings']} more readings are left out."] if past["more_readings"] else []),
            "Changes, newest first:" if past["changes"] else "No change of state is recorded.",
            *(
                f"  {change['at']} {change['reading']} = {_shown(change['value'])}"
                for change in past["changes"][:MAX_POINTS]
            ),
            *([f"  and {earlier} earlier ones; ask for a shorter span"] if earlier else []),
        ]

    async def read_journal(
        self,
        about: Name | None = None,
        by: Words = "",
        search: Words = "",
        since: Time | None = None,
        until: Time | None = None,
        limit: Annotated[int, Field(ge=1, le=200)] = 30,
    ) -> list[str]:
        """What was done and by whom, newest first.

        `about` is a goal, room or device. `by` is a name, or one of people, assistant, goal and hub.
        """
        page = await self.hub.get("log", about=about, by=by, search=search, since=since, until=until, limit=limit)
        lines = [
            f"{entry['at']} [{entry['actor']}] {entry['kind']}: {entry['text']}" for entry in reversed(page["entries"])
        ]
        return [*(lines or ["No entry fits."]), *(["There may be older ones; give until."] if page["older"] else [])]

    async def read_energy(self, since: Time = "6d", until: Time = "now") -> list[str]:
        """Electricity used and its cost, by whole days and by device."""
        report = await self.hub.get("energy/show", since=since, until=until)
        whose = "The whole house" if report["whole_house"] else "The devices that have a meter"
        return [
            f"{whose}, from {report['since']} to {report['until']}: {_used(report)}",
            *_gaps(report),
            *(
                f"{device['name']}: {_used(device)}{' (estimated)' * device['estimated']}"
                for device in report["devices"]
            ),
            *(f"{day['date']}: {_used(day)}" for day in reversed(report["days"])),
        ]


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _shown(value: object, unit: str | None = None) -> str:
    return quoted(value[:200]) if isinstance(value, str) else spell(value, unit)


def _named(name: str, label: str) -> str:
    return name if slug(label) == name and label.isascii() else f"{name} {quoted(label)}"


def _device(device: Json) -> str:
    state = (device["state"][:300] or "no state") if device["available"] else "cannot be reached"
    where = f"in {device['area']}" if device["area"] else "in no room"
    return f"{_named(device['name'], device['called'])} ({', '.join(device['types'])}, {where}): {state}"


def _seen(seen: Json) -> str:
    age = "" if seen["age"] is None else f", {seen['age']:.0f} s old"
    return f"{_shown(seen['value'], seen['unit'])} ({seen['grade'].lower()}{age})"


def _value(value: Json) -> str:
    kind = f"one of {listing(value['choices'], 12)}" if value["choices"] else value["kind"]
    ends = "".join(f", {key} {spell(value[key])}" for key in ("min", "max", "step") if value[key] is not None)
    return f"house.{value['name']} = {_shown(value['value'], value['unit'])} ({kind}{ends})"


def _find_area(areas: list[Json], typed: str) -> Json:
    for area in areas:
        if slug(typed) in (area["name"], slug(area["label"])):
            return area
    raise HubError(
        "UNKNOWN_NAME",
        f"{typed[:80]!r} is no room{suggestion(slug(typed), (known_area['name'] for known_area in areas))}",
    )


def _series(series: Json, most: int) -> Iterator[str]:
    """Too many points are given as the range of each run of them, so that no peak is lost."""
    points = series["points"]
    unit = series["unit"]
    yield f"{series['name']}{', only its newest points' * series['truncated']}:{'' if points else ' nothing recorded'}"
    size = -(-len(points) // most) or 1
    for run in (points[start : start + size] for start in range(0, len(points), size)):
        values = [point["value"] for point in run]
        values += (point[end] for point in run for end in ("low", "high") if point[end] is not None)
        known = [value for value in values if value is not None]
        if len(set(known)) > 1 and all(type(value) in (int, float) for value in known):
            told = f"{spell(min(known))} to {spell(max(known), unit)}{', partly unknown' * (None in values)}"
        else:
            told = " / ".join(_shown(value, unit) for value in list(dict.fromkeys(values))[:8])
        gaps = [point["gap_until"] for point in run if "gap_until" in point]
        off = f" (the hub was off until {gaps[-1]})" if gaps else ""
        yield f"  {run[0]['at']}{f' and the next {len(run) - 1} points' * (len(run) > 1)}: {told}{off}"


def _gaps(span: Json) -> list[str]:
    return [f"The hub was off from {gap['since']} to {gap['until']}." for gap in span["gaps"][-10:]]


def _used(use: Json) -> str:
    unpriced = f" without {spell(use['unpriced_kwh'], 'kWh')} that have no price" if use["unpriced_kwh"] else ""
    return spell(use["kwh"], "kWh") + ("" if use["cost"] is None else f", costing {use['cost']:.2f}{unpriced}")
