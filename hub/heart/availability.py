"""One message when goals lose a device, and one when it is back, however many goals and devices there are."""

import asyncio
from collections.abc import Iterable, Mapping

from engine_sdk import Milestone
from hub.heart.goal_index import ActiveGoal
from hub.index import Index
from hub.runtime import Runtime
from hub.sentences.labels import Labels
from hub.sentences.language import all_of, say, say_for, sentence
from hub.words import slug
from hub.world.layout import device_id
from hub.world.names import HOUSE

KIND = "lost"
_PRESENCE = "someone's presence"
TELL_AFTER = 20.0  # a shorter dropout is no news
AFTER_START = 60.0
GATHER_FOR = 5.0  # so that what is lost or found together is told together


class AvailabilityNotifier:
    """Tells the owner when a device that goals need is lost, and when it is back."""

    def __init__(self, told: dict[str, str], goals: Mapping[str, ActiveGoal], runtime: Runtime) -> None:
        self._told = told
        """By entity, the name under which its loss was told."""
        self._goals = goals
        self._clock = clock = runtime.clock
        self._journal = runtime.journal
        self._store = runtime.store
        self._layout = runtime.world.layout
        self.waiting: Index[str] = Index()
        """By entity, the goals that go without it."""
        self.since: dict[str, float] = {}
        self._missing: dict[str, frozenset[str]] = {}
        self._quiet_until = clock.now() + AFTER_START
        self._timer: asyncio.TimerHandle | None = None
        if told:
            self._review_later()

    def update(self, goal_id: str, missing: frozenset[str]) -> None:
        before = self._missing.get(goal_id, frozenset())
        if missing == before:
            return
        self._missing[goal_id] = missing
        self.waiting.add(missing - before, goal_id)
        self.waiting.remove(before - missing, goal_id)
        for entity_id in missing ^ before:
            if self.waiting[entity_id]:
                self.since.setdefault(entity_id, self._clock.now())
            else:
                del self.since[entity_id]
        self._review_later()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _review_later(self) -> None:
        if self._timer is None:
            delay = max(GATHER_FOR, self._quiet_until - self._clock.now())
            self._timer = asyncio.get_running_loop().call_later(delay, self._review)

    def _review(self) -> None:
        self._timer, now = None, self._clock.now()
        untold = {id: since for id, since in self.since.items() if id not in self._told}
        if any(now - since >= TELL_AFTER for since in untold.values()):
            self._tell_loss([id for id, since in untold.items() if now - since >= TELL_AFTER - 2 * GATHER_FOR])
        if back := [id for id in self._told if id not in self.since]:
            self._tell_return(back)
        if not self.since.keys() <= self._told.keys():
            self._review_later()

    def _tell_loss(self, entity_ids: list[str]) -> None:
        known = set(self._told.values())
        for id in entity_ids:
            self._told[id] = self._name(id)
            self._store.put(KIND, id, self._told[id])
        if names := sorted({self._told[id] for id in entity_ids} - known):
            goals = sorted({goal for id in entity_ids for goal in self.waiting[id]})
            text = say(
                "nothing is known any more of {devices}. This concerns {goals}.",
                devices=self._in_words(names),
                goals=all_of([Labels(self._layout).goal(id) for id in goals]),
            )
            self._announce(Milestone.GOAL_UNCERTAIN, text, goals)

    def _tell_return(self, entity_ids: list[str]) -> None:
        # What no goal at work looks at any more has not come back; it has only stopped mattering.
        at_work = [goal for goal in self._goals.values() if not (goal.activation.paused or goal.status.status.final)]
        users = {id: [goal.id for goal in at_work if id in goal.scope.places] for id in entity_ids}
        names = {name for id in entity_ids if (name := self._told.pop(id)) and users[id]} - {*self._told.values()}
        for id in entity_ids:
            self._store.put(KIND, id, None)
        if names:
            text = say_for("{devices} is back.", "{devices} are back.", len(names), devices=self._in_words(names))
            self._announce(
                Milestone.GOAL_RECOVERED, text, sorted({goal for goal_ids in users.values() for goal in goal_ids})
            )

    def _name(self, entity_id: str) -> str:
        if entity_id == HOUSE:  # of its values, only who is home can be unknown
            return _PRESENCE
        if entity := self._layout.entity(entity_id):
            names = self._layout.names
            id = device_id(entity)
            return names.of(id) if names.is_plain(id) else names.label(id)
        known = (self._goals[id].activation.names for id in self.waiting[entity_id])
        return next((names[entity_id] for names in known if entity_id in names), entity_id).partition(".")[0]

    def _in_words(self, names: Iterable[str]) -> str:
        labels = Labels(self._layout)
        tracker = say("someone's phone or tracker")
        return all_of([tracker if name == _PRESENCE else labels.named(slug(name)) for name in sorted(names)])

    def _announce(self, milestone: Milestone, text: str, goal_ids: list[str]) -> None:
        urgent = any(self._goals[id].activation.goal.urgent for id in goal_ids)
        self._journal.announce(milestone, sentence(text), goal_ids[0] if len(goal_ids) == 1 else None, urgent)
