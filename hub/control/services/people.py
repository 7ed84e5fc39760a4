"""Follows each declared person's trackers, and keeps `person.NAME.home` and `house.anyone_home`."""

import asyncio
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from engine_sdk import ConditionV1, ObservationV1, ReadingKey, WorldSnapshotV2
from hub.control.services.house_values import HouseValues
from hub.control.services.tasks import TaskSupervisor
from hub.errors import Cause, Refusal
from hub.goals.declarations import Declaration, ParsedDeclaration
from hub.goals.people import URL, PersonText, Presence, TrackerReport, heard, is_address, presence, says_home
from hub.runtime import Runtime
from hub.sensing import lan_probe
from hub.words import duration, listing
from hub.world.declared_names import DeclaredNames
from hub.world.layout import device_id
from hub.world.names import HOUSE
from hub.world.people import ANYONE_HOME, PERSON, home_of
from hub.world.setters import SETTER
from hub.world.trackers import find_tracker
from hub.world.world import FLAG

WHEREABOUTS = "whereabouts"
PROBE_EVERY = 15.0
MAX_ADDRESSES = 50
_ANYONE = f"{HOUSE}.{ANYONE_HOME}"


@dataclass(frozen=True, slots=True)
class StoredPerson:
    reports: dict[str, TrackerReport] = field(default_factory=dict)
    """By tracker. A phone speaks only when it moves, so a restart must not forget these."""
    url_hash: str | None = None


@dataclass
class Person:
    """A declared person while the hub runs."""

    declaration: Declaration
    text: PersonText
    presence: Presence = field(default_factory=lambda: Presence(None))
    mute: set[str] = field(default_factory=set)
    """The trackers that cannot be heard now."""
    probes: list[asyncio.Task[None]] = field(default_factory=list)

    @property
    def readings(self) -> dict[str, ReadingKey]:
        """Return the reading of each tracker that is a device."""
        bound = self.declaration.bound
        return {read.text: (read.entity_id, read.property) for read in bound.args} if bound else {}


