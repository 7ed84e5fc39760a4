"""What the hub keeps of an entity that it may move, whoever moves it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from engine_sdk import Handling, Value
from hub.actors import Actor
from hub.authority.run_limits import DutyCycle
from hub.clock.timeline import ClockGap
from hub.commands.machine import CommandState, Phase
from hub.commands.pacing import ECHO_WINDOW

LATE_EFFECT_WINDOW = 60.0
MAX_PAST_RUNS = 50
UNSEEN_RUN_LIMIT = 7200.0  # how long a run may go on, in all, without a word from its sensor


class Run(NamedTuple):
    """A heater, valve or the like that an actor has started, and that the hub must stop when the actor lets go."""

    actor: Actor
    on_release: Mapping[str, Any]
    ending: str = ""
    """Why it is to end. Empty while it is wanted."""
    announce: bool = False
    """The owner is to hear when it has ended."""
    urgent: bool = False
    presumed: bool = False
    """It was worked out from a store of format 1, which does not say whether a relay drives a lamp."""


class PastRun(NamedTuple):
    actor_name: str
    start: float
    end: float


@dataclass(slots=True)
class DeviceState:
    """What the command service remembers of one entity: its state, recent commands, hold and run."""

    state: dict[str, Value] = field(default_factory=dict)
    """The last known value of each property that a command can change. A dropout leaves it alone."""
    duty: DutyCycle = field(default_factory=DutyCycle)
    commands: list[CommandState] = field(default_factory=list)
    """Oldest first: the latest command of each conflict domain, and the others that may still echo."""
    moved_by_hand_at: float | None = None
    """When a person last moved it. Every hold follows from this."""
    moved_by: str = ""
    """The assistant that made that move, in words. Empty if a person did."""
    heard_at: float = 0
    """When it last reported its state itself."""
    run: Run | None = None
    past_runs: tuple[PastRun, ...] = ()
    answer_time: float | None = None
    reports_travel: bool = False
    timer_ends_at: float | None = None
    """When the device's own timer will bring it to rest."""
    warned: bool = False
    activity: Value = None
    busy_since: float | None = None
    handling: Handling | None = None
    """Looked up when it is first needed, and again after the entity's description has changed."""

    def command(self, domain: str) -> CommandState | None:
        for state in self.commands[::-1]:
            if state.domain == domain:
                return state
        return None

    def add(self, state: CommandState) -> None:
        latest = {sent.domain: sent for sent in (*self.commands, state)}
        undone = next((sent for sent in self.unanswered() if sent.parameters != state.parameters), None)
        self.commands = [
            sent
            for sent in (*self.commands, state)
            if state.sent_at - sent.sent_at <= LATE_EFFECT_WINDOW or latest[sent.domain] is sent or sent is undone
        ]

    def put(self, old: CommandState, new: CommandState) -> None:
        if self.commands and self.commands[-1] is old:  # the usual case
            self.commands = [*self.commands[:-1], new]
        else:
            self.commands = [new if sent is old else sent for sent in self.commands]

    def sent(self) -> list[CommandState]:
        """The commands that may have reached it, oldest first."""
        return [sent for sent in self.commands if sent.phase is not Phase.NOT_SENT]

    def unanswered(self) -> Iterator[CommandState]:
        """The commands since the last one that was answered, newest first."""
        for state in reversed(self.sent()):
            if state.answered_at is not None or state.phase is Phase.DONE:
                return
            yield state

    def recent(self, now: float) -> list[CommandState]:
        return [sent for sent in self.sent() if now - sent.sent_at <= ECHO_WINDOW]

    def note_rest(self, now: float) -> None:
        self.note_run_so_far(now)
        if self.run and not self.run.ending:  # one that is ending stays until its end has been told
            self.run = None

    def note_run_so_far(self, now: float) -> None:
        """The run ends, or passes to another actor. Only as many past runs are kept as `run_time` can need."""
        if self.run is None or self.duty.started_at is None:
            return
        latest = PastRun(self.run.actor.name, self.duty.started_at, now)
        runs = [*(run for run in self.past_runs if run[:2] != latest[:2]), latest][-MAX_PAST_RUNS:]
        own = [run for run in runs if run.actor_name == latest.actor_name]
        while sum(run.end - run.start for run in own[1:]) >= UNSEEN_RUN_LIMIT:
            runs.remove(own.pop(0))
        self.past_runs = tuple(runs)

    def last_run(self) -> PastRun | None:
        """The run with whose end it last came to rest. None if it had been started in any other way."""
        last = self.past_runs[-1] if self.past_runs else None
        return last if last and last.end == self.duty.seen_resting_at else None

    def run_time(self, actor: Actor, since: float, now: float) -> tuple[float, bool]:
        """The seconds that it has run for the actor since an instant, and whether it still does."""
        spans = {run.start: run.end for run in self.past_runs if run.actor_name == actor.name}
        started_at = self.duty.started_at or self.duty.unanswered_start_at
        running = self.run is not None and self.run.actor == actor and started_at is not None
        if running and started_at is not None:
            spans[started_at] = now
        return math.fsum(max(end - max(start, since), 0) for start, end in spans.items()), running

    def age(self, gap: ClockGap) -> None:
        def age(instant: float | None) -> float | None:
            return instant and gap.age(instant)

        duty = self.duty
        self.duty = replace(
            duty,
            started_at=age(duty.started_at),
            seen_running_at=age(duty.seen_running_at),
            seen_resting_at=age(duty.seen_resting_at),
            unanswered_start_at=age(duty.unanswered_start_at),
        )
        self.moved_by_hand_at, self.heard_at = age(self.moved_by_hand_at), gap.age(self.heard_at)
        self.timer_ends_at = age(self.timer_ends_at)
        self.past_runs = tuple(run._replace(start=gap.age(run.start), end=gap.age(run.end)) for run in self.past_runs)
        self.commands = [
            sent._replace(
                sent_at=gap.age(sent.sent_at),
                deadline=gap.age(sent.deadline),
                retry_at=gap.age(sent.retry_at),
                answered_at=age(sent.answered_at),
                moved_at=age(sent.moved_at),
            )
            for sent in self.commands
        ]
