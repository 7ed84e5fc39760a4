"""The life of one command, as a table. A state and an event go in and the next state comes out; nothing else happens.

    a device:       recording -> sending -> sent -> [travelling -> stopping] -> settling -> done, or another end
    a task:         recording -> sending -> running -> settling -> done, or another end
    a lost receipt: recording -> sending -> in_doubt -> done, or another end, if it is not idempotent

Two instants in a state tell the caller what to do next. At `due_at` it polls a running task, or asks the oracle in
any other open phase, and feeds back what it learns. From `retry_at` on, the same command may be sent again.
An event that the table does not list for a phase changes nothing.
"""

import math
from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple

from engine_sdk import Value
from hub.actors import Actor
from hub.commands import pacing
from hub.reasons import Reason

TASK_POLL = 0.5
EVIDENCE_POLL = 5.0
TELL_AFTER = 60.0
GIVE_UP_AFTER = 3600.0
FADE_PAUSE = 5.0  # the longest silence within a fade
BUSY_FOR = 180.0  # a motor that says it is running, and shows no progress for this long, is stuck
LAST_POSITION_LAG = 3.0  # a device may say that it has stopped before it says where
STALL_REST = 3600.0
MAX_TAKES = 7200.0  # the most that an executor can ask the hub to wait for a device


class Phase(StrEnum):
    """The stage of a command's life. `DONE` and the phases after it are final."""

    RECORDING = auto()
    SENDING = auto()
    SENT = auto()
    TRAVELLING = auto()
    STOPPING = auto()
    """It says that it has stopped, and is not known to have arrived."""
    RUNNING = auto()
    """A task with a handle."""
    SETTLING = auto()
    IN_DOUBT = auto()
    """It is not idempotent, and may or may not have been carried out."""

    DONE = auto()
    UNCONFIRMED = auto()
    FAILED = auto()
    JAMMED = auto()
    STALLED = auto()
    REVERSED = auto()
    OVERRULED = auto()
    """A person stopped it, or sent it the other way."""
    SUPERSEDED = auto()
    NOT_SENT = auto()


OUTGOING = frozenset({Phase.RECORDING, Phase.SENDING})
UNDER_WAY = frozenset({Phase.SENT, Phase.TRAVELLING, Phase.STOPPING, Phase.SETTLING})
OPEN = OUTGOING | UNDER_WAY | {Phase.RUNNING, Phase.IN_DOUBT}


class On(StrEnum):
    """The kinds of event."""

    # From the store and the last look.
    RECORDED = auto()
    WITHDRAWN = auto()
    BLOCKED = auto()
    # From the executor.
    ACCEPTED = auto()
    REFUSED = auto()
    RECEIPT_LOST = auto()
    TASK_RUNS = auto()
    # From the device.
    PROGRESS = auto()
    STOPPED = auto()
    ANSWERED = auto()
    JAMMED = auto()
    OPPOSED = auto()
    MOVED_BY_OTHERS = auto()
    RETURNED = auto()
    # From the oracle.
    ACHIEVED = auto()
    PROVISIONAL = auto()
    NO_EFFECT = auto()
    NO_EVIDENCE = auto()
    # From the hub.
    SUPERSEDED = auto()
    CLOSED = auto()
    RESTARTED = auto()


class Landing(StrEnum):
    """Whether a level has fallen short of its target, come near it or gone past it."""

    SHORT = auto()
    NEAR = auto()
    PAST = auto()


class CommandEvent(NamedTuple):
    """An event in a command's life, which `advance` turns into its next state."""

    kind: On
    at: float
    detail: str = ""
    landing: Landing | None = None
    busy: bool = False
    """The device says that its motor is running."""
    takes: float = 0
    """The seconds that the executor says the device will need."""
    unreachable: bool = False


