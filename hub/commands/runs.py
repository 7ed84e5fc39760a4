"""What the hub starts, it ends: at a device's `max_on`, and when the actor that began a run lets go."""

import asyncio
import math
from collections.abc import Callable, Iterable

from engine_sdk import AutonomyModeV1, EntityV1, Milestone
from hub.actors import HUB, Actor
from hub.clock.work_queue import WorkQueue
from hub.commands import pacing
from hub.commands.claims import ClaimBoard
from hub.commands.command import Command, CommandCause, CommandTerms, Parameters, Verdict
from hub.commands.device import DeviceState, Run
from hub.commands.goals import Goals
from hub.commands.machine import OUTGOING, Phase
from hub.commands.tracker import DeviceTracker
from hub.plugins.registry import Capability
from hub.reasons import Reason
from hub.runtime import Runtime
from hub.sentences.actions import action
from hub.sentences.labels import Labels
from hub.sentences.language import say, sentence, template
from hub.sentences.statuses import GoalExplanation, obstacle
from hub.words import duration, phrase

_LOOK_AGAIN = 0.1
_ENDED = (Reason.ALREADY_SO, Reason.NEAR_ENOUGH, Reason.ASSUMED)
_ON_ITS_WAY = (Reason.SENDING, Reason.RETRYING, Reason.TRAVELLING, Reason.UNDER_WAY, Reason.BUSY)


