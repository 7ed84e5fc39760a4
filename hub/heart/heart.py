"""Takes in what changed, steps the goals it concerns, and carries out what they decide."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from engine_sdk import (
    AutonomyModeV1,
    ContractError,
    EvidenceGrade,
    ExecutiveBrainV2,
    Forecaster,
    ObservationV1,
    ReadingKey,
    TargetObservationV2,
    Value,
    ValueKind,
    WorldProvider,
)
from hub.authority.modes import Mode
from hub.clock.timeline import Timeline
from hub.goals.aims import thresholds
from hub.goals.compiler import movable_ids
from hub.heart import entries
from hub.heart.attribution import Mover
from hub.heart.dispatch import Dispatcher
from hub.heart.gates import AFTER_A_FAULT
from hub.heart.losses import Losses
from hub.heart.notices import notices
from hub.heart.record import Activation, GoalRecord, Standing, Status
from hub.heart.roster import Kept, Roster
from hub.heart.senses import Sense
from hub.heart.situation import Situation
from hub.heart.step import Decision, step
from hub.heart.streams import Streams
from hub.heart.tracker import OnMove, Tracker
from hub.heart.wakes import Wakes
from hub.heart.watches import Watches
from hub.plugins.hosted import Hosted, PluginFault
from hub.plugins.registry import Registry
from hub.store.chain import Kind
from hub.store.history import History
from hub.store.journal import Journal
from hub.store.store import Store
from hub.words import phrase
from hub.world.layout import device_id
from hub.world.scope import next_expiry, snapshot_of
from hub.world.world import Delta, World

GOAL, RECORD, HUB = "goal", "record", "hub"
SETTLE_FOR = 10.0  # after a start, how long a reading may take to arrive before it counts as missing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    """What the Heart works with."""

    store: Store
    journal: Journal
    history: History
    clock: Timeline
    world: World
    registry: Registry
    executive: ExecutiveBrainV2
    tracker: Tracker
    streams: Streams
    generation: int


class Heart:
    def __init__(self, parts: Parts, mode: Mode, lost: dict[str, str]) -> None:
        self.parts, self.mode = parts, mode
        self._store, self._journal, self._clock, self._world = parts.store, parts.journal, parts.clock, parts.world
        self.executive = parts.executive
        """The one that decides for real. Previews and trials keep to `parts.executive`, which calls nobody."""
        self.roster = Roster(parts.world)
        self.goals = self.roster.goals
        self.wakes = Wakes(parts.clock, self._step, lambda id: self.goals[id].activation.goal.priority)
        self.senses: dict[str, Sense] = {}
        """By target."""
        self.losses = Losses(lost, self.goals, self._device_name, parts.clock, parts.journal, parts.store)
        self.dispatcher = Dispatcher(
            store=parts.store,
            journal=parts.journal,
            clock=parts.clock,
            world=parts.world,
            tracker=parts.tracker,
            registry=parts.registry,
            senses=self.senses,
            generation=parts.generation,
            mode=lambda: self.mode,
            look_again=self._look_again,
        )
        parts.tracker.on_answer, parts.tracker.on_move = self.dispatcher.answered, self.moved
        self.listeners: list[Callable[[str | None], None]] = []
        """Called with a goal's id when its standing changes or it is retired, and with None for the mode."""
        self.witnesses: list[OnMove] = []
        """Called when a person or a power-up has moved an entity."""
        self.watches = Watches(parts.world, parts.clock)
        self.steps = 0
        self.settled_at = parts.clock.now() + SETTLE_FOR
        self._snapshots = itertools.count(1)

    def keep(self, activation: Activation, record: GoalRecord, *, resumed: bool = False) -> None:
        """Take on a goal, or put a new activation or record in the place of its old ones."""
        kept, old = Kept.of(activation, record, self._world), self.goals.get(activation.goal.id)
        kept.resumed = resumed
        if old:
            kept.standing = old.standing
            self._let_go(old)
        self.roster.add(kept)
        for entity_id in movable_ids(activation.goal):
            self.parts.tracker.follow(entity_id)
        if not resumed:
            self._store.put(GOAL, kept.id, activation)
            self._store.put(RECORD, kept.id, record)
        self.wakes.wake([kept.id])

    def retire(self, goal_id: str) -> None:
        self._let_go(self.goals[goal_id])
        self.roster.remove(goal_id)
        self.wakes.forget(goal_id)
        self.losses.update(goal_id, frozenset())
        self._store.put(GOAL, goal_id, None)
        self._store.put(RECORD, goal_id, None)
        self._tell(goal_id)

    def amend(self, kept: Kept, record: GoalRecord) -> None:
        """Change a goal's record from outside its step."""
        kept.record = record
        self._store.put(RECORD, kept.id, record)
        self._store.commit()
        self.wakes.wake([kept.id])

    def set_mode(self, mode: Mode) -> None:
        self.mode = mode
        self._store.put(HUB, "mode", mode)
        self.wakes.wake(self.goals)
        self._tell(None)

    def attach(self, hosted: Hosted, provider: WorldProvider) -> Sense:
        """The sense for a provider, to be run."""
        streaming = self.parts.streams.around(hosted, provider)
        self.senses[provider.target_id] = Sense(hosted, streaming, self._world, self._clock, self.notice)
        return self.senses[provider.target_id]

    def detach(self, target_id: str) -> None:
        """Its sense has stopped, and its entities leave the world."""
        self.senses.pop(target_id, None)
        self.notice(self._world.apply(TargetObservationV2(target_id, 0, complete=True), self._clock.now()))

    def notice(self, delta: Delta) -> None:
        roster, wake = self.roster, self.wakes.wake
        if delta.rearranged:
            wake(roster.rearrange(delta.rearranged))
            self.parts.tracker.forget(id for id in delta.forgotten if not roster.movers[id])
        self.parts.tracker.notice(delta)
        self.watches.notice(delta)
        wall = self._clock.wall()
        for observation in delta.changed:
            key = observation.entity_id, observation.property
            if readers := roster.readers[key]:
                wake(readers)
            self._remember(key, observation, wall, read=bool(readers))
        for event in delta.events:
            key = event.entity_id, event.property
            for id in (readers := roster.readers[key]):
                self.goals[id].hear(event)
            wake(readers)
            self._remember(key, event, wall, read=bool(readers))
        if self.losses.since:  # a silent device that speaks again may have nothing new to say
            layout = self._world.layout
            devices = {device_id(layout.entities[id]) for id in delta.reported if id in layout.entities}
            wake(id for device in devices for part in layout.parts(device) for id in self.losses.waiting[part.id])

    def moved(self, entity_id: str, mover: Mover, values: Mapping[str, Value], was: Mapping[str, Value]) -> None:
        """A person's change puts the entity on hold for every goal that yields. A power-up ends such holds."""
        goals = [self.goals[id] for id in self.roster.movers[entity_id]]
        for kept in goals:
            holds = {id: since for id, since in kept.record.holds.items() if id != entity_id}
            if mover is Mover.PERSON and kept.activation.goal.yield_for:
                self.wakes.catch_up([kept.id])  # a guard that has just changed must not end this new hold
                holds = {**kept.record.holds, entity_id: self._clock.now()}
            if holds != kept.record.holds:
                self.amend(kept, replace(kept.record, holds=holds))
        if goals:
            name, state = self._world.layout.name(entity_id), phrase(values)
            text = (
                f"a person set {name} to {state}"
                if mover is Mover.PERSON
                else f"after a power-up or reset, {name} is {state}"
            )
            body = {"text": text, "by": mover, "values": values}
            self._journal.write(Kind.MOVED, body, entity=entity_id)
        for witness in self.witnesses:
            witness(entity_id, mover, values, was)

    def situation(self, kept: Kept, mode: AutonomyModeV1, event: ObservationV1 | None = None) -> Situation:
        parts, clock = self.parts, self._clock
        id = f"{parts.generation}-{next(self._snapshots)}"
        snapshot = snapshot_of(self._world, kept.scope, id, clock.now(), clock.wall(), event)
        return Situation(
            activation=kept.activation,
            snapshot=snapshot,
            inputs=kept.scope.inputs,
            momentary=kept.momentary,
            mode=mode,
            mode_epoch=self.mode.epoch,
            clock_trusted=clock.trusted(),
            settling_until=self.settled_at if kept.resumed else 0,
            tracks=parts.tracker.tracks,
            rivals=self.roster.rivals(kept),
            layout=self._world.layout,
            registry=parts.registry,
            executive=parts.executive if mode is AutonomyModeV1.OBSERVE else self.executive,
        )

    def share_thresholds(self, only: Hosted | None = None) -> None:
        """Tell the providers that compute their readings which values matter."""
        for hosted, provider in self.parts.registry.providers.values():
            if only in (None, hosted) and isinstance(provider, Forecaster):
                with contextlib.suppress(PluginFault, ContractError):
                    hosted.call(provider.watch, thresholds(kept.activation.goal for kept in self.goals.values()))

    async def stop(self) -> None:
        self.wakes.stop()
        self.watches.wakes.stop()
        self.losses.stop()
        await self.dispatcher.stop()

    def _step(self, goal_id: str) -> None:
        kept = self.goals[goal_id]
        try:
            while kept.events:
                self._look(kept, kept.events.popleft())
                if kept.events:
                    self._look(kept, None)  # between two presses the button is up
            self._look(kept, None)
        except Exception as error:  # one goal's trouble is no other's
            standing = Standing(Status.DEGRADED, f"its step failed: {error!r}"[:300])
            if standing != kept.standing:
                log.exception("The goal %s could not be stepped", goal_id)
            self._stand(kept, standing, quietly=False)
            self.wakes.wake_at(goal_id, self._clock.now() + AFTER_A_FAULT)

    def _look(self, kept: Kept, event: ObservationV1 | None) -> None:
        self.steps += 1
        situation, before, goal = self.situation(kept, self.mode.name, event), kept.record, kept.activation.goal
        decision = step(before, situation)
        news = notices(before, decision, situation)
        self._record(kept, decision.record)
        for entity_id in movable_ids(goal):
            self.dispatcher.reconsider(goal.id, entity_id, entity_id in decision.confirmed)
        for order in decision.orders:
            self.dispatcher.begin(order, kept.scope, _purpose(kept, decision), vital=kept.record.run.latched)
        if decision.standing != kept.standing:
            for shadow in decision.shadows:
                body = entries.proposed(shadow, kept.scope, self._world, _purpose(kept, decision))
                self._journal.write(Kind.SHADOW, body, goal.id, shadow.proposal.entity_id)
        # An intent says all that "active" would, and the first seconds say nothing.
        said = bool(decision.orders) and decision.standing.status is Status.ACTIVE
        settling = decision.standing.status is Status.UNCERTAIN and situation.snapshot.now < situation.settling_until
        self._stand(kept, decision.standing, quietly=said or settling)
        for each in news:
            self._journal.announce(each.milestone, each.text, goal.id, goal.urgent)
        self.losses.update(goal.id, decision.missing)
        self.wakes.wake_at(
            goal.id, min(decision.again_at, next_expiry(self._world, kept.scope, situation.snapshot.now))
        )

    def _record(self, kept: Kept, record: GoalRecord) -> None:
        before, kept.record = kept.record, record
        if record == before:
            return
        self._store.put(RECORD, kept.id, record)
        if record.essentials() != before.essentials():
            latches = record.run.latched and not before.run.latched
            self._store.commit(sync=latches, vital=latches)
        if record.claims != before.claims:
            shared = {claim.entity_id for claim in (*before.claims, *record.claims)}
            self.wakes.wake(id for entity_id in shared for id in self.roster.movers[entity_id] if id != kept.id)

    def _stand(self, kept: Kept, standing: Standing, *, quietly: bool) -> None:
        old, kept.standing = kept.standing, standing
        # An end that is worked out from the clock wavers by microseconds.
        if (standing.status, standing.reason) == (old.status, old.reason) and abs(
            (standing.until or 0) - (old.until or 0)
        ) < 1:
            return
        if not quietly:
            until = standing.until and round(self._clock.wall_at(standing.until))
            self._journal.write(
                Kind.STATUS, {"status": standing.status, "text": standing.reason, "until": until}, kept.id
            )
        self._tell(kept.id)

    def _let_go(self, kept: Kept) -> None:
        for entity_id in movable_ids(kept.activation.goal):
            self.dispatcher.reconsider(kept.id, entity_id, confirmed=False)
            self._look_again(entity_id, False)

    def _look_again(self, entity_id: str, at_once: bool) -> None:
        (self.wakes.catch_up if at_once else self.wakes.wake)(self.roster.movers[entity_id])

    def _remember(self, key: ReadingKey, observation: ObservationV1, wall: float, *, read: bool) -> None:
        spec = self._world.spec(key)
        # What is only computed, such as where the sun is, would have an idle house write all day.
        if spec and spec.kind is not ValueKind.CLOCK and (read or observation.grade is not EvidenceGrade.DERIVED):
            self.parts.history.record(key, wall, observation.evidence(), fine=read)

    def _device_name(self, entity_id: str) -> str:
        layout = self._world.layout
        if entity := layout.entity(entity_id):
            return layout.names.of(device_id(entity))
        known: Iterable[Mapping[str, str]] = (self.goals[id].activation.names for id in self.losses.waiting[entity_id])
        return next((names[entity_id] for names in known if entity_id in names), entity_id).partition(".")[0]

    def _tell(self, goal_id: str | None) -> None:
        for listener in list(self.listeners):
            try:
                listener(goal_id)
            except Exception:  # a plugin's code
                log.exception("A listener to the goals' status failed")


def _purpose(kept: Kept, decision: Decision) -> str:
    goal, effect = kept.activation.goal, decision.effect
    if effect is None:
        fell_back = goal.fallback and decision.standing.status is Status.UNCERTAIN
        return f"{goal.fallback.condition.text} while evidence is lacking" if goal.fallback and fell_back else "to stop"
    if goal.when is None:
        return effect.condition.text
    return f"{effect.condition.text} {'when' if effect is goal.effect else 'unless'} {goal.when.text}"