class CommandTraits(NamedTuple):
    """What is fixed about a command when it is sent."""

    idempotent: bool = True
    toggles: bool = False
    dangerous: bool = False
    stoppable: bool = False
    task: bool = False
    answers: bool = True
    """A reading of the entity shows whether it was carried out."""
    settle: float = 0
    travel: float = 0
    """How long the device may be on its way without a word. 0 if it does not travel."""
    least_wait: float = 0
    answer_time: float | None = None
    max_tries: int | None = None
    """None for as long as it is wanted."""
    approved: bool = False
    fade: float = 0
    """The seconds over which the device was told to spread the change."""

    @property
    def once(self) -> bool:
        return self.toggles or self.dangerous


class CommandState(NamedTuple):
    """The latest attempt at a command, and what has come of the earlier ones."""

    id: str
    actor: Actor
    family: str
    domain: str
    parameters: Mapping[str, Any]
    before: Mapping[str, Value]
    """The entity's state when it was sent."""
    sent_at: float
    deadline: float
    traits: CommandTraits
    phase: Phase = Phase.RECORDING
    tries: int = 1
    """Attempts since one last took effect."""
    failures: int = 0
    """Those of them that were refused, jammed, or answered to no effect."""
    due_at: float = math.inf
    retry_at: float = math.inf
    answered_at: float | None = None
    moved_at: float | None = None
    """When the device last showed that it was on its way."""
    ends_at: float | None = None
    """When the device should have finished, if its executor said that it would take time."""
    landing: Landing | None = None
    busy: bool = False
    detail: str = ""
    """What went wrong last."""
    told: bool = False
    """It has been in doubt for long enough that the owner is to hear."""

    @property
    def exclusive(self) -> bool:
        """Return whether the command is open, and another in its place could undo it or double it."""
        traits = self.traits
        return self.phase in OPEN and (traits.task or traits.toggles or not traits.idempotent)

    @property
    def last_sign_at(self) -> float:
        return max(self.sent_at, self.moved_at or 0, self.answered_at or 0, self.ends_at or 0)


def advance(state: CommandState, event: CommandEvent) -> CommandState:
    transition = _TRANSITIONS.get((state.phase, event.kind))
    return _given_its_time(transition(state, event)) if transition else state


def _given_its_time(state: CommandState) -> CommandState:
    """What is known to take time is neither judged nor sent again before it could have answered."""
    if state.ends_at is None or state.phase not in (Phase.SENT, Phase.TRAVELLING):
        return state
    earliest = state.ends_at + max(state.traits.settle, wait_for_answer(state))
    return state._replace(due_at=max(state.due_at, earliest), retry_at=max(state.retry_at, earliest))


def reason_of(state: CommandState) -> Reason:
    """How the command stands, for an actor who still wants it."""
    if reason := _REASONS.get(state.phase):
        return reason
    final = state.phase not in OPEN and state.retry_at == math.inf
    if state.phase is Phase.JAMMED and final:
        return Reason.JAMMED
    if state.phase is Phase.UNCONFIRMED and final and not state.traits.idempotent:
        return Reason.UNCONFIRMED
    if state.failures >= pacing.MAX_FAILURES or (final and state.failures):
        return Reason.NO_EFFECT
    if state.tries >= pacing.DEGRADED_AFTER_TRIES or final:
        return Reason.NO_ANSWER
    return Reason.RETRYING if state.detail or state.tries >= pacing.MAX_FAILURES else Reason.SENDING


def wait_for_answer(state: CommandState) -> float:
    """The seconds that this try is given."""
    return max(pacing.retry_after(state.tries, state.traits.answer_time, state.id), state.traits.least_wait)


def _retry_at(state: CommandState, now: float) -> float:
    return math.inf if state.traits.once else now + wait_for_answer(state)


def _end(state: CommandState, phase: Phase, retry_at: float, detail: str = "") -> CommandState:
    return state._replace(phase=phase, due_at=math.inf, retry_at=retry_at, detail=detail or state.detail, busy=False)


def _recorded(state: CommandState, event: CommandEvent) -> CommandState:
    return state._replace(phase=Phase.SENDING)


