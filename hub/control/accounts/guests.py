"""The operations as a guest gets them: their own rooms, and no word of anything else.

A guest sees no goal, because its name, its reasons and its readings may tell of other rooms. A name outside their rooms
is refused just as one that does not exist.
"""

import contextlib
from collections.abc import Iterator, Sequence

from engine_sdk import AVAILABLE, EntityV1
from hub.actors import IN_PERSON, ActorKind
from hub.control.devices import areas as all_areas
from hub.control.devices import commands, readings
from hub.control.devices import devices as all_devices
from hub.control.goals import modes, sentences
from hub.control.household import scenes as all_scenes
from hub.control.hub import Hub, Json
from hub.control.moments import parse_moment
from hub.control.records import history as all_history
from hub.control.records import log as all_log
from hub.control.records.log_filter import JournalFilter, entities_in, kinds_of, times_of
from hub.control.records.review import find_own_place
from hub.control.results.devices import AreaList, CommandResults, DeviceDetails, DeviceList, EntityDetails, WorldState
from hub.control.results.household import SceneList, SceneOutcome
from hub.control.results.records import CsvText, DeedInfo, Explanation, HistoryResult, LogEntry, LogPage
from hub.control.results.system import HubState
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from hub.store.chain import EntryKind
from hub.store.journal import JournalEntry
from hub.words import phrase, printable, slug, suggestion
from hub.world.lookup import find_entities, path_of

MAX_ACTIONS = 8
_TOLD = (EntryKind.INTENT, EntryKind.OUTCOME, EntryKind.MOVED)


async def status(hub: Hub, in_words: bool = True, *, account: Account) -> HubState:
    """The mode and the pause. Every list is empty."""
    return {**modes.summary(hub), "protection_off": [], "goals": [], "alerts": [], "problems": [], "offers": []}


async def observe(hub: Hub, *, account: Account) -> WorldState:
    whole = await all_devices.observe(hub)
    return {
        "revision": whole["revision"],
        "entities": [entity for entity in whole["entities"] if account.sees(hub.layout, entity["id"])],
        "areas": [area for area in whole["areas"] if _sees_name(hub, account, area["name"])],
    }


async def devices(hub: Hub, *, account: Account) -> DeviceList:
    listed = (await all_devices.devices(hub))["devices"]
    return {"devices": [device for device in listed if account.sees(hub.layout, device["id"])]}


async def show_device(hub: Hub, name: str, *, account: Account) -> DeviceDetails:
    with _own(hub, account, name):
        device = await all_devices.show(hub, name)
    parts: list[EntityDetails] = [{**part, "details": {}} for part in device["entities"]]
    return {**device, "settings": {}, "goals": [], "entities": parts}


async def set_device(hub: Hub, name: str, words: Sequence[str], *, account: Account) -> CommandResults:
    with _own(hub, account, name):
        return await commands.set_device(hub, name, words, account=account)


async def areas(hub: Hub, *, account: Account) -> AreaList:
    listed = (await all_areas.areas(hub))["areas"]
    return {"areas": [area for area in listed if _sees_name(hub, account, area["name"])]}


async def scenes(hub: Hub, *, account: Account) -> SceneList:
    """List the scenes that concern only the guest's rooms."""
    own = _scene_names(hub, account)
    listed = (await all_scenes.scenes(hub))["scenes"]
    return {"scenes": [scene | {"file": ""} for scene in listed if scene["name"] in own]}


async def set_scene(hub: Hub, name: str, *, account: Account) -> SceneOutcome:
    if all_scenes.scene_name(name) not in (own := _scene_names(hub, account)):
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no scene {name[:80]!r}{suggestion(name, own)}")
    return await all_scenes.set_scene(hub, name, account=account) | {"file": ""}


async def history(hub: Hub, name: str, since: str = "24h", until: str = "now", *, account: Account) -> HistoryResult:
    with _own(hub, account, name):
        keys = [key for key in all_history.keys_of_place(hub, name) if account.sees(hub.layout, key[0])]
    return await all_history.history_of(hub, keys, since, until)


async def history_csv(hub: Hub, name: str, since: str = "24h", until: str = "now", *, account: Account) -> CsvText:
    return all_history.as_csv(await history(hub, name, since, until, account=account))


async def log(
    hub: Hub,
    limit: int = 50,
    after: int | None = None,
    wait: bool = False,
    *,
    before: int | None = None,
    kind: str | None = None,
    about: str | None = None,
    by: str = "",
    search: str = "",
    since: str | None = None,
    until: str | None = None,
    in_words: bool = False,
    account: Account,
) -> LogPage:
    own = entities_in(hub, find_own_place(hub, about, account)) if about else [part.id for part in _parts(hub, account)]
    kinds = [entry_kind for entry_kind in kinds_of(kind) or _TOLD if entry_kind in _TOLD]
    wanted = JournalFilter(kinds, (), own, by, search, *times_of(hub, since, until))
    most = limit if own and kinds else min(limit, 0)  # an empty filter would let everything through
    return await all_log.read(hub, wanted, most, after, before, wait, lambda entry: _told(hub, entry, in_words))


