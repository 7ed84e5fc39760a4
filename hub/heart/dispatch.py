"""The only way out of the hub: authorization, recorded intent, a last look, the executor, the oracle."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from typing import Any

from engine_sdk import (
    ActionRequestV1,
    AttemptState,
    AuthorizationV1,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    InvocationModeV2,
    Milestone,
    RiskClass,
)
from hub.authority.admission import authorize, prepare
from hub.authority.modes import Mode
from hub.clock.timeline import Timeline
from hub.heart import entries, pacing
from hub.heart.flight import Flight
from hub.heart.gates import Order
from hub.heart.senses import Sense
from hub.heart.tracker import Tracker
from hub.heart.tracks import Effort, Sent
from hub.plugins.registry import Capability, Registry
from hub.store.chain import Kind
from hub.store.journal import Journal
from hub.store.store import Store
from hub.world.scope import Scope, snapshot_of
from hub.world.world import World

KEEPSAKE = "keepsake"
TASK_POLL, TASK_CALL_SECONDS = 0.5, 10.0
EVIDENCE_POLL, TELL_AFTER, GIVE_UP_AFTER = 5.0, 60.0, 3600.0


class Dispatcher:
    def __init__(
        self,
        *,
        store: Store,
        journal: Journal,
        clock: Timeline,
        world: World,
        tracker: Tracker,
        registry: Registry,
        senses: Mapping[str, Sense],
        generation: int,
        mode: Callable[[], Mode],
        look_again: Callable[[str, bool], None],
    ) -> None:
        """`look_again` wakes the goals that may move an entity or, given true, steps those that are due at once."""
        self._store, self._journal, self._clock, self._world = store, journal, clock, world
        self._tracker, self._senses, self._generation = tracker, senses, generation
        self._registry, self._mode, self._look_again = registry, mode, look_again
        self.flights: dict[str, dict[str, Flight]] = {}
        """By entity and conflict domain."""

    def begin(self, order: Order, scope: Scope, purpose: str, *, vital: bool = False) -> Flight:
        """A `vital` command, like any that stops something, may use the disk's reserve."""
        admission = order.admission
        request, spec, now = admission.request, admission.capability.spec, self._clock.now()
        authorization = authorize(admission, self._mode().epoch)
        if earlier := self.flights.get(request.entity_id, {}).get(spec.conflict_domain):
            self._supersede(earlier, admission.capability)
        attempt = prepare(admission, authorization, self._generation, now)
        is_task = spec.invocation_mode is InvocationModeV2.TASK
        effort = Effort(attempt, order.wish, order.tries, order.duds, order.next_at, is_task=is_task)
        receipt = ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.UNKNOWN)
        done = asyncio.get_running_loop().create_future()
        flight = Flight(effort, admission.proposal, scope, admission.snapshot, authorization.expires_at, receipt, done)
        track = self._tracker.follow(request.entity_id)
        track.efforts[spec.conflict_domain] = effort
        track.note_sent(attempt.parameters, now)
        if seconds := request.parameters.get(spec.timer_parameter):
            track.timer_ends_at = now + seconds
        body = entries.proposed(admission, scope, self._world, purpose)
        body |= entries.intent(admission, authorization, attempt, order.tries)
        vital = vital or admission.capability.rests(request.parameters)
        entered = self._journal.write(Kind.INTENT, body, request.goal_id, request.entity_id, vital=vital)
        self._save(flight)
        grave = is_task or not spec.idempotent or admission.capability.risk(request.parameters) is not RiskClass.LOW
        recorded = self._store.commit(sync=grave, vital=vital) if entered else None
        self.launch(flight, self._fly(flight, admission.capability, request, authorization, recorded))
        return flight

    def launch(self, flight: Flight, course: Coroutine[Any, Any, None]) -> None:
        attempt = flight.effort.attempt
        self.flights.setdefault(attempt.entity_id, {})[attempt.conflict_domain] = flight
        flight.task = asyncio.create_task(course)

    def reconsider(self, goal_id: str, entity_id: str, confirmed: bool) -> None:
        """A goal that may move the entity has stepped, or is gone."""
        for flight in self.flights.get(entity_id, {}).values():
            if flight.effort.attempt.state is AttemptState.PREPARED:
                flight.contested = True
                if flight.proposal.goal_id == goal_id:
                    flight.withdrawn = not confirmed

    def answered(self, entity_id: str, sent: Sent) -> None:
        for flight in self.flights.get(entity_id, {}).values():
            if flight.effort.attempt.parameters == sent.parameters:
                flight.answered.set()
                flight.answered_at = min(flight.answered_at, self._clock.now())
                if flight.effort.tries <= 2:  # should it slip back, the first repairs need not wait
                    flight.effort.next_at = 0

    async def stop(self) -> None:
        tasks = [flight.task for each in self.flights.values() for flight in each.values() if flight.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _fly(
        self,
        flight: Flight,
        capability: Capability,
        request: ActionRequestV1,
        authorization: AuthorizationV1,
        recorded: "asyncio.Future[bool] | None",
    ) -> None:
        on_disk = recorded is not None and await recorded
        why = self._last_look(flight, request, authorization) if on_disk else "its intent could not be recorded"
        if why:
            self._abort(flight, why)
            return
        seconds = authorization.expires_at - self._clock.now()
        await flight.exchange(capability, seconds, capability.executor.dispatch, request, authorization)
        effort = flight.effort
        effort.attempt = replace(effort.attempt, state=AttemptState.RECEIPT_RECORDED)
        effort.error = flight.receipt.error
        if effort.next_at:  # the wait for an answer begins when the command has left
            effort.next_at += self._clock.now() - effort.attempt.prepared_at
        self._save(flight)
        if flight.contested:
            self._look_again(request.entity_id, False)
        await self.see_through(flight, capability)

    def _last_look(self, flight: Flight, request: ActionRequestV1, authorization: AuthorizationV1) -> str | None:
        self._look_again(request.entity_id, True)
        mode = self._mode()
        if not authorization.covers(request):
            return "the request is not the one that was authorized"
        if self._clock.now() >= authorization.expires_at:
            return "its authorization lapsed"
        if mode.epoch != authorization.mode_epoch or not mode.dispatches:
            return "the mode changed"
        return "it was no longer wanted" if flight.withdrawn else None

    async def see_through(self, flight: Flight, capability: Capability) -> None:
        """From a receipt to the end."""
        effort, sense = flight.effort, self._senses.get(flight.proposal.target_id)
        if flight.receipt.external_handle and (effort.is_task or not flight.receipt.state.terminal):
            await self._follow_task(flight, capability)
        state = flight.receipt.state
        if state is ExecutionStateV2.FAILED and not effort.is_task:
            self.close(flight, AttemptState.EFFECT_RECONCILED, EffectDeltaV1(False))
            return
        if state is ExecutionStateV2.UNKNOWN and not effort.attempt.idempotent:
            await self.await_evidence(flight, lambda: capability)
            return
        properties = flight.before.entities[flight.proposal.entity_id].properties
        answers = not effort.is_task and any(name in properties and not properties[name].event for name in effort.wish)
        if answers and sense and not sense.pushes:
            sense.look()
        await self._settle(flight, capability.spec.settle_ms / 1000, after_answer=answers)
        ruling = await self._ask_oracle(flight, capability)
        if ruling.provisional:
            await asyncio.sleep(flight.deadline - self._clock.now())
            ruling = await self._ask_oracle(flight, capability)
        self.close(flight, AttemptState.EFFECT_RECONCILED, ruling)

    async def _settle(self, flight: Flight, seconds: float, *, after_answer: bool) -> None:
        """Most answers come at once, so first sleep as if this one had, and only then see what is left."""
        clock = self._clock
        left_at = clock.now()
        await asyncio.sleep(pacing.settled_by(left_at, seconds) - left_at)
        if not after_answer:
            return
        if not flight.answered.is_set():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(flight.deadline - clock.now()):
                    await flight.answered.wait()
        if (left := pacing.settled_by(min(flight.answered_at, flight.deadline), seconds) - clock.now()) > 0:
            await asyncio.sleep(left)

    async def _follow_task(self, flight: Flight, capability: Capability) -> None:
        handle, entity = flight.receipt.external_handle, flight.before.entities[flight.proposal.entity_id]
        flight.effort.is_task = True
        self._save(flight)
        self._store.commit(sync=True)
        # A poll that fails leaves an unknown receipt, and is tried again.
        asked = False  # however long the hub was down, the task is asked once, and at once
        while not flight.receipt.state.terminal or flight.receipt.state is ExecutionStateV2.UNKNOWN:
            left = flight.deadline - self._clock.now()
            if asked and left < -GIVE_UP_AFTER:
                flight.receipt = replace(flight.receipt, state=ExecutionStateV2.UNKNOWN)
                return
            await asyncio.sleep(min(TASK_POLL, left) if left > 0 else TASK_POLL - left / 10 if asked else 0)
            asked = True
            capability = self._registry.capability(entity, capability.spec.family) or capability  # after a restart
            executor = capability.executor
            method = executor.poll if self._clock.now() < flight.deadline else executor.cancel
            await flight.exchange(capability, TASK_CALL_SECONDS, method, handle)
        flight.effort.error = flight.receipt.error

    async def await_evidence(self, flight: Flight, capability: Callable[[], Capability | None]) -> None:
        """It may or may not have been carried out, and is never sent again. Only the readings can say."""
        effort, entity_id = flight.effort, flight.proposal.entity_id
        tell_at = self._clock.now() + TELL_AFTER
        effort.attempt = replace(effort.attempt, state=AttemptState.RECOVERY_REQUIRED)
        self._save(flight)
        self._look_again(entity_id, False)
        give_up_at = max(tell_at, effort.attempt.prepared_at + GIVE_UP_AFTER)
        while (now := self._clock.now()) < give_up_at:
            ruling = await self._ask_oracle(flight, found) if (found := capability()) else EffectDeltaV1(None)
            # Until the deadline it may still be on its way, so nothing shows that it failed.
            if ruling.achieved or (ruling.achieved is False and now >= flight.deadline):
                self.close(flight, AttemptState.EFFECT_RECONCILED, ruling)
                return
            if now + EVIDENCE_POLL >= tell_at and not effort.told:
                effort.told = True
                self._save(flight)
                name = self._world.layout.name(entity_id)
                text = f"Nothing shows whether {name} carried out a command. It will not be sent again; please look."
                self._journal.announce(Milestone.ATTEMPT_AMBIGUOUS, text, effort.attempt.goal_id)
            await asyncio.sleep(EVIDENCE_POLL)
        self.close(flight, AttemptState.CLOSED_UNKNOWN, EffectDeltaV1(None, detail="no evidence came"))

    async def _ask_oracle(self, flight: Flight, capability: Capability) -> EffectDeltaV1:
        sense = self._senses.get(flight.proposal.target_id)
        if sense and not (sense.pushes and flight.answered.is_set()):
            await sense.look()
        return self._rule(flight, capability)

    def _rule(self, flight: Flight, capability: Capability) -> EffectDeltaV1:
        after = snapshot_of(self._world, flight.scope, flight.before.id, self._clock.now(), self._clock.wall())
        return flight.ruling(capability, after)

    def _supersede(self, flight: Flight, capability: Capability) -> None:
        if flight.task:
            flight.task.cancel()
        # The readings may still show that it worked; more often they show nothing.
        ruling = self._rule(flight, capability) if flight.answered.is_set() else EffectDeltaV1(None)
        worked = ruling.achieved and not ruling.warning
        if worked:
            self._record_end(flight, AttemptState.EFFECT_RECONCILED, ruling)
        else:
            detail = "a newer command took its place" if flight.answered.is_set() else "no answer came"
            self._record_end(flight, AttemptState.SUPERSEDED, EffectDeltaV1(None, detail=detail))

    def _abort(self, flight: Flight, why: str) -> None:
        effort, track = flight.effort, self._tracker.tracks[flight.proposal.entity_id]
        track.sent = [each for each in track.sent if each.parameters is not effort.attempt.parameters]
        if flight.withdrawn:
            effort.revive()
        else:
            effort.error = why
        self.close(flight, AttemptState.ABORTED_BEFORE_IO, EffectDeltaV1(None, detail=f"not sent: {why}"))

    def close(self, flight: Flight, state: AttemptState, ruling: EffectDeltaV1) -> None:
        effort, entity_id, now = flight.effort, flight.proposal.entity_id, self._clock.now()
        track, watched = self._tracker.tracks[entity_id], effort.exclusive or not flight.answered.is_set()
        if ruling.achieved:
            effort.revive()
            effort.next_at = 0 if flight.answered.is_set() else effort.attempt.prepared_at + pacing.LEAST_UNIT
        elif ruling.achieved is False and (flight.answered.is_set() or effort.exclusive or effort.error):
            effort.duds, effort.error = effort.duds + 1, effort.error or ruling.detail or None
            # A refusal is cheap to try again, and may be the network's; an effect that failed is neither.
            spent = effort.duds >= pacing.MAX_DUDS and flight.receipt.state is not ExecutionStateV2.FAILED
            wait = pacing.retry_after(effort.tries, track.answer_time, effort.attempt.id)
            effort.next_at = now + (pacing.PROBE_EVERY if spent else wait)
        if ruling.warning and not track.warned:
            text = f"{self._world.layout.name(entity_id)}: {ruling.warning}."
            self._journal.announce(Milestone.WARNING, text, effort.attempt.goal_id)
        track.warned = bool(ruling.warning) or (track.warned and not ruling.measured)
        self._record_end(flight, state, ruling)
        if watched or not ruling.achieved:
            self._look_again(entity_id, False)

    def _record_end(self, flight: Flight, state: AttemptState, ruling: EffectDeltaV1) -> None:
        effort, attempt = flight.effort, replace(flight.effort.attempt, state=state)
        effort.attempt, effort.achieved = attempt, ruling.achieved
        del self.flights[attempt.entity_id][attempt.conflict_domain]
        receipt = None if state is AttemptState.ABORTED_BEFORE_IO else flight.receipt
        body = entries.outcome(attempt, receipt, ruling)
        self._journal.write(Kind.OUTCOME, body, attempt.goal_id, attempt.entity_id)
        self._save(flight)
        flight.done.set_result(body)

    def _save(self, flight: Flight) -> None:
        effort, attempt = flight.effort, flight.effort.attempt
        repeatable = attempt.idempotent and not effort.is_task
        self._tracker.save(attempt.entity_id, routine=repeatable and attempt.state is not AttemptState.PREPARED)
        if not repeatable:
            self._store.put(KEEPSAKE, attempt.id, flight.keepsake() if attempt.state.holds_resource else None)
            self._store.commit()