class RunSupervisor:
    """Stops devices on the hub's own authority, and keeps trying until they have stopped."""

    def __init__(
        self,
        runtime: Runtime,
        tracker: DeviceTracker,
        claims: ClaimBoard,
        submit: Callable[[Command], Verdict],
        goals: Callable[[], Goals],
    ) -> None:
        self._runtime = runtime
        self._tracker = tracker
        self._claims = claims
        self._submit = submit
        self._goals = goals
        self._queue = WorkQueue(runtime.clock, self._look)
        self._troubled: set[str] = set()
        """Entities of which the owner has heard that they will not stop."""
        self._stopped: set[str] = set()
        """Entities that were sent the end of their run."""

    def wake(self, entity_ids: Iterable[str]) -> None:
        devices = self._tracker.devices
        self._queue.wake(id for id in entity_ids if (device := devices.get(id)) and self._concerns(id, device))

    def stop(self) -> None:
        self._queue.stop()

    def begin(self, actor: Actor, entity_id: str, terms: CommandTerms) -> None:
        """The actor has started the entity, or counts on it as it runs. It takes over a run that nobody else wants."""
        device = self._tracker.devices[entity_id]
        run = device.run
        new = Run(actor, terms.on_release, urgent=terms.urgent)
        if run == new:
            return
        shared = run and not run.ending and run.actor != actor and run.on_release == new.on_release
        if (
            run
            and shared
            and any(claim.goal_id == run.actor.name and not claim.rests for claim in self._claims.on(entity_id))
        ):
            return
        self._set(entity_id, new)
        if device.duty.running and (run is None or run.actor != actor):
            self._goals().wake_movers(entity_id)  # no answer will come, and its sensor's silence counts from now on

    def powered_up(self, entity_id: str) -> None:
        """If a power-up has undone the end of a goal's run, that run is to end again."""
        runtime = self._runtime
        device = self._tracker.devices[entity_id]
        last = device.last_run()
        entity = runtime.world.layout.entities[entity_id]
        if not (last and device.duty.running and last.actor_name in self._goals().movers(entity_id)):
            return
        capability = self._stoppable(entity)
        acting = runtime.modes.mode.name is not AutonomyModeV1.OBSERVE
        if capability and acting and device.run is None and self._tracker.handling(entity).must_be_stopped:
            self._set(entity_id, Run(Actor.of_goal(last.actor_name), capability.rest, "a power-up started it"))
            self._queue.wake([entity_id])

    def drop(self, entity_id: str) -> None:
        """The entity is no longer the hub's to stop."""
        if self._tracker.devices[entity_id].run:
            self._set(entity_id, None)

    def end(self, actor: Actor | None, entity_ids: Iterable[str], why: str, *, announce: bool = False) -> list[str]:
        """End the actor's runs on these entities, or anyone's. Returns the entities that have one."""
        found = []
        for id in entity_ids:
            device = self._tracker.devices.get(id)
            if device and device.run and actor in (None, device.run.actor):
                found.append(id)
                if not device.run.ending:
                    self._set(id, device.run._replace(ending=why, announce=announce))
                    self._queue.wake([id])
        return found

    async def ended(self, seconds: float) -> list[str]:
        """Wait for the runs that are ending. Returns the entities whose run has not ended in that time."""
        give_up_at = self._runtime.clock.now() + seconds
        while True:
            left = [id for id, device in self._tracker.devices.items() if device.run and device.run.ending]
            if not left or self._runtime.clock.now() >= give_up_at:
                return left
            await asyncio.sleep(_LOOK_AGAIN)

    def _concerns(self, entity_id: str, device: DeviceState) -> bool:
        layout = self._runtime.world.layout
        entity = layout.entities.get(entity_id)
        run = device.run
        unfinished = (run.ending or run.presumed) if run else _missed_its_stop(device)
        return bool(unfinished or (entity and layout.settings(entity).max_on))

    def _stoppable(self, entity: EntityV1) -> Capability | None:
        return next((capability for capability in self._runtime.registry.capabilities(entity) if capability.rest), None)

    def _set(self, entity_id: str, run: Run | None) -> None:
        device = self._tracker.devices[entity_id]
        if run and device.run and run.actor != device.run.actor:
            device.note_run_so_far(self._runtime.clock.now())
        device.run = run
        self._stopped.discard(entity_id)
        self._tracker.save(entity_id)
        self._runtime.store.commit(vital=True)

    def _look(self, entity_id: str) -> None:
        runtime = self._runtime
        device = self._tracker.devices.get(entity_id)
        entity = runtime.world.layout.entities.get(entity_id)
        if device is None or entity is None or runtime.modes.mode.name is AutonomyModeV1.OBSERVE:
            return
        if device.run and device.run.presumed and not self._tracker.handling(entity).must_be_stopped:
            self.drop(entity_id)
        capability = self._stoppable(entity)
        if capability and not device.run and _missed_its_stop(device):
            self._set(entity_id, Run(HUB, capability.rest, "it missed an earlier stop"))
        limits = runtime.world.layout.settings(entity)
        now = runtime.clock.now()
        limit_at = device.duty.must_stop_at(limits) if capability else math.inf
        if capability and now >= limit_at:
            why = f"it has run for its limit of {duration(limits.max_on or 0)}"
            again_at = self._stop(entity, device, capability, capability.rest, why)
        elif device.run and device.run.ending:
            again_at = min(self._end_run(entity, device, capability, device.run), limit_at)
        else:
            self._troubled.discard(entity_id)
            again_at = limit_at
        self._queue.wake_at(entity_id, again_at)

    def _end_run(self, entity: EntityV1, device: DeviceState, capability: Capability | None, run: Run) -> float:
        may_run = device.duty.running is not False or device.duty.unanswered_start_at is not None
        if may_run and entity.id not in self._stopped:
            if self._goals().undecided(entity.id):
                return self._runtime.clock.now() + _LOOK_AGAIN
            wanting = [claim for claim in self._claims.on(entity.id) if not claim.rests]
            if wanting:
                heir = max(wanting, key=lambda claim: claim.rank)
                # A stop is still owed, by the heir. Anything else that was to be put back is now for it to decide.
                stops = capability is not None and capability.rests(run.on_release)
                self._set(entity.id, Run(Actor.of_goal(heir.goal_id), run.on_release) if stops else None)
                self._goals().wake_movers(entity.id)
                return math.inf
        return self._stop(entity, device, capability, run.on_release, run.ending)

    def _stop(
        self, entity: EntityV1, device: DeviceState, capability: Capability | None, parameters: Parameters, why: str
    ) -> float:
        """Send the stop if it is due, and return when to look again."""
        now = self._runtime.clock.now()
        last = device.commands[-1] if device.commands else None
        tried = last and last.parameters == parameters and last.phase not in OUTGOING
        if last and tried and device.duty.unanswered_start_at and last.tries >= pacing.MAX_FAILURES:
            # It answered neither its start nor its stop, so most likely it never ran. Else see `_missed_its_stop`.
            device.duty.saw(False, now, None, self._runtime.world.layout.settings(entity))
            self._tracker.save(entity.id)
        verdict = self._submit(Command(HUB, entity.id, parameters, CommandCause(why)))
        if verdict.code in _ENDED:
            unheard = last is not None and device.heard_at < last.sent_at and last.answered_at is None
            self._finish(entity.id, device, confirmed=verdict.code is not Reason.ASSUMED and not unheard)
            return math.inf
        if verdict.sent:
            self._stopped.add(entity.id)
        starting = verdict.code is Reason.UNREACHABLE and now < self._runtime.settled_at
        if verdict.code not in _ON_ITS_WAY and entity.id not in self._troubled and not starting:
            self._troubled.add(entity.id)
            labels = Labels(self._runtime.world.layout)
            run = device.run
            explanation = GoalExplanation(
                labels, None, verdict.code, entity_id=entity.id, parameters=parameters, detail=verdict.detail
            )
            form = template("the hub has to {action}, because {why}, and cannot: {obstacle}.")
            text = sentence(
                say(form, action=action(labels, entity.id, parameters), why=why, obstacle=obstacle(explanation))
            )
            self._runtime.journal.announce(Milestone.WARNING, text, run and run.actor.goal_id, bool(run and run.urgent))
        return self._runtime.settled_at if starting else verdict.again_at

    def _finish(self, entity_id: str, device: DeviceState, *, confirmed: bool) -> None:
        run = device.run
        was_troubled = entity_id in self._troubled
        self._troubled.discard(entity_id)
        if run is None or not run.ending:
            return
        if (run.announce and entity_id in self._stopped) or was_troubled:
            labels = Labels(self._runtime.world.layout)
            if confirmed:
                deed = say("{device} is now {state}", device=labels.thing(entity_id), state=phrase(run.on_release))
            else:
                deed = say(
                    "the hub tried to {action}, which nothing confirms",
                    action=action(labels, entity_id, run.on_release),
                )
            text = sentence(say("{statement}, because {cause}.", statement=deed, cause=run.ending))
            self._runtime.journal.announce(Milestone.WARNING, text, run.actor.goal_id, run.urgent)
        self._set(entity_id, None)


def _missed_its_stop(device: DeviceState) -> bool:
    """Return whether the device runs after all, by a start that was unanswered when the hub gave up stopping it."""
    last = device.commands[-1] if device.commands and device.duty.running else None
    if last is None or last.actor != HUB or last.answered_at is not None or last.phase is Phase.DONE:
        return False
    return (device.duty.seen_running_at or 0) > last.sent_at > (device.moved_by_hand_at or 0)
