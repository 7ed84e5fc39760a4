"""The only way out of the hub: authorization, recorded intent, a last look, the executor, the oracle.

It does the I/O that the state machine calls for, and feeds what comes of it back as events.
"""

import asyncio
import math
from collections.abc import Coroutine, Mapping
from dataclasses import replace
from typing import Any, Protocol

from engine_sdk import (
    AVAILABLE,
    ActionRequestV1,
    AuthorizationV1,
    AutonomyModeV1,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    Milestone,
    RiskClass,
    WorldSnapshotV2,
    canonical_data,
)
from hub.actors import IN_PERSON, ActorKind
from hub.authority.admission import authorize
from hub.clock.shared_timers import SharedTimers
from hub.commands import entries, pacing
from hub.commands.attempt import Attempt, ruling_event
from hub.commands.check_input import CheckInput
from hub.commands.clearance import Clearance, traits_of
from hub.commands.command import Command
from hub.commands.machine import (
    OPEN,
    OUTGOING,
    UNDER_WAY,
    CommandEvent,
    CommandState,
    On,
    Phase,
    advance,
    reason_of,
)
from hub.commands.stored import ATTEMPT, StoredAttempt
from hub.commands.tracker import DeviceTracker
from hub.plugins.registry import Capability
from hub.runtime import Runtime
from hub.sentences.labels import Labels
from hub.sentences.language import say, sentence
from hub.sentences.statuses import GoalExplanation, obstacle
from hub.store.chain import EntryKind
from hub.world.scope import Scope, scope_of, snapshot_of

TASK_CALL_SECONDS = 10.0
_SCALARS = frozenset({bool, int, float, str})
_AWAIT_ENTITY = 0.2  # after a start, how often to look whether an open attempt's entity has been met again


class DispatchCallbacks(Protocol):
    """What the dispatcher needs from its service."""

    async def reviewed(self, entity_id: str) -> None:
        """Wait until each actor that may move the entity has seen the world as it is now."""

    def changed(self, entity_id: str) -> None:
        """Submitting a command for the entity may now give another verdict."""

    def overruled(self, entity_id: str) -> None:
        """A person has stopped the entity on its way."""

    def repeat(self, command: Command) -> None:
        """A person's command is due another try."""