def _withdrawn(state: CommandState, event: CommandEvent) -> CommandState:
    return _end(state, Phase.NOT_SENT, 0, event.detail)._replace(tries=0, failures=0)


def _blocked(state: CommandState, event: CommandEvent) -> CommandState:
    return _end(state, Phase.NOT_SENT, event.at + wait_for_answer(state), event.detail)


def _accepted(state: CommandState, event: CommandEvent) -> CommandState:
    """The wait for an answer begins when the command has left. The answer may have come before the receipt."""
    traits = state.traits
    now = event.at
    if (takes := max(event.takes, traits.fade)) > 0:
        state = state._replace(ends_at=now + min(takes, MAX_TAKES))
    if state.answered_at is not None or not traits.answers or traits.task:
        retry_at = state.retry_at if state.answered_at is not None else _retry_at(state, now)
        due_at = pacing.settled_by(now, traits.settle)
        return state._replace(phase=Phase.SETTLING, due_at=due_at, retry_at=retry_at, detail=event.detail)
    if state.moved_at is not None:
        return _travelling(state, CommandEvent(On.PROGRESS, now, landing=state.landing, busy=state.busy))
    due_at = max(state.deadline, now + traits.travel)
    return state._replace(phase=Phase.SENT, due_at=due_at, retry_at=_retry_at(state, now), detail=event.detail)


def _refused(state: CommandState, event: CommandEvent) -> CommandState:
    if state.traits.task:  # it may have done a part
        return _accepted(state, event)
    # Nothing was carried out, so even a dangerous command may be tried again.
    failed = state._replace(failures=state.failures + 1)
    return _end(failed, Phase.FAILED, event.at + wait_for_answer(state), event.detail)


def _receipt_lost(state: CommandState, event: CommandEvent) -> CommandState:
    return _accepted(state, event) if state.traits.idempotent else _in_doubt(state, event)


def _in_doubt(state: CommandState, event: CommandEvent) -> CommandState:
    detail = event.detail or state.detail
    return state._replace(phase=Phase.IN_DOUBT, due_at=event.at, moved_at=event.at, retry_at=math.inf, detail=detail)


def _task_runs(state: CommandState, event: CommandEvent) -> CommandState:
    """Poll a running task until its deadline. After that, tell it to cancel, less and less often."""
    left = state.deadline - event.at
    pause = min(TASK_POLL, left) if left > 0 else TASK_POLL - left / 10
    return state._replace(phase=Phase.RUNNING, due_at=event.at + pause, traits=state.traits._replace(task=True))


def _poll_again(state: CommandState, event: CommandEvent) -> CommandState:
    """The task runs on, or a poll has failed, which says nothing of the task."""
    return _receipt_lost(state, event) if event.at > state.deadline + GIVE_UP_AFTER else _task_runs(state, event)


def _pause_in_travel(state: CommandState, event: CommandEvent) -> float:
    """How long the device may now say nothing, before it is taken to have stopped."""
    if event.busy:
        return BUSY_FOR
    gap = event.at - state.moved_at if state.moved_at is not None else 0
    least = FADE_PAUSE if event.landing in (Landing.NEAR, Landing.PAST) else max(state.traits.travel, FADE_PAUSE)
    return min(max(least, 3 * gap), BUSY_FOR)


def _noted_progress(state: CommandState, event: CommandEvent) -> CommandState:
    landing = event.landing or state.landing
    return state._replace(moved_at=event.at, answered_at=None, landing=landing, busy=event.busy)


def _travelling(state: CommandState, event: CommandEvent) -> CommandState:
    due_at = event.at + _pause_in_travel(state, event)
    return _noted_progress(state, event)._replace(phase=Phase.TRAVELLING, due_at=due_at, retry_at=math.inf)


