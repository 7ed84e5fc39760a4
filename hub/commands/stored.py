"""The shapes in which devices and their commands go to disk. Changing one of them changes the store's format."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from engine_sdk import ExecutionReceiptV2, ObservationV1, ProposedActionV1, Value
from hub.actors import Actor
from hub.authority.run_limits import DutyCycle
from hub.commands.device import DeviceState, PastRun, Run
from hub.commands.machine import CommandState, CommandTraits, Landing, Phase
from hub.commands.pacing import ECHO_WINDOW
from hub.store.store import Storable

DEVICE = "device"
ATTEMPT = "attempt"
_FLAGS = ("idempotent", "toggles", "dangerous", "stoppable", "task", "answers", "approved")


@dataclass(slots=True)
class StoredCommand:
    id: str
    actor: str
    family: str
    domain: str
    parameters: Mapping[str, Any]
    before: Mapping[str, Value]
    sent_at: float
    deadline: float
    flags: list[str]
    phase: str
    tries: int
    failures: int
    retry_at: float | None
    """None is never."""
    settle: float = 0
    travel: float = 0
    answered_at: float | None = None
    moved_at: float | None = None
    landing: str | None = None
    detail: str = ""
    told: bool = False


@dataclass(slots=True)
class StoredRun:
    actor: str
    on_release: Mapping[str, Any]
    ending: str = ""
    announce: bool = False
    urgent: bool = False
    presumed: bool = False


@dataclass(slots=True)
class StoredDevice:
    state: dict[str, Value]
    running: bool | None = None
    started_at: float | None = None
    seen_running_at: float | None = None
    seen_resting_at: float | None = None
    overran: bool = False
    unanswered_start_at: float | None = None
    commands: list[StoredCommand] = field(default_factory=list)
    moved_by_hand_at: float | None = None
    moved_by: str = ""
    heard_at: float = 0
    run: StoredRun | None = None
    past_runs: list[tuple[str, float, float]] = field(default_factory=list)
    answer_time: float | None = None
    reports_travel: bool = False
    timer_ends_at: float | None = None
    warned: bool = False


@dataclass(frozen=True, slots=True)
class StoredAttempt:
    """What a later hub needs to finish an attempt that must not simply be made again."""

    proposal: ProposedActionV1
    before: tuple[ObservationV1, ...]
    before_at: float
    receipt: ExecutionReceiptV2


class DeviceRecord(Storable):
    """A device's state, to be written as it is when the transaction begins."""

    __slots__ = ("_device",)

    def __init__(self, device: DeviceState) -> None:
        self._device = device

    def stored(self) -> StoredDevice:
        device = self._device
        duty = self._device.duty
        run = self._device.run
        return StoredDevice(
            state=device.state,
            running=duty.running,
            started_at=duty.started_at,
            seen_running_at=duty.seen_running_at,
            seen_resting_at=duty.seen_resting_at,
            overran=duty.overran,
            unanswered_start_at=duty.unanswered_start_at,
            commands=_stored_commands(device.commands),
            moved_by_hand_at=device.moved_by_hand_at,
            moved_by=device.moved_by,
            heard_at=device.heard_at,
            run=run and StoredRun(str(run.actor), run.on_release, run.ending, run.announce, run.urgent, run.presumed),
            past_runs=[(run.actor_name, run.start, run.end) for run in device.past_runs],
            answer_time=device.answer_time,
            reports_travel=device.reports_travel,
            timer_ends_at=device.timer_ends_at,
            warned=device.warned,
        )


def device_from(stored: StoredDevice) -> DeviceState:
    return DeviceState(
        state=stored.state,
        duty=DutyCycle(
            running=stored.running,
            started_at=stored.started_at,
            seen_running_at=stored.seen_running_at,
            seen_resting_at=stored.seen_resting_at,
            overran=stored.overran,
            unanswered_start_at=stored.unanswered_start_at,
        ),
        commands=[_command_from(sent) for sent in stored.commands],
        moved_by_hand_at=stored.moved_by_hand_at,
        moved_by=stored.moved_by,
        heard_at=stored.heard_at,
        run=_run_from(stored.run) if stored.run else None,
        past_runs=tuple(PastRun(*run) for run in stored.past_runs),
        answer_time=stored.answer_time,
        reports_travel=stored.reports_travel,
        timer_ends_at=stored.timer_ends_at,
        warned=stored.warned,
    )


def _run_from(run: StoredRun) -> Run:
    return Run(Actor.parse(run.actor), run.on_release, run.ending, run.announce, run.urgent, run.presumed)


def _stored_commands(commands: Sequence[CommandState]) -> list[StoredCommand]:
    """The latest of each domain. Of the earlier ones, only the one just before can still echo after a restart."""
    stored: list[StoredCommand] = []
    domains = set()
    for age, state in enumerate(reversed(commands)):
        if state.domain not in domains or (age == 1 and commands[-1].sent_at - state.sent_at <= ECHO_WINDOW):
            domains.add(state.domain)
            stored.insert(0, _stored_command(state))
    return stored


def _stored_command(state: CommandState) -> StoredCommand:
    traits = state.traits
    return StoredCommand(
        id=state.id,
        actor=str(state.actor),
        family=state.family,
        domain=state.domain,
        parameters=state.parameters,
        before=state.before,
        sent_at=state.sent_at,
        deadline=state.deadline,
        flags=[name for name in _FLAGS if getattr(traits, name)],
        phase=state.phase.value,
        tries=state.tries,
        failures=state.failures,
        retry_at=None if state.retry_at == math.inf else state.retry_at,
        settle=traits.settle,
        travel=traits.travel,
        answered_at=state.answered_at,
        moved_at=state.moved_at,
        landing=state.landing,
        detail=state.detail,
        told=state.told,
    )


def _command_from(stored: StoredCommand) -> CommandState:
    flags: dict[str, Any] = {name: name in stored.flags for name in _FLAGS}
    return CommandState(
        id=stored.id,
        actor=Actor.parse(stored.actor),
        family=stored.family,
        domain=stored.domain,
        parameters=stored.parameters,
        before=stored.before,
        sent_at=stored.sent_at,
        deadline=stored.deadline,
        traits=CommandTraits(settle=stored.settle, travel=stored.travel, **flags),
        phase=Phase(stored.phase),
        tries=stored.tries,
        failures=stored.failures,
        retry_at=math.inf if stored.retry_at is None else stored.retry_at,
        answered_at=stored.answered_at,
        moved_at=stored.moved_at,
        landing=Landing(stored.landing) if stored.landing else None,
        detail=stored.detail,
        told=stored.told,
    )
