"""The one way to a device, for goals, people, strategies, routines and the hub itself."""

import asyncio
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from engine_sdk import AutonomyModeV1, EntityV1, Handling, Milestone, ReadingKey, Value, WorldSnapshotV2
from hub.actors import IN_PERSON, Actor, ActorKind
from hub.authority.mandate import exact_mandate
from hub.clock.timeline import ClockGap
from hub.commands import entries
from hub.commands.already_so import is_so, may_have_left
from hub.commands.attempt import Attempt
from hub.commands.attribution import Mover
from hub.commands.budgets import Budgets
from hub.commands.check_input import CheckInput
from hub.commands.checks import check
from hub.commands.claims import ClaimBoard, claim_of
from hub.commands.command import Command, Verdict
from hub.commands.contests import Contests
from hub.commands.device import DeviceState
from hub.commands.dispatcher import Dispatcher
from hub.commands.goals import Goals
from hub.commands.holds import hold_ends, secures
from hub.commands.legs import LOOK_AGAIN, has_arrived, legs_of
from hub.commands.machine import BUSY_FOR, OPEN, OUTGOING, CommandEvent, CommandState, On, Phase, wait_for_answer
from hub.commands.runs import RunSupervisor
from hub.commands.stored import StoredAttempt
from hub.commands.tracker import DeviceTracker, OnMove
from hub.commands.verdicts import unreachable
from hub.plugins.registry import Capability
from hub.reasons import Reason
from hub.runtime import Runtime
from hub.store.chain import EntryKind
from hub.words import phrase
from hub.world.layout import device_id
from hub.world.scope import Scope, scope_of, snapshot_of
from hub.world.world import Delta

LONGEST_WAIT = 20.0  # for a person's command to be answered, unless it is a task
TRAVEL_WAIT = 5.0  # a device that is still on its way by then is reported as that
UNCHANGED_WAIT = 1.0  # for a device that already reads as asked: many report only what changes
_ALLOWED_IN_PERSON = ("high_risk", "sensitive", "camera")  # asking for it in person is the approval
_ALREADY_SO = Verdict(Reason.ALREADY_SO)


class Outcome(NamedTuple):
    """What has come of a person's command, once that is known or has been waited for long enough."""

    state: CommandState
    confirmed: bool