async def why(hub: Hub, name: str, at: str | None = None, *, account: Account) -> Explanation:
    """The readings, and the last thing that was done."""
    layout = hub.layout
    path = path_of(name)
    moment = None if at is None else parse_moment(at, hub.clock.local(hub.clock.wall()))
    with _own(hub, account, name):
        residents = layout.residents.get(layout.names.find(path[0]) or "", ()) if len(path) == 1 else ()
        parts = [part for device in residents for part in layout.parts(device)] or find_entities(layout, path)
    entries = await hub.journal.read(
        MAX_ACTIONS,
        until=moment.end if moment else None,
        kinds=(EntryKind.INTENT, EntryKind.MOVED),
        entities=[part.id for part in parts],
    )
    entries = [entry for entry in entries if moment and entry.at >= moment.start] or entries[-1:]
    actions = [_action(hub, entry) for entry in entries]
    seen = [] if moment else [readings.reading(hub, (part.id, key)) for part in parts for key in part.properties]
    lines = [*(reading["text"] for reading in seen), *(line for action in actions for line in action["lines"])]
    return {
        "name": ".".join(path),
        "goals": [],
        "readings": seen,
        "commands": actions,
        "text": "\n".join(map(printable, lines)),
    }


def values_seen(hub: Hub, account: Account) -> list[object]:
    """Return all that the guest's devices read now, so that the caller can tell whether anything has changed."""
    keys = ((part.id, name) for part in _parts(hub, account) for name in (*part.properties, AVAILABLE))
    return [(key, hub.world.read(key, hub.clock.now()).value) for key in keys]


def find_own_device(hub: Hub, name: str, account: Account) -> str:
    """The id of a device that this person sees."""
    with _own(hub, account, name) if account.role == "guest" else contextlib.nullcontext():
        return all_devices.find_device(hub, name)


def _action(hub: Hub, entry: JournalEntry) -> DeedInfo:
    told = _told(hub, entry)
    return {
        "at": told["at"],
        "kind": told["kind"],
        "goal": None,
        "actor": told["actor"],
        "outcome": None,
        "sentence": told["text"],
        "lines": [f"{hub.time_of(entry.at)}  {told['text']}"],
    }


def _told(hub: Hub, entry: JournalEntry, in_words: bool = False) -> LogEntry:
    """A journal entry without its goal and its grounds."""
    by_goal = entry.actor.goal_id is not None
    body: Json = {key: entry.body[key] for key in ("result", "values") if key in entry.body}
    if entry.kind == EntryKind.INTENT:
        text = f"{'A goal' if by_goal else entry.actor.title} {entry.body['text']}."
    elif entry.kind == EntryKind.OUTCOME:
        result = sentences.result_of(entry, with_details=False)
        text = f"The command to {hub.layout.called(entry.entity or '')}: {result}."
    elif entry.actor.kind in IN_PERSON:
        text = f"{entry.actor.title} set {hub.layout.called(entry.entity or '')} to {phrase(body['values'])}."
    else:
        text = f"{hub.layout.label(entry.entity or '')} was changed outside the hub."
    told: LogEntry = {
        "sequence": entry.sequence,
        "at": hub.moment(entry.at),
        "kind": entry.kind,
        "goal": None,
        "actor": f"{ActorKind.GOAL}:" if by_goal else str(entry.actor),
        "device": entry.entity and hub.layout.name(entry.entity),
        "text": text,
        "body": body,
    }
    if in_words:
        told["sentence"] = sentences.of_device_alone(hub, entry)
    return told


def _places(hub: Hub, account: Account) -> list[str]:
    """The ids of their rooms and of the devices in those."""
    rooms = [id for id in account.rooms if id in hub.layout.residents]
    return [*rooms, *(device for room in rooms for device in hub.layout.residents[room])]


def _parts(hub: Hub, account: Account) -> list[EntityV1]:
    return [part for id in _places(hub, account) for part in hub.layout.parts(id)]


def _sees_name(hub: Hub, account: Account, name: str) -> bool:
    return account.sees(hub.layout, hub.layout.names.find(name))


def _scene_names(hub: Hub, account: Account) -> list[str]:
    return [
        name
        for name, scene in hub.scenes.scenes.items()
        if scene.bound
        and all(account.sees(hub.layout, id) for id in (*scene.movable, *(key[0] for key in scene.bound.reads())))
    ]


@contextlib.contextmanager
def _own(hub: Hub, account: Account, name: str) -> Iterator[None]:
    """Refuse a name that leads outside their rooms, and within the block suggest none."""
    names = hub.layout.names
    head = path_of(name)[0]
    own = _places(hub, account)
    if names.find(head) not in own or names.find(slug(name)) not in (None, *own):
        nearest = suggestion(head, map(names.of, own))
        raise Refusal(Cause.UNKNOWN_NAME, f"{head!r} is no device or area of yours{nearest}")
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.cause, *(detail.partition("; the nearest is")[0] for detail in refusal.details)) from None
