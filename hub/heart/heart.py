"""Keeps the goals: steps those that a change concerns, and submits the commands that they want."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Literal

from engine_sdk import (
    AVAILABLE,
    AutonomyModeV1,
    ContractError,
    ExecutiveBrainV2,
    Forecaster,
    Milestone,
    ObservationV1,
    Outlook,
    WorldSnapshotV2,
)
from hub.actors import Actor
from hub.authority.mandate import breaches, spelled_out
from hub.clock.timeline import ClockGap
from hub.clock.work_queue import WorkQueue
from hub.commands.clearance import AFTER_A_FAULT
from hub.commands.command import Command, Verdict
from hub.commands.service import CommandService
from hub.goals.aims import thresholds
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.goals.membership import departed
from hub.goals.narrowing import unnamed_settings
from hub.heart.alert_state import Alert, AlertNews
from hub.heart.alerts import AlertBoard
from hub.heart.availability import AvailabilityNotifier
from hub.heart.goal_index import ActiveGoal, GoalIndex
from hub.heart.guard import GuardState
from hub.heart.narrowing import narrowed
from hub.heart.notices import alert_news, notices
from hub.heart.outlook import outlook_of
from hub.heart.planning import hold_on
from hub.heart.record import Activation, GoalRecord, StateToRestore, just_after
from hub.heart.remote_step import step_for
from hub.heart.situation import GoalSituation
from hub.heart.speech import SpeechQueue
from hub.heart.status import GoalStatus, Status
from hub.heart.step import Decision
from hub.heart.stored import GOAL, RECORD, RecordToStore
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.reasons import Reason
from hub.runtime import Runtime
from hub.store.chain import EntryKind
from hub.words import listing
from hub.world.layout import device_id
from hub.world.scope import next_expiry, snapshot_of
from hub.world.world import Delta

_UNDECIDED = (Reason.NOT_LOOKED_AT, Reason.STARTING)

log = logging.getLogger(__name__)


class Heart:
    """Holds the active goals and their records. Whatever they want of a device goes through the command service."""

    def __init__(
        self, runtime: Runtime, commands: CommandService, executive: ExecutiveBrainV2, lost: dict[str, str]
    ) -> None:
        self._runtime = runtime
        self._commands = commands
        self._clock = runtime.clock
        self._store = runtime.store
        self._plain_executive = executive
        self.executive = executive
        """A model may take its place. Previews and trials always use `_plain_executive`, which asks no model."""
        self._index = GoalIndex(runtime)
        self.goals: Mapping[str, ActiveGoal] = self._index.goals
        self._outdated: set[str] = set()
        """The goals whose scope has yet to follow a rearrangement of the house."""
        self._queue = WorkQueue(runtime.clock, self._step, lambda id: self.goals[id].activation.goal.priority)
        self._availability = AvailabilityNotifier(lost, self.goals, runtime)
        self.alerts = AlertBoard(runtime, SpeechQueue(runtime, commands, self.goals))
        self.listeners: list[Callable[[str | None], None]] = []
        """Called with a goal's id when its status or alert changes or it is retired, and with None for the mode."""
        self.steps = 0
        self._snapshots = itertools.count(1)
        commands.goals = self
        runtime.feed.listeners.append(self._notice)
        runtime.feed.catch_up = self.catch_up
        runtime.modes.listeners.append(self._mode_changed)

    def keep(self, activation: Activation, record: GoalRecord) -> None:
        """Take on a goal, or put a new activation or record in the place of its old ones."""
        self.keep_prepared(ActiveGoal.of(activation, record, self._runtime))

    def keep_prepared(self, goal: ActiveGoal) -> None:
        """Like `keep`, for a goal whose scope was worked out ahead. The layout must not have changed since."""
        activation = goal.activation
        old = self.goals.get(goal.id)
        if old:
            goal.status = old.status
            self._let_go(old, None if old.activation.goal is activation.goal else f"{goal.id} was edited")
            if not activation.goal.alert:
                self.alerts.end(old.activation.goal)
        self._add(goal)
        self._store.put(GOAL, goal.id, activation)
        self._store.put(RECORD, goal.id, RecordToStore(goal.record))

    def resume(self, stored: Iterable[tuple[Activation, GoalRecord]]) -> None:
        """Take up the goals that the last hub left, and report each mandate that no longer holds."""
        for activation, record in stored:
            if (mandate := spelled_out(activation.mandate, self._runtime.registry)) is not activation.mandate:
                activation = replace(activation, mandate=mandate)
                self._store.put(GOAL, activation.goal.id, activation)
            goal = ActiveGoal.of(activation, record, self._runtime)
            goal.resumed = True
            self._add(goal)
            if self._clock.rebooted_blind:
                self._amend(goal, record.after_blind_reboot(activation.goal))
        for entity_id, device in self._commands.devices.items():
            if device.run and device.run.actor.name not in self.movers(entity_id):
                self._commands.end_runs(None, [entity_id], f"{device.run.actor.name} no longer moves it")
        if void := [goal for goal in self.goals.values() if goal.mandate_fault]:
            ids = sorted(goal.id for goal in void)
            text = f"The hub may no longer act for {listing(ids, 10)}: {self.goals[ids[0]].mandate_fault}."
            urgent = any(goal.protection.protects for goal in void)
            self._runtime.journal.announce(Milestone.WARNING, text, ids[0] if len(ids) == 1 else None, urgent)

    def retire(self, goal_id: str) -> list[str]:
        """Remove a goal, and return the entities whose runs end with it."""
        goal = self.goals[goal_id]
        ending = self._let_go(goal, f"{goal_id} was retired")
        self.alerts.end(goal.activation.goal)
        self._index.remove(goal_id)
        self._outdated.discard(goal_id)
        self._queue.forget(goal_id)
        self._availability.update(goal_id, frozenset())
        self._store.put(GOAL, goal_id, None)
        self._store.put(RECORD, goal_id, None)
        self._tell(goal_id)
        return ending

    def release(self, goal_id: str) -> bool:
        """End its holds and its latch, and let it try again what it gave up. False if the latch has to stay."""
        self.catch_up([goal_id])
        goal = self.goals[goal_id]
        now = just_after(self._clock.now())
        record = goal.record
        when = goal.activation.goal.when
        stays = record.guard.latched and bool(Evaluation(self.snapshot(goal), record.timers).truth(when))
        guard = GuardState(False, self._clock.now()) if record.guard.latched and not stays else record.guard
        self._amend(goal, replace(record, guard=guard, holds_from=now, approvals={}, reset_at=now))
        return not stays

    def answer(self, goal_id: str, entity_id: str, answer: Literal["approved", "rejected"]) -> None:
        """Give the owner's answer to the approval that the goal awaits for the entity."""
        goal = self.goals[goal_id]
        answered = replace(goal.record.approvals[entity_id], answer=answer, answered_at=self._clock.now())
        self._amend(goal, replace(goal.record, approvals={**goal.record.approvals, entity_id: answered}))

    def acknowledge(self, goal_id: str, actor: Actor) -> Alert:
        """Acknowledge a goal's alert. The goal may have been retired since the alert rose."""
        alert = self.alerts.acknowledge(goal_id, actor, goal_is_active=goal_id in self.goals)
        self._tell(goal_id)
        return alert

    def age(self, gap: ClockGap) -> None:
        self.alerts.age(gap)
        for goal in self.goals.values():
            self._amend(goal, goal.record.aged(gap))

    def wake(self, goal_ids: Iterable[str] | None = None) -> None:
        self._queue.wake(self.goals if goal_ids is None else (id for id in goal_ids if id in self.goals))

    def catch_up(self, goal_ids: Iterable[str] | None = None) -> None:
        """Step now those of the goals that are due. Never call it from within a step."""
        self._queue.catch_up(goal_ids)

    def movers(self, entity_id: str) -> tuple[str, ...]:
        """Return the goals whose mandate covers the entity."""
        return self._index.movers[entity_id]

    def holds(self, goal: ActiveGoal) -> dict[str, float]:
        """Return, by entity id, until when a person's hold keeps the goal off that entity."""
        situation = self._situation(goal)
        wanted = {claim.entity_id: claim.parameters for claim in goal.record.claims}
        entities = filter(None, map(goal.scope.entities.get, movable_ids(goal.activation.goal)))
        ends = {entity.id: hold_on(situation, goal.record, entity, wanted.get(entity.id, {})) for entity in entities}
        return {id: until for id, until in ends.items() if until}

    def protection_off(self) -> list[str]:
        """The goals that would protect the house by moving something, and that may not act now."""
        stopped = not self._runtime.modes.mode.dispatches
        return sorted(
            id
            for id, goal in self.goals.items()
            if goal.protection.protects and not goal.status.status.final
            if goal.activation.paused or goal.mandate_fault or (stopped and movable_ids(goal.activation.goal))
        )

    def preview(self, goal: ActiveGoal) -> tuple[Decision, list[Command]]:
        """How a goal would stand if it were kept, and what it would send now. It changes nothing."""
        step = step_for(goal.record, self.trial(goal))
        commands = step.commands()
        verdicts = [self._commands.preview(command) for command in commands]
        would = [command for command, verdict in zip(commands, verdicts, strict=True) if verdict.shadow]
        return step.conclude(verdicts), would

    def trial(self, goal: ActiveGoal) -> GoalSituation:
        """The situation for a dry run: the step shows what it would do, and sends nothing."""
        situation = self._situation(goal)
        return replace(situation, mode=AutonomyModeV1.OBSERVE, house_paused=False, executive=self._plain_executive)

    def outlook(self, goal: ActiveGoal) -> Outlook:
        return outlook_of(goal.record, self._situation(goal))

    def snapshot(self, goal: ActiveGoal, event: ObservationV1 | None = None) -> WorldSnapshotV2:
        id = f"{self._runtime.generation}-{next(self._snapshots)}"
        return snapshot_of(self._runtime.world, goal.scope, id, self._clock.now(), self._clock.wall(), event)

    def deciding_executive(self) -> ExecutiveBrainV2:
        """Return the executive to ask now. In the mode `observe` that is never a model."""
        return self._plain_executive if self._runtime.modes.mode.name is AutonomyModeV1.OBSERVE else self.executive

    def share_thresholds(self, only: HostedPlugin | None = None) -> None:
        """Tell the providers that compute their readings which values matter."""
        for hosted, provider in self._runtime.registry.providers.values():
            if only in (None, hosted) and isinstance(provider, Forecaster):
                with contextlib.suppress(PluginFault, ContractError):
                    hosted.call(provider.watch, thresholds(goal.activation.goal for goal in self.goals.values()))

    def stop(self) -> None:
        self._queue.stop()
        self._availability.stop()
        self.alerts.stop()

    # What the command service asks.

    def wake_movers(self, entity_id: str, but: str | None = None) -> None:
        movers = self._index.movers[entity_id]
        self._queue.wake(movers if but is None else (id for id in movers if id != but))

    def due_since(self, entity_id: str) -> float | None:
        return min(filter(None, map(self._queue.due_since, self._index.movers[entity_id])), default=None)

    def undecided(self, entity_id: str) -> bool:
        starting = any(self.goals[id].status.code in _UNDECIDED for id in self._index.movers[entity_id])
        return starting or self.due_since(entity_id) is not None

    def _add(self, goal: ActiveGoal) -> None:
        if breach := next(breaches(goal.activation.mandate, self._runtime.registry), None):
            goal.mandate_fault = f"its permission no longer holds, as {breach}; run engine setup --activate --rebind"
        self._index.add(goal)
        self._commands.claims.replace(goal.id, (), goal.record.claims)
        self._commands.follow(movable_ids(goal.activation.goal))
        self._queue.wake([goal.id])

    def _amend(self, goal: ActiveGoal, record: GoalRecord) -> None:
        """Change a goal's record from outside its step."""
        goal.record = record
        self._store.put(RECORD, goal.id, RecordToStore(record))
        self._store.commit()
        self._queue.wake([goal.id])

    def _let_go(self, goal: ActiveGoal, ends_runs_because: str | None) -> list[str]:
        entity_ids = movable_ids(goal.activation.goal)
        self._commands.claims.replace(goal.id, goal.record.claims, ())
        for entity_id in entity_ids:
            self._commands.withdraw(goal.actor, entity_id)
            self.wake_movers(entity_id)
        return self._commands.end_runs(goal.actor, entity_ids, ends_runs_because) if ends_runs_because else []

    def _narrow(self, goal: ActiveGoal) -> None:
        """Let go of the settings that the goal holds without naming them, and of what has left its areas."""
        activation = goal.activation
        layout = self._runtime.world.layout
        if not activation.file:
            return
        if dropped := unnamed_settings(activation.goal, activation.source, layout):
            self._drop(goal, dropped, "a setting moves only when a goal names it")
        if dropped := departed(self.goals[goal.id].activation.goal, activation.source, layout):
            self._drop(self.goals[goal.id], dropped, f"{'they have' if dropped[1:] else 'it has'} left the room")

    def _drop(self, goal: ActiveGoal, dropped: list[str], why: str) -> None:
        activation = goal.activation
        layout = self._runtime.world.layout
        self._let_go(goal, None)
        self._commands.end_runs(goal.actor, dropped, f"{goal.id} no longer moves it")
        record = replace(
            goal.record, claims=tuple(claim for claim in goal.record.claims if claim.entity_id not in dropped)
        )
        fresh = ActiveGoal.of(narrowed(activation, dropped, self._runtime), record, self._runtime)
        fresh.resumed = goal.resumed
        fresh.status = goal.status
        self._add(fresh)
        self._store.put(GOAL, goal.id, fresh.activation)
        self._amend(fresh, record)
        parts = listing([layout.called(id) for id in dropped], 10)
        text = f"{goal.id} no longer moves {parts}: {why}."
        self._runtime.journal.announce(Milestone.WARNING, text, goal.id)

    def _mode_changed(self) -> None:
        self.wake()
        self._tell(None)

    def _notice(self, delta: Delta, now: float) -> None:
        """Called at each change of the world. It only wakes the goals concerned; they are stepped on a later turn."""
        readers = self._runtime.feed.readers
        wake = self._queue.wake
        changed = delta.changed
        if delta.rearranged or self._outdated:
            # Whether an entity is available comes with its description, and wakes no goal that the latter does not.
            changed = [
                reading
                for reading in changed
                if reading.property != AVAILABLE or reading.entity_id not in delta.rearranged
            ]
            self._follow_layout(delta, now)
            if changed:
                wake(self._outdated, now)
        for observation in changed:
            if ids := readers[observation.entity_id, observation.property]:
                wake(ids, now)
        for event in delta.events:
            ids = readers[event.entity_id, event.property]
            for id in ids:
                self.goals[id].hear(event)
            wake(ids, now)
        if self._availability.since:  # a silent device that speaks again may have nothing new to say
            layout = self._runtime.world.layout
            waiting = self._availability.waiting
            devices = {device_id(layout.entities[id]) for id in delta.reported if id in layout.entities}
            missing_them = (id for device in devices for part in layout.parts(device) for id in waiting[part.id])
            wake((id for id in missing_them if id not in self._outdated), now)

    def _follow_layout(self, delta: Delta, now: float) -> None:
        """Rescope and wake the goals that a rearrangement concerns.

        After a start, devices are described one by one, and a goal gains nothing by looking until they say something.
        Such a goal stays outdated until its next step, which any reading brings, or else the end of the settling time.
        """
        self._outdated |= self._index.looking_at(delta.rearranged)
        goal_ids = {id for id in self._outdated if not self.goals[id].awaits_first_readings}
        self._rescope(goal_ids)
        self._queue.wake(goal_ids, now)
        self._commands.forget(id for id in delta.forgotten if not self.movers(id))

    def _rescope(self, goal_ids: set[str]) -> None:
        self._outdated -= goal_ids
        self._index.rescope(goal_ids)
        for id in sorted(goal_ids):
            self._narrow(self.goals[id])

    def _situation(self, goal: ActiveGoal, event: ObservationV1 | None = None) -> GoalSituation:
        runtime = self._runtime
        mode = self._runtime.modes.mode
        return GoalSituation(
            activation=goal.activation,
            actor=goal.actor,
            scope=goal.scope,
            snapshot=self.snapshot(goal, event),
            traits=goal.traits,
            protection=goal.protection,
            mandate_fault=goal.mandate_fault,
            mode=mode.name,
            house_paused=mode.pause is not None,
            clock_trusted=self._clock.trusted(),
            woken_at=self._queue.woken_at,
            settling_until=runtime.settled_at if goal.resumed else 0,
            devices=self._commands.devices,
            handling=self._commands.handling,
            claims=self._commands.claims,
            saved_by_others=self._saved_by_others,
            spoke_at=runtime.world.spoke_at,
            layout=runtime.world.layout,
            registry=runtime.registry,
            executive=self.deciding_executive(),
        )

    def _saved_by_others(self, entity_id: str, goal_id: str) -> list[tuple[StateToRestore, bool]]:
        others = (self.goals[id] for id in self.movers(entity_id) if id != goal_id)
        records = (goal.record for goal in others if not goal.activation.paused)
        return [
            (record.saved[entity_id], record.guard.on and not record.guard.stopped)
            for record in records
            if entity_id in record.saved
        ]

    def _step(self, goal_id: str) -> None:
        """Step a goal that was woken: one look for each event that it has yet to see, then one at the world."""
        if goal_id in self._outdated:
            self._rescope({goal_id})
        goal = self.goals[goal_id]
        try:
            if goal.events and goal.traits.remote:  # a remote skips the look between presses, which would delay it
                while goal.events:
                    self._look(goal, goal.events.popleft())
                return
            while goal.events:
                self._look(goal, goal.events.popleft())
                if goal.events:
                    self._look(goal, None)  # between two presses the button is up
            if self._look(goal, None):
                self._look(goal, None)
        except Exception as error:  # a fault in one goal must not stop the others
            status = GoalStatus(Status.DEGRADED, Reason.STEP_FAILED, f"its step failed: {error!r}"[:300])
            if status != goal.status:
                log.exception("The goal %s could not be stepped", goal_id)
            self._set_status(goal, status, quietly=False)
            self._queue.wake_at(goal_id, self._clock.now() + AFTER_A_FAULT)

    def _look(self, goal: ActiveGoal, event: ObservationV1 | None) -> bool:
        """Step the goal once, and act on its decision. True if a `changed` fired, so that it needs a second look."""
        self.steps += 1
        situation = self._situation(goal, event)
        before = goal.record
        service = self._commands
        step = step_for(before, situation)
        commands = step.commands()
        verdicts = list(map(service.submit, commands))
        decision = step.conclude(verdicts)
        alerting = alert_news(before, decision, situation) if goal.activation.goal.alert else None
        news = notices(before, decision, situation)
        self._set_record(goal, decision.record)
        still_wanted = {
            command.entity_id for command, verdict in zip(commands, verdicts, strict=True) if verdict.stands
        }
        for entity_id in movable_ids(goal.activation.goal):
            service.withdraw(goal.actor, entity_id, stands=entity_id in still_wanted)
        if letting_go := decision.lets_go:
            service.end_runs(goal.actor, letting_go.entity_ids, letting_go.why, announce=letting_go.announce)
        if situation.mode is AutonomyModeV1.OBSERVE and decision.status != goal.status:
            self._record_shadows(commands, verdicts)
        # Skip the journal if a command's own entry shows the goal as active, or if readings are still arriving.
        shown_by_intent = decision.status.status is Status.ACTIVE and any(verdict.sent for verdict in verdicts)
        now = situation.snapshot.now
        settling = decision.status.status is Status.UNCERTAIN and now < situation.settling_until
        self._set_status(goal, decision.status, quietly=shown_by_intent or settling)
        if alerting:
            decision.again_at = min(decision.again_at, self._alert(alerting, situation))
        for notice in news:
            self._runtime.journal.announce(notice.milestone, notice.text, goal.id, goal.activation.goal.urgent)
        self._availability.update(goal.id, decision.missing)
        self._queue.wake_at(goal.id, min(decision.again_at, next_expiry(self._runtime.world, goal.scope, now)))
        return decision.pulsed

    def _alert(self, news: AlertNews, situation: GoalSituation) -> float:
        changed, again_at = self.alerts.update(news, situation)
        if changed:
            self._tell(situation.activation.goal.id)
        return again_at

    def _record_shadows(self, commands: list[Command], verdicts: list[Verdict]) -> None:
        for command, verdict in zip(commands, verdicts, strict=True):
            if verdict.shadow:
                self._commands.record_shadow(command, verdict.shadow)

    def _set_record(self, goal: ActiveGoal, record: GoalRecord) -> None:
        before = goal.record
        goal.record = record
        if record == before:
            return
        self._store.put(RECORD, goal.id, RecordToStore(record))
        if record.essentials() != before.essentials():
            latches = record.guard.latched and not before.guard.latched
            self._store.commit(sync=latches, vital=latches)
        if record.claims != before.claims:
            self._commands.claims.replace(goal.id, before.claims, record.claims)
            shared = {claim.entity_id for claim in (*before.claims, *record.claims)}
            self._queue.wake(id for entity_id in shared for id in self.movers(entity_id) if id != goal.id)
        if record.saved != before.saved:  # another goal may be waiting to put back the same entity
            self._queue.wake(id for entity_id in before.saved for id in self.movers(entity_id) if id != goal.id)

    def _set_status(self, goal: ActiveGoal, status: GoalStatus, *, quietly: bool) -> None:
        old = goal.status
        goal.status = status
        # An end that is worked out from the clock wavers by microseconds.
        says_the_same = old[:3] == status[:3]  # status, code and reason
        if says_the_same and abs((status.until or 0) - (old.until or 0)) < 1:
            return
        if not quietly:
            until = status.until and round(self._clock.wall_at(status.until))
            body = {"status": status.status, "code": status.code, "text": status.reason, "until": until}
            if status.entity_id:
                body["about"] = status.entity_id
            if status.detail and status.code is not Reason.WORKING:
                body["detail"] = status.detail
            self._runtime.journal.write(EntryKind.STATUS, body, goal.id)
        self._tell(goal.id)

    def _tell(self, goal_id: str | None) -> None:
        for listener in list(self.listeners):
            listener(goal_id)