def _late_progress(state: CommandState, event: CommandEvent) -> CommandState:
    """The attempt has been judged, and the device is moving all the same. It gets its time."""
    if state.phase is Phase.DONE and event.landing is Landing.NEAR and not event.busy:
        return state._replace(landing=event.landing, moved_at=event.at, retry_at=_retry_at(state, event.at))
    retry_at = math.inf if state.traits.once else max(event.at, state.ends_at or 0) + _pause_in_travel(state, event)
    return _noted_progress(state, event)._replace(retry_at=retry_at)


def _stopping(state: CommandState, event: CommandEvent) -> CommandState:
    landing = event.landing or state.landing
    return state._replace(phase=Phase.STOPPING, due_at=event.at + LAST_POSITION_LAG, landing=landing, busy=False)


def _last_position(state: CommandState, event: CommandEvent) -> CommandState:
    return _travelling(state, event) if event.busy else _stopping(state, event)


def _late_stop(state: CommandState, event: CommandEvent) -> CommandState:
    retry_at = math.inf if state.traits.once else event.at + LAST_POSITION_LAG
    return state._replace(busy=False, retry_at=retry_at)


def _noted_answer(state: CommandState, event: CommandEvent) -> CommandState:
    if state.traits.once:  # a late repeat of the old state must not set off a second one
        retry_at = event.at + pacing.ECHO_WINDOW
    else:  # should it slip back, the first repairs need not wait
        retry_at = 0 if state.tries <= 2 else min(state.retry_at, event.at + wait_for_answer(state))
    return state._replace(answered_at=event.at, retry_at=retry_at, landing=None, busy=False)


def _settling(state: CommandState, event: CommandEvent) -> CommandState:
    due_at = pacing.settled_by(event.at, state.traits.settle)
    return _noted_answer(state, event)._replace(phase=Phase.SETTLING, due_at=due_at)


def _late_answer(state: CommandState, event: CommandEvent) -> CommandState:
    return _noted_answer(state._replace(tries=0, failures=0, detail=""), event)._replace(phase=Phase.DONE)


def _jammed(state: CommandState, event: CommandEvent) -> CommandState:
    failed = state._replace(failures=state.failures + 1)
    retry_at = math.inf if failed.failures >= pacing.MAX_FAILURES else _retry_at(state, event.at)
    return _end(failed, Phase.JAMMED, retry_at, "it jammed")


def _opposed(state: CommandState, event: CommandEvent) -> CommandState:
    if state.traits.dangerous:
        return _end(state, Phase.REVERSED, math.inf, "it stopped or turned back on its way")
    return _end(state, Phase.OVERRULED, 0, "a person stopped it or turned it back")._replace(tries=0, failures=0)


def _moved_by_others(state: CommandState, event: CommandEvent) -> CommandState:
    """What failed is worth another try, and where the command landed no longer matters."""
    if state.phase is Phase.DONE:
        return state._replace(landing=None, retry_at=0)
    if state.traits.once or not state.traits.idempotent or state.phase in OPEN:
        return state
    return state._replace(retry_at=min(state.retry_at, event.at + pacing.LONGEST_WAIT / 6))


def _returned(state: CommandState, event: CommandEvent) -> CommandState:
    """The device is back from a dropout, which may be why it did not answer."""
    if state.traits.once or not state.traits.idempotent:
        return state
    return state._replace(tries=0, failures=0, retry_at=0)


def _achieved(state: CommandState, event: CommandEvent) -> CommandState:
    if state.traits.once:
        retry_at = (state.answered_at or event.at) + pacing.ECHO_WINDOW
    else:
        retry_at = 0 if state.answered_at is not None else state.sent_at + pacing.LEAST_UNIT
    return state._replace(phase=Phase.DONE, due_at=math.inf, retry_at=retry_at, tries=0, failures=0, detail="")


def _provisional(state: CommandState, event: CommandEvent) -> CommandState:
    return state._replace(due_at=state.deadline)