class Dispatcher:
    """Carries each open attempt from its intent to its outcome."""

    def __init__(self, runtime: Runtime, tracker: DeviceTracker, callbacks: DispatchCallbacks) -> None:
        self._runtime = runtime
        self._clock = runtime.clock
        self._tracker = tracker
        self._callbacks = callbacks
        self._loop = asyncio.get_running_loop()
        self._timers = SharedTimers(self._clock, self._timer_fired)
        self.attempts: dict[str, Attempt] = {}
        """The open ones, by id."""

    def begin(self, inputs: CheckInput, clearance: Clearance, scope: Scope) -> Attempt:
        """Authorize a cleared command, record its intent, and start the task that sends it once that is committed."""
        runtime = self._runtime
        command = inputs.command
        capability = inputs.capability
        device = inputs.device
        request = clearance.request
        spec = capability.spec
        earlier = clearance.earlier
        now = inputs.snapshot.now
        authorization = authorize(
            request, clearance.decision, inputs.mandate, inputs.snapshot, capability, inputs.mode_epoch
        )
        if (last := device.command(spec.conflict_domain)) and last.phase in OPEN:
            self._supersede(self.attempts[last.id])
        state = CommandState(
            id=inputs.id,
            actor=command.actor,
            family=spec.family,
            domain=spec.conflict_domain,
            parameters=command.parameters,
            before=dict(device.state),
            sent_at=now,
            deadline=authorization.expires_at,
            traits=traits_of(inputs, request),
            tries=earlier.tries + 1 if earlier else 1,
            failures=earlier.failures if earlier else 0,
            detail=earlier.detail if earlier and earlier.failures else "",
        )
        device.add(state)
        if seconds := request.parameters.get(spec.timer_parameter):
            device.timer_ends_at = now + seconds
        elif inputs.handling.runs_for and capability.runs(request.parameters):
            device.timer_ends_at = now + inputs.handling.runs_for
        receipt = ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.UNKNOWN)
        attempt = self.attempts[state.id] = Attempt(state, command, clearance.proposal, scope, inputs.snapshot, receipt)
        proposed = entries.proposed(inputs, clearance, scope, runtime.world)
        body = proposed | entries.intent(clearance, authorization, state)
        # What stops something, or serves a latch, may use the space that is kept for a full disk.
        vital = capability.rests(request.parameters) or (command.terms is not None and command.terms.latched)
        actor = command.actor
        entered = runtime.journal.write(
            EntryKind.INTENT, body, actor.goal_id, command.entity_id, actor=actor, vital=vital
        )
        self._save(attempt)
        must_sync = not _is_repeatable(state) or capability.risk(request.parameters) is not RiskClass.LOW
        recorded = runtime.store.commit(sync=must_sync, vital=vital) if entered else None
        authorized = canonical_data(request.parameters) if _is_nested(request.parameters) else dict(request.parameters)
        self._spawn(attempt, self._send(attempt, capability, request, authorized, authorization, recorded))
        return attempt

    def recover(self, stored: Mapping[str, StoredAttempt], ended: Mapping[str, Mapping[str, Any]]) -> None:
        """Take up the attempts that the last hub left open. `ended` has the journal's outcomes, by attempt."""
        now = self._clock.now()
        for entity_id, device in self._tracker.devices.items():
            for state in [sent for sent in device.commands if sent.phase in OPEN]:
                if saved := stored.get(state.id):
                    self.attempts[state.id] = _resumed(state, saved, self._runtime)
                    self.apply_event(entity_id, state, CommandEvent(On.RESTARTED, now, "the hub stopped meanwhile"))
                    continue
                # A repeatable command is saved only with its intent, so take it as sent.
                closed = advance(state._replace(phase=Phase.SENT), CommandEvent(On.RESTARTED, now))
                if closed.phase in OPEN:  # it came from a backup, which has nothing to judge it by
                    closed = advance(closed._replace(phase=Phase.IN_DOUBT), CommandEvent(On.CLOSED, now))
                if outcome := ended.get(state.id):
                    confirmed = outcome["result"] in ("reported", "measured")
                    closed = closed._replace(phase=Phase.DONE, tries=0, retry_at=0) if confirmed else closed
                else:
                    body = entries.outcome(closed, state.phase, None, None, "the hub stopped meanwhile")
                    self._runtime.journal.write(
                        EntryKind.OUTCOME, body, state.actor.goal_id, entity_id, actor=state.actor
                    )
                device.put(state, closed)
                self._tracker.save(entity_id)

    def apply_event(
        self, entity_id: str, state: CommandState, event: CommandEvent, ruling: EffectDeltaV1 | None = None
    ) -> None:
        """Move a command on by one event, and do what its new state calls for."""
        if event.kind is On.NO_EVIDENCE and state.moved_at is not None:
            available = self._runtime.world.read((entity_id, AVAILABLE), event.at).value
            event = event._replace(unreachable=available is False)
        new = advance(state, event)
        if new is state:
            return
        self._tracker.devices[entity_id].put(state, new)
        attempt = self.attempts.get(state.id)
        if attempt is None:
            self._tracker.save(entity_id, routine=not new.traits.once)
        else:
            attempt.state = new
            if new.phase in OPEN:
                self._schedule(attempt)
            else:
                self._close(attempt, state.phase, event, ruling)
            if new.phase is not Phase.SENDING and (new.phase is not state.phase or new.told != state.told):
                self._save(attempt)
            while attempt.watchers:
                if not (watcher := attempt.watchers.pop()).done():
                    watcher.set_result(None)
        if new.told or new.phase is Phase.REVERSED or new.phase is Phase.JAMMED:
            self._tell_owner(entity_id, state, new, attempt)
        if new.phase is Phase.OVERRULED and event.kind is not On.OPPOSED:
            self._callbacks.overruled(entity_id)
        elif attempt is None or attempt.awaited or _is_news(state, new):
            self._callbacks.changed(entity_id)

    async def stop(self) -> None:
        for attempt in self.attempts.values():
            self._cancel(attempt)
        await asyncio.gather(
            *(attempt.task for attempt in self.attempts.values() if attempt.task), return_exceptions=True
        )

    def _spawn(self, attempt: Attempt, work: Coroutine[Any, Any, None]) -> None:
        attempt.task = self._loop.create_task(work)

    async def _send(
        self,
        attempt: Attempt,
        capability: Capability,
        request: ActionRequestV1,
        authorized: Mapping[str, Any],
        authorization: AuthorizationV1,
        recorded: "asyncio.Future[bool] | None",
    ) -> None:
        """`authorized` is a copy of the request's parameters, to detect a plugin that alters them before sending."""
        entity_id = request.entity_id
        if recorded is None or not await recorded:
            self.apply_event(
                entity_id,
                attempt.state,
                CommandEvent(On.BLOCKED, self._clock.now(), "its intent could not be recorded"),
            )
            return
        await self._callbacks.reviewed(entity_id)  # a reading that came meanwhile may have its goal withdraw it
        self.apply_event(entity_id, attempt.state, self._last_look(attempt, request, authorized, authorization))
        if attempt.state.phase is not Phase.SENDING:
            return
        seconds = authorization.expires_at - self._clock.now()
        await attempt.exchange(capability, seconds, capability.executor.dispatch, request, authorization)
        self.apply_event(entity_id, attempt.state, attempt.receipt_event(self._clock.now()))
        coordinator = self._runtime.feed.coordinators.get(request.target_id)
        if coordinator and not coordinator.pushes and attempt.state.phase in UNDER_WAY:
            coordinator.look()

    def _last_look(
        self, attempt: Attempt, request: ActionRequestV1, authorized: Mapping[str, Any], authorization: AuthorizationV1
    ) -> CommandEvent:
        mode = self._runtime.modes.mode
        now = self._clock.now()
        # The mode `paused` still lets the hub end what it began.
        may_send = mode.dispatches or (mode.name is AutonomyModeV1.PAUSED and attempt.state.actor.kind is ActorKind.HUB)
        if attempt.withdrawn:
            return CommandEvent(On.WITHDRAWN, now, "it was no longer wanted")
        if request.parameters != authorized and canonical_data(request.parameters) != authorized:
            return CommandEvent(On.BLOCKED, now, "the request is not the one that was authorized")
        if now >= authorization.expires_at:
            return CommandEvent(On.BLOCKED, now, "its authorization lapsed")
        if mode.epoch != authorization.mode_epoch or not may_send:
            return CommandEvent(On.WITHDRAWN, now, "the mode changed")
        return CommandEvent(On.RECORDED, now)

    def _schedule(self, attempt: Attempt) -> None:
        """Only ever move the timer earlier. Setting it again when it fires is cheaper than moving it at each answer."""
        state = attempt.state
        at = min(state.due_at, state.retry_at) if _repeats_itself(attempt) else state.due_at
        if state.phase is Phase.SENT and not attempt.had_timer and state.traits.settle:
            at = min(at, pacing.settled_by(self._clock.now(), state.traits.settle))  # most answers come at once
        if at < attempt.timer_at:
            self._set_timer(attempt, at)

    def _set_timer(self, attempt: Attempt, at: float) -> None:
        self._timers.discard(attempt.timer_at, attempt)
        self._timers.add(at, attempt)
        attempt.timer_at = at
        attempt.had_timer = True

    def _cancel(self, attempt: Attempt) -> None:
        self._timers.discard(attempt.timer_at, attempt)
        attempt.cancel()

    def _timer_fired(self, attempt: Attempt) -> None:
        state = attempt.state
        fired_for = attempt.timer_at
        attempt.timer_at = math.inf
        if attempt.command and _repeats_itself(attempt) and state.retry_at <= fired_for:
            command = attempt.command
            attempt.command = None
            self._callbacks.repeat(command._replace(repeats=True))
        if attempt.state.phase not in OPEN:
            return
        if attempt.task and not attempt.task.done():  # one look at a time
            attempt.task.add_done_callback(lambda task: None if task.cancelled() else self._schedule(attempt))
        elif fired_for < state.due_at:
            self._schedule(attempt)
        elif (capability := self._capability(attempt)) is None and self._clock.now() < self._runtime.settled_at:
            self._set_timer(attempt, self._clock.now() + _AWAIT_ENTITY)
        elif state.phase is Phase.RUNNING:
            self._spawn(attempt, self._poll(attempt, capability))
        else:
            coordinator = self._runtime.feed.coordinators.get(attempt.proposal.target_id)
            if coordinator and not (coordinator.pushes and state.answered_at is not None):
                self._spawn(attempt, self._judge_after(attempt, coordinator.look()))
            else:
                self._judge(attempt, capability)

    def _capability(self, attempt: Attempt) -> Capability | None:
        """The attempt's capability, from the plugin that is running now. None while the entity is not known."""
        world = self._runtime.world
        entity = self._runtime.world.layout.entities.get(attempt.proposal.entity_id)
        if entity and entity.id not in attempt.before.entities:  # an earlier hub began it
            attempt.scope = scope_of(world, attempt.before.observations, [entity.id])
            attempt.before = replace(attempt.before, entities=attempt.scope.entities)
        return self._runtime.registry.capability(entity, attempt.state.family) if entity else None

    async def _poll(self, attempt: Attempt, capability: Capability | None) -> None:
        if capability is None:
            event = CommandEvent(On.RECEIPT_LOST, self._clock.now(), "its plugin is not running")
        else:
            executor = capability.executor
            method = executor.poll if self._clock.now() < attempt.state.deadline else executor.cancel
            await attempt.exchange(capability, TASK_CALL_SECONDS, method, attempt.receipt.external_handle)
            event = attempt.receipt_event(self._clock.now())
        self.apply_event(attempt.proposal.entity_id, attempt.state, event)

    async def _judge_after(self, attempt: Attempt, looked: "asyncio.Future[None]") -> None:
        due_at = attempt.state.due_at
        await looked
        if attempt.state.due_at == due_at:  # otherwise an answer or progress has just postponed the ruling
            self._judge(attempt, self._capability(attempt))

    def _judge(self, attempt: Attempt, capability: Capability | None) -> None:
        ruling = self._ruling(attempt, capability)
        event = ruling_event(ruling, attempt.state, self._clock.now())
        self.apply_event(attempt.proposal.entity_id, attempt.state, event, ruling)

    def _ruling(self, attempt: Attempt, capability: Capability | None) -> EffectDeltaV1:
        if capability is None:
            return EffectDeltaV1(None, detail="the device is gone")
        after = snapshot_of(
            self._runtime.world, attempt.scope, attempt.before.id, self._clock.now(), self._clock.wall()
        )
        return attempt.ruling(capability, after)

    def _supersede(self, attempt: Attempt) -> None:
        """Close an attempt because a newer command replaces it. It is achieved if the readings already show that."""
        state = attempt.state
        now = self._clock.now()
        entity_id = attempt.proposal.entity_id
        answered = state.answered_at is not None and state.phase in UNDER_WAY
        ruling = self._ruling(attempt, self._capability(attempt)) if answered else None
        if ruling and ruling.achieved and not ruling.warning:
            self.apply_event(entity_id, state, CommandEvent(On.ACHIEVED, now, ruling.detail), ruling)
        elif state.phase is Phase.RECORDING:
            self.apply_event(entity_id, state, CommandEvent(On.WITHDRAWN, now, "a newer command took its place"))
        else:
            begun = answered or state.moved_at is not None
            detail = "no answer came" if state.traits.answers and not begun else "a newer command took its place"
            self.apply_event(entity_id, state, CommandEvent(On.SUPERSEDED, now, detail))

    def _close(self, attempt: Attempt, was: Phase, event: CommandEvent, ruling: EffectDeltaV1 | None) -> None:
        state = attempt.state
        entity_id = attempt.proposal.entity_id
        journal = self._runtime.journal
        self._cancel(attempt)
        del self.attempts[state.id]
        detail = f"not sent: {event.detail}" if state.phase is Phase.NOT_SENT else event.detail
        if was is Phase.IN_DOUBT and state.phase is Phase.UNCONFIRMED:
            detail = state.detail
        body = entries.outcome(state, was, attempt.receipt, ruling, detail)
        journal.write(EntryKind.OUTCOME, body, state.actor.goal_id, entity_id, actor=state.actor)
        attempt.result = body["result"]
        if ruling:
            device = self._tracker.devices[entity_id]
            if ruling.warning and not device.warned:
                text = f"{self._runtime.world.layout.called(entity_id)}: {ruling.warning}."
                journal.announce(Milestone.WARNING, text, state.actor.goal_id)
            device.warned = bool(ruling.warning) or (device.warned and not ruling.measured)

    def _tell_owner(self, entity_id: str, old: CommandState, new: CommandState, attempt: Attempt | None) -> None:
        in_doubt = new.told and not old.told
        # A goal reports its own jam, so tell of one only if the readings hide it from the goal, or if the command
        # was a person's, who may have walked away.
        failed = new.phase is Phase.REVERSED or (
            new.phase is Phase.JAMMED
            and (
                new.actor.kind in IN_PERSON or new.parameters.items() <= self._tracker.devices[entity_id].state.items()
            )
        )
        if not (in_doubt or (failed and new.phase is not old.phase)):
            return
        labels = Labels(self._runtime.world.layout)
        journal = self._runtime.journal
        terms = attempt.command.terms if attempt and attempt.command else None
        if in_doubt:
            text = say(
                "nothing shows whether {device} carried out a command. It will not be sent again; please look.",
                device=labels.thing(entity_id),
            )
        else:
            code = reason_of(new._replace(retry_at=math.inf))
            explanation = GoalExplanation(labels, None, code, entity_id=entity_id, parameters=new.parameters)
            text = say("{statement}. Please look.", statement=obstacle(explanation))
        milestone = Milestone.ATTEMPT_AMBIGUOUS if in_doubt else Milestone.WARNING
        journal.announce(milestone, sentence(text), new.actor.goal_id, urgent=bool(terms and terms.urgent))

    def _save(self, attempt: Attempt) -> None:
        state = attempt.state
        store = self._runtime.store
        repeatable = _is_repeatable(state)
        if repeatable and state.phase in UNDER_WAY:
            return  # after a restart it is closed in the same way, whichever of these phases it was in
        self._tracker.save(attempt.proposal.entity_id, routine=repeatable and state.phase is not Phase.RECORDING)
        if not repeatable:
            store.put(ATTEMPT, state.id, attempt.stored() if state.phase in OPEN else None)
            store.commit(sync=state.phase is Phase.RUNNING)