class People:
    """Handles `[person.NAME]`."""

    def __init__(
        self, runtime: Runtime, values: HouseValues, tasks: TaskSupervisor, movers: Callable[[str], object]
    ) -> None:
        self._runtime = runtime
        self._world = runtime.world
        self._values = values
        self._tasks = tasks
        self._movers = movers
        self.people: dict[str, Person] = {}
        """By name."""
        self.keeps_anyone_home = False
        """False while nobody is declared, or the owner has a value of that name."""
        self.asks_the_lan = True
        """False in a simulation, where an address says nothing."""
        self._stored: dict[str, StoredPerson] = {}

    async def load(self) -> None:
        self._stored = await self._runtime.store.load(WHEREABOUTS, StoredPerson)

    def stored(self, name: str) -> StoredPerson:
        return self._stored.get(name) or StoredPerson()

    def set_url(self, name: str, url_hash: str | None) -> None:
        """What an earlier URL said goes with it."""
        reports = {tracker: report for tracker, report in self.stored(name).reports.items() if tracker != URL}
        self._store(name, StoredPerson(reports, url_hash))
        self._look(name)

    def url_called(self, name: str, home: bool) -> None:
        before = self.stored(name).reports.get(URL)
        now = self._runtime.clock.now()
        # Each call is a real arrival or departure, also when the call before it was lost.
        self._note(
            name, URL, TrackerReport(home, now) if home or self.people[name].presence.home else heard(before, home, now)
        )
        self._look(name)

    # As a `DeclarationHandler`.

    def offer(self, declared: Sequence[Declaration], declared_names: DeclaredNames) -> None:
        names = {home_of(declaration.name): home_of(declaration.name) for declaration in declared}
        if (
            declared
            and _ANYONE not in declared_names.readings
            and _ANYONE not in declared_names.conditions
            and not self._is_a_flag()
        ):
            names[_ANYONE] = ANYONE_HOME
        for term, name in names.items():
            declared_names.readings[term] = (HOUSE, name), FLAG
            declared_names.initial[name] = None
            declared_names.sensed.add(name)

    def bind(self, drafts: Sequence[ParsedDeclaration]) -> Sequence[Declaration]:
        bound = []
        texts = {
            name: person.text for name, person in self.people.items() if home_of(name) in self._declared_names.readings
        }
        for draft in drafts:
            declaration = draft.declaration
            text = texts[declaration.name] = PersonText.model_validate(declaration.source)
            if sum(len(text.addresses) for text in texts.values()) > MAX_ADDRESSES:
                cause = f"a hub asks at most {MAX_ADDRESSES} addresses"
                raise Refusal(Cause.INVALID_FILE, draft.fault("trackers", cause))
            with draft.blaming("trackers"):
                reads = tuple(
                    self._bound(declaration.name, tracker) for tracker in text.trackers if not is_address(tracker)
                )
            bound.append(replace(declaration, bound=ConditionV1("list", reads)))
        return bound

    def describe(self, declaration: Declaration) -> str:
        text = PersonText.model_validate(declaration.source)
        if not text.trackers:
            return f"has no tracker; engine people url {declaration.name} makes one"
        wait = max(map(text.away_delay, text.trackers))
        words = f"home by {listing(text.trackers, 10)}{f'; away after {duration(wait)}' if wait else ''}"
        if ANYONE_HOME not in self._declared_names.sensed and self._is_a_flag():
            advice = f"after engine house {ANYONE_HOME} --remove it follows the people"
            return f"{words}. {_ANYONE} stays a flag of yours; {advice}"
        return words

    def apply(self, declared: Sequence[Declaration]) -> None:
        before = self.people
        self.people = {}
        for declaration in declared:
            same = declaration.name in before and before[declaration.name].declaration == declaration
            self.people[declaration.name] = (
                before.pop(declaration.name)
                if same
                else Person(declaration, PersonText.model_validate(declaration.source))
            )
        for name, person in before.items():
            self._stop(name, person)
        self._hand_over_anyone_home()
        started = [name for name in self.people if name in before or home_of(name) not in self._world.flags]
        for name in started:
            self._start(name, self.people[name])
        for name in started:  # all are judged before any is published, or the house could seem empty in between
            self._judge(name)
        self._publish(*started)

    # Binding.

    @property
    def _declared_names(self) -> DeclaredNames:
        return self._world.layout.declared_names

    def _is_a_flag(self) -> bool:
        """Whether `house.anyone_home` is an undeclared flag that the owner or a goal sets."""
        if self.keeps_anyone_home or ANYONE_HOME in self._values.texts:
            return False
        return ANYONE_HOME in self._world.flags or bool(self._movers(SETTER + ANYONE_HOME))

    def _bound(self, name: str, tracker: str) -> ConditionV1:
        known = self.people[name].readings.get(tracker) if name in self.people else None
        try:
            key = find_tracker(self._world.layout, tracker)
        except Refusal:
            if known is None:  # else the device is only away for now
                raise
            key = known
        return ConditionV1("read", entity_id=key[0], property=key[1], text=tracker)

    # Starting and stopping.

    def _hand_over_anyone_home(self) -> None:
        kept = self.keeps_anyone_home
        self.keeps_anyone_home = ANYONE_HOME in self._declared_names.sensed
        if kept and not self.keeps_anyone_home and ANYONE_HOME not in self._values.texts:
            self._values.remove_flag(ANYONE_HOME)
        elif self.people and self._is_a_flag() and ANYONE_HOME not in self._world.flags:
            self._values.set(ANYONE_HOME, False)  # a goal sets it. Once stored, it is still a flag after a restart.

    def _start(self, name: str, person: Person) -> None:
        stored = self.stored(name)
        reports = {
            tracker: report for tracker, report in stored.reports.items() if tracker in (URL, *person.text.trackers)
        }
        self._store(name, replace(stored, reports=reports))
        self._runtime.watches.add(person.declaration.id, person.readings.values, functools.partial(self._look, name))
        if self.asks_the_lan:
            person.probes = [self._tasks.spawn(self._keep_probing(name, address)) for address in person.text.addresses]

    def _stop(self, name: str, person: Person) -> None:
        self._runtime.watches.remove(person.declaration.id)
        for probe in person.probes:
            probe.cancel()
        if name not in self.people:
            self._store(name, StoredPerson())
            self._runtime.feed.set_flag(home_of(name), None)
            del self._world.flags[home_of(name)]

    # Following.

    def _look(self, name: str, snapshot: WorldSnapshotV2 | None = None) -> float:
        again_at = self._judge(name)
        self._publish(name)
        if snapshot is None:  # the watch sets the timer
            self._runtime.watches.wake([f"{PERSON}.{name}"])
        return again_at

    def _judge(self, name: str) -> float:
        """Decide whether the person is home, and return the instant at which time alone may change that."""
        person = self.people[name]
        now = self._runtime.clock.now()
        expiries = [self._read(name, tracker, key, now) for tracker, key in person.readings.items()]
        settled = now >= self._runtime.settled_at
        person.presence = presence(person.text, self.stored(name).reports, person.mute, now, settled)
        return min([person.presence.away_at, *expiries])

    def _read(self, name: str, tracker: str, key: ReadingKey, now: float) -> float:
        """Take in what a device says. Returns when a report from before the hub's start goes stale."""
        world = self._world
        mute = self.people[name].mute
        before = self.stored(name).reports.get(tracker)
        if (home := says_home(world.read(key, now).evidence())) is not None:
            mute.discard(tracker)
            self._note(name, tracker, heard(before, home, now))
            return math.inf
        mute.add(tracker)
        if before is None or before.withdrawn:
            return math.inf
        entity = world.layout.entities.get(key[0])
        if entity and world.reading(key) is None and world.available(entity):
            spoke_at = world.spoke_at.get(device_id(entity), before.since or now)
            if now < (stale_at := world.expiry(entity, ObservationV1(*key, before.home, spoke_at, replayed=True))):
                mute.discard(tracker)
                return stale_at
        if now < self._runtime.settled_at:
            return self._runtime.settled_at
        if world.reading(key) is not None:
            self._note(name, tracker, replace(before, withdrawn=True))
        return math.inf

    async def _keep_probing(self, name: str, address: str) -> None:
        """Probe a phone's address at intervals.

        Only silence that the hub has heard for itself counts, and a phone's naps are not written down.
        """
        clock = self._runtime.clock
        person = self.people[name]
        silent_since = clock.now()
        while True:
            answer = await lan_probe.answers(address)
            now = clock.now()
            before = self.stored(name).reports.get(address)
            if answer is not False:
                silent_since = now
            if answer:
                self._note(name, address, heard(before, True, now))
            elif answer is False and before and now >= silent_since + person.text.away_delay(address):
                self._note(name, address, heard(before, False, silent_since))
            if (answer is None) != (address in person.mute) or before != self.stored(name).reports.get(address):
                person.mute = person.mute | {address} if answer is None else person.mute - {address}
                self._look(name)
            await asyncio.sleep(PROBE_EVERY)

    def _note(self, name: str, tracker: str, report: TrackerReport) -> None:
        stored = self.stored(name)
        self._store(name, replace(stored, reports={**stored.reports, tracker: report}))

    def _store(self, name: str, stored: StoredPerson) -> None:
        if stored != self.stored(name):
            self._stored[name] = stored
            self._runtime.store.put(WHEREABOUTS, name, None if stored == StoredPerson() else stored)
            self._runtime.store.commit()

    def _publish(self, *names: str) -> None:
        values = {home_of(name): self.people[name].presence.home for name in names}
        if self.keeps_anyone_home:
            homes = {person.presence.home for person in self.people.values()}
            values[ANYONE_HOME] = True if True in homes else None if None in homes else False
        feed = self._runtime.feed
        flags = self._world.flags
        changed = {name: value for name, value in values.items() if name not in flags or flags[name] != value}
        feed.catch_up([goal for name in changed for goal in feed.edge_readers[HOUSE, name]])
        for name, value in changed.items():
            feed.set_flag(name, value)