def _no_effect(state: CommandState, event: CommandEvent) -> CommandState:
    failed = state._replace(failures=state.failures + 1)
    retry_at = _retry_at(state, event.at)
    if failed.failures >= pacing.MAX_FAILURES:
        retry_at = max(retry_at, event.at + pacing.PROBE_EVERY)
    return _end(failed, Phase.FAILED, retry_at, "" if state.detail else event.detail)


def _unanswered(state: CommandState, event: CommandEvent) -> CommandState:
    """A report of the old state is no answer, so this is no failure unless the command cannot simply be repeated."""
    if state.traits.once or not state.traits.idempotent or state.detail:
        return _no_effect(state, event)
    return _end(state, Phase.FAILED, state.retry_at)


def _no_evidence(state: CommandState, event: CommandEvent) -> CommandState:
    return _end(state, Phase.UNCONFIRMED, state.retry_at if state.traits.idempotent else math.inf)


def _fell_short(state: CommandState, event: CommandEvent) -> CommandState:
    """Handle a device that stopped somewhere else than it was sent, or dropped out on its way."""
    if event.unreachable:
        return _end(state, Phase.UNCONFIRMED, math.inf if state.traits.once else event.at, "it dropped out on its way")
    if state.busy:
        return _end(state._replace(failures=pacing.MAX_FAILURES), Phase.JAMMED, math.inf, "it jammed on its way")
    if state.landing is Landing.NEAR:
        return _achieved(state, event)
    if state.landing is Landing.PAST and state.failures + 1 >= pacing.MAX_FAILURES:
        return _no_effect(state, event)._replace(retry_at=math.inf)  # more tries would only drive it to and fro
    if state.landing is Landing.PAST or not state.traits.stoppable:
        return _no_effect(state, event)
    if state.phase is Phase.STOPPING:
        return _opposed(state, event)
    return _end(state, Phase.STALLED, math.inf if state.traits.once else event.at + STALL_REST, "it stopped on its way")


def _still_in_doubt(state: CommandState, event: CommandEvent) -> CommandState:
    now = event.at
    since = state.moved_at or state.sent_at
    if event.kind is On.NO_EFFECT and now >= state.deadline:  # until then it may still be on its way
        return _no_effect(state, event)
    if now >= max(since + TELL_AFTER, state.sent_at + GIVE_UP_AFTER):
        return _end(state, Phase.UNCONFIRMED, math.inf, "no evidence came")
    return state._replace(due_at=now + EVIDENCE_POLL, told=state.told or now + EVIDENCE_POLL >= since + TELL_AFTER)


def _closed(state: CommandState, event: CommandEvent) -> CommandState:
    return _end(state, Phase.UNCONFIRMED, math.inf, event.detail)


def _superseded(state: CommandState, event: CommandEvent) -> CommandState:
    return _end(state, Phase.SUPERSEDED, state.retry_at)


def _restarted(state: CommandState, event: CommandEvent) -> CommandState:
    """Handle a restart, after which it is unknown whether the command was sent. Only a harmless one is repeated."""
    traits = state.traits
    now = event.at
    if not traits.idempotent:
        return _in_doubt(state, event)
    if traits.once:
        phase = Phase.TRAVELLING if state.moved_at is not None else Phase.SENT
        due_at = max(state.deadline, now + traits.travel, now + EVIDENCE_POLL)
        return state._replace(phase=phase, due_at=due_at, retry_at=math.inf)
    # A device that travels may still be on its way.
    return _end(state, Phase.UNCONFIRMED, now + min(traits.travel, FADE_PAUSE))


def _task_resumed(state: CommandState, event: CommandEvent) -> CommandState:
    """However long the hub was down, the task is asked at once."""
    return state._replace(due_at=event.at)


_Transition = Callable[[CommandState, CommandEvent], CommandState]
_MOVING = {Phase.TRAVELLING, Phase.STOPPING}
_UNANSWERED_ENDS = {Phase.UNCONFIRMED, Phase.FAILED, Phase.STALLED}
_ENDS = set(Phase) - OPEN

