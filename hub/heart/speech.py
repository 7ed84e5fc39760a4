"""Saying a goal's message on its speakers, once each, through the command service."""

import asyncio
from collections.abc import Callable, Mapping

from hub.commands.claims import claim_of
from hub.commands.command import Command, CommandCause, CommandTerms, Yielding
from hub.commands.machine import Phase
from hub.commands.service import CommandService
from hub.goals.recipients import SAY, speech_of
from hub.heart.goal_index import ActiveGoal
from hub.reasons import Reason
from hub.runtime import Runtime

BUSY_TIMEOUT = 30.0  # for a speaker that is busy with another message
_LOOK_EVERY = 0.5
_PASSING = (Reason.UNDER_WAY, Reason.SENDING, Reason.RETRYING, Reason.TOO_FAST, Reason.STARTING)
_TAKEN = (Phase.SETTLING, Phase.DONE, Phase.UNCONFIRMED)


class SpeechQueue:
    """Waits for each speaker's turn, and reports those that did not take the text."""

    def __init__(self, runtime: Runtime, commands: CommandService, goals: Mapping[str, ActiveGoal]) -> None:
        self._runtime = runtime
        self._commands = commands
        self._goals = goals
        self._tasks: set[asyncio.Task[None]] = set()

    def say(self, goal_id: str, text: str, done: Callable[[list[str]], None]) -> None:
        """Speak the text on the goal's speakers. `done` gets the reason of each speaker that has not said it."""
        speakers = self._goals[goal_id].activation.goal.speakers
        plain = text.replace("<", " ").replace(">", " ")  # some voices take markup

        async def on_all() -> None:
            faults = await asyncio.gather(*(self._say(goal_id, id, plain) for id in speakers))
            done(list(dict.fromkeys(filter(None, faults))))

        task = asyncio.create_task(on_all())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _say(self, goal_id: str, entity_id: str, text: str) -> str | None:
        clock = self._runtime.clock
        layout = self._runtime.world.layout
        deadline = clock.now() + BUSY_TIMEOUT
        while clock.now() < deadline:
            command = self._command(goal_id, entity_id, text)
            if isinstance(command, str):
                return command
            verdict = self._commands.submit(command)
            if verdict.sent:
                state, _ = await self._commands.outcome(command)
                if state.phase in _TAKEN:
                    return None
                if state.phase is not Phase.NOT_SENT:
                    return f"{layout.called(entity_id)} did not take it: {state.detail or 'no answer'}"
            elif verdict.code is Reason.IN_DOUBT:
                self._give_up_earlier(command)
            elif verdict.code is Reason.OBSERVING:
                return "the hub is in the mode observe"
            elif verdict.code not in _PASSING:
                return verdict.text
            await asyncio.sleep(_LOOK_EVERY)
        return f"{layout.called(entity_id)} stayed busy"

    def _give_up_earlier(self, command: Command) -> None:
        """Close the speaker's earlier attempts that are in doubt, so that they do not block the next text."""
        for id, (entity_id, state) in self._commands.open_attempts().items():
            if (entity_id, state.family, state.phase) == (command.entity_id, command.family, Phase.IN_DOUBT):
                self._commands.close_attempt(id, "nothing shows whether it was said")

    def _command(self, goal_id: str, entity_id: str, text: str) -> Command | str:
        """Return the command that says the text, or the reason why there is none.

        It is made again for each try, since the goal may have changed.
        """
        runtime = self._runtime
        goal = self._goals.get(goal_id)
        if goal is None or goal.activation.paused:
            return "its goal was stopped"
        if runtime.modes.mode.pause and not goal.protection.protective:
            return "everyday goals are paused"
        entity = runtime.world.layout.entities.get(entity_id)
        capability = entity and speech_of(entity, runtime.registry)
        if not capability:
            return f"{goal.activation.names.get(entity_id, entity_id)} is unreachable"
        spec = goal.activation.goal
        parameters = {SAY: text}
        terms = CommandTerms(
            goal.activation.mandate,
            claim_of(goal_id, entity_id, parameters, capability, priority=spec.priority),
            Yielding(0, stated=True),  # whoever turned the volume down still wants to hear the doorbell
            since=runtime.clock.now(),
            urgent=spec.urgent,
            actions_per_hour=spec.actions_per_hour,
        )
        cause = CommandCause("to speak its alert", effect_id="alert")
        return Command(goal.actor, entity_id, parameters, cause, capability.spec.family, terms)