def _is_nested(parameters: Mapping[str, Any]) -> bool:
    return not _SCALARS.issuperset(map(type, parameters.values()))


def _is_repeatable(state: CommandState) -> bool:
    traits = state.traits
    return traits.idempotent and not (traits.task or traits.once)


def _repeats_itself(attempt: Attempt) -> bool:
    """Whether the service tries it again. A goal or strategy does so by submitting it anew."""
    state = attempt.state
    unanswered = state.phase is Phase.SENT and attempt.command is not None and _is_repeatable(state)
    return unanswered and state.traits.max_tries is not None and state.tries < state.traits.max_tries


def _is_news(old: CommandState, new: CommandState) -> bool:
    """Whether an actor must look again. Normal progress wakes nobody, as the readings already show it."""
    if new.phase in OUTGOING or new.phase is Phase.SUPERSEDED:
        return False
    if old.phase is Phase.SENDING and _is_repeatable(new) and new.phase in (Phase.SENT, Phase.SETTLING):
        return bool(new.detail)
    confirmed = new.answered_at is not None and new.phase in (Phase.SETTLING, Phase.DONE)
    return not (confirmed and _is_repeatable(new)) and (new.phase, new.retry_at) != (old.phase, old.retry_at)


def _resumed(state: CommandState, saved: StoredAttempt, runtime: Runtime) -> Attempt:
    observations = {(observation.entity_id, observation.property): observation for observation in saved.before}
    before = WorldSnapshotV2(saved.proposal.snapshot_id, 0, {}, saved.before_at, 0, {}, observations)
    return Attempt(state, None, saved.proposal, scope_of(runtime.world, observations, ()), before, saved.receipt)