class CommandService:
    """Checks each command, sends those that pass, follows them to their end, and ends the runs that they begin."""

    goals: Goals
    """Set once, by the Heart."""

    def __init__(self, runtime: Runtime, devices: dict[str, DeviceState], budgets: Budgets) -> None:
        self._runtime = runtime
        self.budgets = budgets
        self.claims = ClaimBoard()
        self.devices: Mapping[str, DeviceState] = devices
        """By entity. Not to be changed from outside."""
        self.witnesses: list[OnMove] = []
        """Called when a person or a power-up has moved an entity."""
        self._tracker = DeviceTracker(
            devices, runtime, self._apply_event, self._moved, lambda id: self._runs.wake([id])
        )
        self._dispatcher = Dispatcher(runtime, self._tracker, self)
        self._runs = RunSupervisor(runtime, self._tracker, self.claims, self.submit, lambda: self.goals)
        self._interlocked: dict[ReadingKey, set[str]] = {}
        """By reading, the entities that wait for it."""
        self._followed: set[str] = set()
        """Entities on which a hold matters to someone."""
        self._contests = Contests()
        self._numbers = itertools.count(1)
        runtime.feed.listeners.append(self._notice)
        runtime.feed.followers.append(lambda _: bool(self._dispatcher.attempts))  # any meter may confirm a command
        runtime.modes.listeners.append(lambda: self._runs.wake(self.devices))

    def submit(self, command: Command) -> Verdict:
        """Send the command if it needs sending and may be sent now.

        A goal or strategy submits what it wants each time that it looks, and at the verdict's `again_at`. For a
        person the service repeats an unanswered command itself.
        """
        return self._submit(command, self._runtime.modes.mode.name)

    def preview(self, command: Command) -> Verdict:
        """The verdict in the mode `observe`. It changes nothing."""
        return self._submit(command, AutonomyModeV1.OBSERVE)

    async def outcome(self, command: Command) -> Outcome:
        """Wait until the person's command, just submitted, is answered, has failed or is plainly on its way."""
        clock = self._runtime.clock
        device = self.devices[command.entity_id]
        began = clock.now()
        state = device.commands[-1]
        while True:
            attempt = self._dispatcher.attempts.get(state.id)
            if attempt is None or state.answered_at is not None:
                return Outcome(state, state.answered_at is not None or state.phase is Phase.DONE)
            until = (
                began + UNCHANGED_WAIT
                if state.phase is Phase.SENT and self.is_so(command, on_hearsay=True)
                else _worth_waiting_until(state, began)
            )
            if clock.now() >= until:
                return Outcome(state, False)
            attempt.watchers.append(changed := asyncio.get_running_loop().create_future())
            await asyncio.wait([changed], timeout=None if until == math.inf else until - clock.now() + 0.001)
            latest = device.commands[-1]
            retried = latest.actor == command.actor and latest.parameters == command.parameters
            state = latest if retried else attempt.state

    def may_end_hold(self, entity_id: str) -> bool:
        """Return False while a device that toggles may still be moving after a person's pulse, as another would stop
        it.
        """
        entity = self._runtime.world.layout.entities[entity_id]
        moved_at = self.devices[entity_id].moved_by_hand_at
        return not entity.toggles or moved_at is None or self._runtime.clock.now() >= moved_at + BUSY_FOR

    def end_hold(self, entity_id: str) -> None:
        """Forget that a person moved the entity, so that its goals keep it again."""
        self.devices[entity_id].moved_by_hand_at = None
        self._tracker.save(entity_id)
        self.goals.wake_movers(entity_id)

    def is_under_way(self, entity_id: str) -> bool:
        device = self.devices.get(entity_id)
        return device is not None and any(state.phase in OPEN for state in device.commands)

    def is_so(self, command: Command, *, on_hearsay: bool = False) -> bool:
        """Whether the entity is as the command asks. With `on_hearsay`, an inferred reading counts too."""
        return is_so(self._evidence(command.entity_id)[1], command.entity_id, command.parameters, on_hearsay=on_hearsay)

    def withdraw(self, actor: Actor, entity_id: str, *, stands: bool = False) -> None:
        """Say whether the actor still stands by a command that is being recorded. If not, it is not sent."""
        device = self.devices.get(entity_id)
        for state in device.commands[-2:] if device else ():
            if state.phase is Phase.RECORDING and state.actor == actor:
                self._dispatcher.attempts[state.id].withdrawn = not stands

    def end_runs(
        self, actor: Actor | None, entity_ids: Iterable[str], why: str, *, announce: bool = False
    ) -> list[str]:
        """End the actor's runs on these entities, or anyone's, unless an acting goal still wants them.

        `why` follows the word "because". Returns the entities that have such a run.
        """
        return self._runs.end(actor, entity_ids, why, announce=announce)

    async def runs_ended(self, seconds: float) -> list[str]:
        """Wait for the runs that are ending, and return the entities of those that have not in that time."""
        return await self._runs.ended(seconds)

    def follow(self, entity_ids: Iterable[str]) -> None:
        """Start tracking who moves these entities."""
        for entity_id in entity_ids:
            self._followed.add(entity_id)
            self._tracker.follow(entity_id)

    def follow_families(self, families: frozenset[str]) -> None:
        self._tracker.families_of_interest = families

    def forget(self, entity_ids: Iterable[str]) -> None:
        gone = list(entity_ids)
        self._followed.difference_update(gone)
        self._tracker.forget(gone)

    def handling(self, entity: EntityV1) -> Handling:
        return self._tracker.handling(entity)

    def open_attempts(self) -> dict[str, tuple[str, CommandState]]:
        """Return the entity and state of each open attempt, by the attempt's id."""
        return {id: (attempt.proposal.entity_id, attempt.state) for id, attempt in self._dispatcher.attempts.items()}

    def close_attempt(self, id: str, detail: str) -> CommandState:
        """Give up an attempt that is in doubt. That is no success, and nothing is sent again."""
        attempt = self._dispatcher.attempts[id]
        self._apply_event(
            attempt.proposal.entity_id, attempt.state, CommandEvent(On.CLOSED, self._runtime.clock.now(), detail)
        )
        return attempt.state

    def record_shadow(self, command: Command, shadow: Mapping[str, Any]) -> None:
        actor = command.actor
        self._runtime.journal.write(EntryKind.SHADOW, shadow, actor.goal_id, command.entity_id, actor=actor)

    async def recover(self, attempts: Mapping[str, StoredAttempt]) -> None:
        """Take up what the last hub left open."""
        count = sum(state.phase in OPEN for device in self.devices.values() for state in device.commands)
        outcomes = await self._runtime.journal.read(2 * count + 100, kinds=[EntryKind.OUTCOME]) if count else []
        self._dispatcher.recover(attempts, {outcome.body["attempt"]: outcome.body for outcome in outcomes})

    def age(self, gap: ClockGap) -> None:
        self.budgets.age(gap)
        for entity_id, device in self.devices.items():
            device.age(gap)
            self._tracker.save(entity_id)
            for state in (sent for sent in device.commands if sent.phase in OPEN):
                self._dispatcher.attempts[state.id].state = state
        self._runs.wake(self.devices)

    async def stop(self) -> None:
        self._runs.stop()
        await self._dispatcher.stop()

    # The dispatcher's `DispatchCallbacks`.

    async def reviewed(self, entity_id: str) -> None:
        asked_at = self._runtime.clock.now()
        for _ in range(10_000):  # far more turns than the most goals need; virtual time stands still meanwhile
            since = self.goals.due_since(entity_id)
            if since is None or since > asked_at:
                return
            await asyncio.sleep(0)

    def changed(self, entity_id: str) -> None:
        self.goals.wake_movers(entity_id)
        self._runs.wake([entity_id])

    def overruled(self, entity_id: str) -> None:
        self._moved(entity_id, Mover.PERSON, dict(self.devices[entity_id].state), {})

    def repeat(self, command: Command) -> None:
        self.submit(command)

    def _submit(self, command: Command, mode: AutonomyModeV1) -> Verdict:
        """Gather what the checks need, get their verdict, and hand a cleared command to the dispatcher."""
        runtime = self._runtime
        terms = command.terms
        entity_id = command.entity_id
        entity = runtime.world.layout.entities.get(entity_id)
        if entity is None:
            return unreachable(runtime.world.layout.called(entity_id))
        if terms and not terms.on_release and terms.pressed_at is None and self._is_plainly_so(command):
            return _ALREADY_SO  # the usual case, which needs none of the rest
        capability = self._capability(entity, command)
        if capability is None:
            name = runtime.world.layout.called(entity_id)
            return Verdict(Reason.DENIED, f"{name} does not take {phrase(command.parameters)}")
        scope, snapshot = command.cause.evidence or self._evidence(entity_id)
        acting = mode is not AutonomyModeV1.OBSERVE
        device = self._tracker.follow(entity_id) if acting else self.devices.get(entity_id) or DeviceState()
        handling = self._tracker.handling(entity)
        # A blind is moved first and tilted once it has arrived, so such a command goes in two legs.
        if terms and handling.after_travel and (legs := legs_of(command, handling)):
            arrived = has_arrived(*legs, handling, device, snapshot)
            command = legs[1] if arrived else legs[0]
            asked = snapshot, entity_id, command.parameters
            if is_so(*asked) and not may_have_left(device, *asked):
                name = runtime.world.layout.called(entity_id)
                if arrived:
                    return Verdict(Reason.NEAR_ENOUGH, f"{name} is as near as it gets")
                return Verdict(Reason.TRAVELLING, f"{name} is coming to rest", again_at=snapshot.now + LOOK_AGAIN)
        inputs = self._check_input(command, entity, capability, device, snapshot, mode)
        verdict, clearance = check(inputs)
        if not acting:
            return verdict._replace(shadow=clearance and entries.proposed(inputs, clearance, scope, runtime.world))
        if terms and terms.pressed_at is not None and (clearance or verdict.needless):
            self._note_press(command, device, terms.pressed_at)
        if clearance:
            self._tell_of_contest(inputs)
            attempt = self._dispatcher.begin(inputs, clearance, scope)
            self._note_sending(inputs, attempt)
            if attempt.state.traits.idempotent and not attempt.state.traits.once:
                verdict = verdict._replace(again_at=snapshot.now + wait_for_answer(attempt.state) + 0.05)
        elif verdict.code is Reason.ALREADY_SO and terms and terms.on_release and not _is_held(inputs):
            self._runs.begin(command.actor, entity_id, terms)
        elif verdict.code is Reason.ALREADY_SO and command.actor.kind in IN_PERSON and not command.repeats:
            self._moved(entity_id, Mover.PERSON, command.parameters, dict(device.state), command.actor)
        elif (last := device.command(inputs.claim.domain)) and last.phase in OUTGOING:
            self._dispatcher.attempts[last.id].awaited = True
        return verdict

    def _tell_of_contest(self, inputs: CheckInput) -> None:
        command = inputs.command
        terms = inputs.command.terms
        if terms and terms.protective and self._contests.is_news(command, inputs.device, inputs.snapshot.now):
            text = f"{inputs.name} does not stay {phrase(command.parameters)}. The hub keeps trying; please look."
            self._runtime.journal.announce(Milestone.WARNING, text, command.actor.goal_id, terms.urgent)

    def _note_press(self, command: Command, device: DeviceState, pressed_at: float) -> None:
        """Put the device on hold as if moved by hand: once for each press, however often its command is submitted."""
        if device.moved_by_hand_at is None or device.moved_by_hand_at < pressed_at:
            self._moved(command.entity_id, Mover.PERSON, command.parameters, dict(device.state), command.actor)
            device.moved_by_hand_at = pressed_at

    def _is_plainly_so(self, command: Command) -> bool:
        device = self.devices.get(command.entity_id)
        evidence = command.cause.evidence
        if device is None or evidence is None or device.timer_ends_at or device.duty.unanswered_start_at:
            return False
        asked = evidence[1], command.entity_id, command.parameters
        answered = not device.commands or device.commands[-1].answered_at is not None
        return is_so(*asked) and (answered or not may_have_left(device, *asked))

    def _capability(self, entity: EntityV1, command: Command) -> Capability | None:
        registry = self._runtime.registry
        if command.family:
            return registry.capability(entity, command.family)
        fitting = (
            capability
            for capability in registry.capabilities(entity)
            if not capability.effect_schema.fault(command.parameters)
        )
        return next(fitting, None)

    def _evidence(self, entity_id: str) -> tuple[Scope, WorldSnapshotV2]:
        world = self._runtime.world
        clock = self._runtime.clock
        scope = scope_of(world, (), [entity_id])
        return scope, snapshot_of(
            world, scope, f"{self._runtime.generation}-{world.revision}", clock.now(), clock.wall()
        )

    def _check_input(
        self,
        command: Command,
        entity: EntityV1,
        capability: Capability,
        device: DeviceState,
        snapshot: WorldSnapshotV2,
        mode: AutonomyModeV1,
    ) -> CheckInput:
        runtime = self._runtime
        terms = command.terms
        actor = command.actor
        if terms is None and actor.kind not in (*IN_PERSON, ActorKind.HUB):
            raise ValueError(f"{actor} has no mandate")
        handling = self._tracker.handling(entity)
        interlocked = terms is not None and secures(handling, command.parameters)
        return CheckInput(
            command=command,
            id=f"{runtime.generation}-{next(self._numbers)}",
            name=runtime.world.layout.called(entity.id),
            entity=entity,
            capability=capability,
            handling=handling,
            device=device,
            limits=runtime.world.layout.settings(entity),
            snapshot=snapshot,
            mandate=terms.mandate
            if terms
            else exact_mandate(str(actor), [entity], runtime.registry, _ALLOWED_IN_PERSON, None),
            claim=terms.claim if terms else claim_of(actor.name, entity.id, command.parameters, capability),
            rivals=self.claims.on(entity.id, but=actor.goal_id),
            spending=self.budgets.of(actor.name),
            interlock=self._interlock(entity, snapshot.now) if interlocked else None,
            mode=mode,
            mode_epoch=runtime.modes.mode.epoch,
            clock_trusted=runtime.clock.trusted(),
            settled_at=runtime.settled_at,
        )

    def _interlock(self, entity: EntityV1, now: float) -> str | None:
        world = self._runtime.world
        layout = self._runtime.world.layout
        own = device_id(entity)
        devices = layout.residents.get(layout.devices[own].area or "", (own,))
        neighbours = [part for device in devices for part in layout.parts(device)]
        for key in self._runtime.registry.vocabulary.interlocks(entity, neighbours):
            self._interlocked.setdefault(key, set()).add(entity.id)
            if world.read(key, now).evidence() is True:
                return layout.called(key[0])
        return None

    def _note_sending(self, inputs: CheckInput, attempt: Attempt) -> None:
        """Update budgets, holds and runs for a command that is being sent."""
        command = inputs.command
        terms = inputs.command.terms
        device = inputs.device
        now = inputs.snapshot.now
        starts = inputs.capability.runs(command.parameters)
        watched = inputs.limits.max_on or inputs.handling.must_be_stopped
        if starts and watched and not device.duty.running and device.duty.unanswered_start_at is None:
            device.duty.unanswered_start_at = now
            self._runs.wake([command.entity_id])
        if terms:
            if terms.actions_per_hour is not None:
                self.budgets.count_action(command.actor.name, now)
            if terms.brain_calls_per_day is not None and attempt.state.tries == 1:
                self.budgets.count_brain_call(command.actor.name, now)
            if terms.on_release:
                self._runs.begin(command.actor, command.entity_id, terms)
            elif device.run and not inputs.capability.rests(device.run.on_release):
                self._runs.drop(command.entity_id)  # what was to be put back has been replaced
        elif command.actor.kind in IN_PERSON and not command.repeats:
            self._moved(command.entity_id, Mover.PERSON, command.parameters, dict(device.state), command.actor)

    def _apply_event(self, entity_id: str, state: CommandState, event: CommandEvent) -> None:
        self._dispatcher.apply_event(entity_id, state, event)

    def _notice(self, delta: Delta, now: float) -> None:
        self._tracker.notice(delta, now)
        if delta.rearranged:
            self._runs.wake(delta.rearranged)
        for observation in delta.changed:
            device = self.devices.get(observation.entity_id)
            if device and (device.run or device.duty.running):
                self._runs.wake([observation.entity_id])
        if self._interlocked and (delta.changed or delta.rearranged):
            touched = {*delta.rearranged, *(observation.entity_id for observation in delta.changed)}
            for key in [key for key in self._interlocked if key[0] in touched]:
                for entity_id in self._interlocked.pop(key):
                    self.goals.wake_movers(entity_id)

    def _moved(
        self,
        entity_id: str,
        mover: Mover,
        values: Mapping[str, Value],
        was: Mapping[str, Value],
        person: Actor | None = None,
    ) -> None:
        """A person's change puts the entity on hold, and a power-up ends that. `person` is set if it was a command."""
        runtime = self._runtime
        device = self.devices.get(entity_id)
        if device is None:
            return
        device.moved_by_hand_at = runtime.clock.now() if mover is Mover.PERSON else None
        device.moved_by = person.label if person and person.kind is ActorKind.ASSISTANT else ""
        if mover is Mover.PERSON and device.run and not device.run.on_release.keys().isdisjoint(values):
            stops = device.run.on_release.items() <= values.items()
            if not (stops and person):  # a stop that was only sent leaves the run to be ended, should it get lost
                self._runs.drop(entity_id)
        if mover is Mover.POWER_UP:
            self._runs.powered_up(entity_id)
        self._tracker.save(entity_id)
        if mover is Mover.PERSON and device.commands and device.commands[-1].actor.goal_id:
            self.withdraw(device.commands[-1].actor, entity_id)  # a goal that does not yield submits it again
        if entity_id in self._followed:
            runtime.store.commit()
        if self.goals.movers(entity_id):
            layout = runtime.world.layout
            name = layout.called(entity_id)
            state_text = phrase(values, layout.entities.get(entity_id))
            who = person.label if person and person.kind in IN_PERSON else "a person"
            text = f"{who} set {name} to {state_text}"
            if mover is Mover.POWER_UP:
                text = f"after a power-up or reset, {name} is {state_text}"
            runtime.journal.write(
                EntryKind.MOVED, {"text": text, "by": mover, "values": values}, None, entity_id, actor=person
            )
            self.goals.wake_movers(entity_id, but=person.goal_id if person else None)  # a remote's own goal knows
        for witness in self.witnesses:
            witness(entity_id, mover, values, was)


def _is_held(inputs: CheckInput) -> bool:
    terms = inputs.command.terms
    return (
        terms is not None
        and hold_ends(inputs.device, terms.yielding, terms.yielding.seconds, inputs.snapshot.now) is not None
    )


def _worth_waiting_until(state: CommandState, began: float) -> float:
    if state.phase in OUTGOING or (state.exclusive and not state.traits.toggles and state.phase is not Phase.IN_DOUBT):
        return math.inf
    if state.phase in (Phase.TRAVELLING, Phase.STOPPING):
        return began + TRAVEL_WAIT
    if state.phase is Phase.SETTLING:  # nothing will answer
        return began
    last_try = state.traits.max_tries is not None and state.tries >= state.traits.max_tries
    return min(state.retry_at if last_try or state.traits.once else state.retry_at + 1, began + LONGEST_WAIT)