# fmt: off
_TABLE: tuple[tuple[set[Phase] | frozenset[Phase], On, _Transition], ...] = (
    ({Phase.RECORDING},                             On.RECORDED,        _recorded),
    ({Phase.RECORDING},                             On.WITHDRAWN,       _withdrawn),
    ({Phase.RECORDING},                             On.BLOCKED,         _blocked),

    ({Phase.SENDING, Phase.RUNNING},                On.ACCEPTED,        _accepted),
    ({Phase.SENDING, Phase.RUNNING},                On.REFUSED,         _refused),
    ({Phase.SENDING},                               On.RECEIPT_LOST,    _receipt_lost),
    ({Phase.SENDING},                               On.TASK_RUNS,       _task_runs),
    ({Phase.RUNNING},                               On.RECEIPT_LOST,    _poll_again),
    ({Phase.RUNNING},                               On.TASK_RUNS,       _poll_again),

    ({Phase.SENDING},                               On.PROGRESS,        _noted_progress),
    (UNDER_WAY - {Phase.STOPPING},                  On.PROGRESS,        _travelling),
    ({Phase.STOPPING},                              On.PROGRESS,        _last_position),
    (_UNANSWERED_ENDS | {Phase.DONE},               On.PROGRESS,        _late_progress),
    ({Phase.TRAVELLING},                            On.STOPPED,         _stopping),
    (_UNANSWERED_ENDS | {Phase.DONE},               On.STOPPED,         _late_stop),
    ({Phase.SENDING, Phase.RUNNING},                On.ANSWERED,        _noted_answer),
    (UNDER_WAY,                                     On.ANSWERED,        _settling),
    (_ENDS - {Phase.SUPERSEDED, Phase.NOT_SENT},    On.ANSWERED,        _late_answer),
    (UNDER_WAY | {Phase.UNCONFIRMED},               On.JAMMED,          _jammed),
    (UNDER_WAY | _UNANSWERED_ENDS,                  On.OPPOSED,         _opposed),
    (_ENDS,                                         On.MOVED_BY_OTHERS, _moved_by_others),
    ({Phase.SENT, Phase.UNCONFIRMED, Phase.FAILED}, On.RETURNED,        _returned),

    (UNDER_WAY | {Phase.IN_DOUBT},                  On.ACHIEVED,        _achieved),
    (UNDER_WAY,                                     On.PROVISIONAL,     _provisional),
    ({Phase.SENT},                                  On.NO_EFFECT,       _unanswered),
    ({Phase.SETTLING},                              On.NO_EFFECT,       _no_effect),
    (_MOVING,                                       On.NO_EFFECT,       _fell_short),
    ({Phase.IN_DOUBT},                              On.NO_EFFECT,       _still_in_doubt),
    ({Phase.SENT, Phase.SETTLING},                  On.NO_EVIDENCE,     _no_evidence),
    (_MOVING,                                       On.NO_EVIDENCE,     _fell_short),
    ({Phase.IN_DOUBT},                              On.NO_EVIDENCE,     _still_in_doubt),

    (OPEN,                                          On.SUPERSEDED,      _superseded),
    ({Phase.IN_DOUBT},                              On.CLOSED,          _closed),
    (OPEN - {Phase.RUNNING},                        On.RESTARTED,       _restarted),
    ({Phase.RUNNING},                               On.RESTARTED,       _task_resumed),
)
# fmt: on
_TRANSITIONS = {(phase, kind): transition for phases, kind, transition in _TABLE for phase in phases}
_REASONS = {
    Phase.TRAVELLING: Reason.TRAVELLING,
    Phase.STOPPING: Reason.TRAVELLING,
    Phase.RUNNING: Reason.UNDER_WAY,
    Phase.IN_DOUBT: Reason.IN_DOUBT,
    Phase.STALLED: Reason.STALLED,
    Phase.REVERSED: Reason.REVERSED,
}
