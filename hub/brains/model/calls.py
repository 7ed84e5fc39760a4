"""The executive's calls. They run in the background, and a goal is woken when its answer is there."""

import asyncio
import functools
import logging
from collections.abc import Callable, Hashable, Iterable
from dataclasses import asdict, dataclass

from engine_sdk import Clock, Milestone
from hub.brains.model.endpoint import BadAnswer, CallRecord, ModelEndpoint, ModelUnavailable
from hub.brains.model.limits import CircuitBreaker, DailyCallCount
from hub.brains.model.question import ModelAnswer, ModelQuestion
from hub.errors import Refusal
from hub.store.chain import EntryKind
from hub.store.journal import Journal
from hub.store.store import Store

KIND = "model"
SPENT = "spent"
MAX_AT_ONCE = 8
FRESH_FOR = 10.0  # a goal that has not taken its answer by then has moved on

log = logging.getLogger(__name__)


def record(journal: Journal, purpose: str, goal_id: str | None, call: CallRecord) -> None:
    text = f"The model was asked {purpose}, which took {call.latency_ms / 1000:.1f} s."
    journal.write(EntryKind.NOTE, {"text": text, **asdict(call)}, goal_id)


@dataclass
class _Pending:
    about: Hashable
    task: asyncio.Task[None]
    outcome: ModelAnswer | Refusal | None = None


class ModelCalls:
    """Runs the executive's calls in the background, within its budgets, and wakes a goal when its answer comes."""

    def __init__(
        self,
        endpoint: ModelEndpoint,
        calls_per_day: int,
        spent: DailyCallCount,
        *,
        store: Store,
        journal: Journal,
        clock: Clock,
        wake: Callable[[Iterable[str]], None],
    ) -> None:
        self._endpoint = endpoint
        self._budget = calls_per_day
        self._spent = spent
        self._store = store
        self._journal = journal
        self._clock = clock
        self._wake = wake
        self._circuit = CircuitBreaker()
        self._pending: dict[str, _Pending] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_line: dict[str, None] = {}

    def barred(self) -> tuple[str, float] | None:
        """Why no goal may call now, and until when."""
        now = self._clock.now()
        if now < self._circuit.open_until:
            return f"{self._circuit.why}, and is left alone for a while", self._circuit.open_until
        if revives_at := self._spent.revives_at(self._budget, now):
            return f"the hub's budget of {self._budget} model calls a day is spent", revives_at
        return None

    def has_room_for(self, goal_id: str) -> bool:
        """Return whether a call may start now. If not, the goal is woken when there may be room.

        Calls never queue, so no question is asked once it is out of date.
        """
        under_way = sum(call.outcome is None for call in self._pending.values())
        if under_way >= (1 if self._circuit.rest else MAX_AT_ONCE):
            self._in_line[goal_id] = None
            return False
        return True

    def begin(self, goal_id: str, about: Hashable, question: ModelQuestion) -> None:
        self._spent = self._spent.with_one_more(self._clock.now())
        self._store.put(KIND, SPENT, self._spent)
        self._tasks.add(task := asyncio.create_task(self._call(goal_id, question)))
        task.add_done_callback(self._tasks.discard)
        self._pending[goal_id] = _Pending(about, task)

    def is_under_way(self, goal_id: str) -> bool:
        return goal_id in self._pending

    def collect(self, goal_id: str, about: Hashable) -> ModelAnswer | Refusal | None:
        """Return the outcome of the goal's call, once. A call that is about something else is withdrawn."""
        pending = self._pending.get(goal_id)
        if pending is None or (pending.about == about and pending.outcome is None):
            return None
        self.withdraw(goal_id)
        return pending.outcome if pending.about == about else None

    def withdraw(self, goal_id: str) -> None:
        if pending := self._pending.pop(goal_id, None):
            pending.task.cancel()
            self._call_the_line()

    def announce(self, goal_id: str, what: str) -> None:
        """Tell the owner of a model's proposal. The text has none of the model's words, since it may reach a phone."""
        text = f"For the goal {goal_id}, the model proposes to set {what}."
        self._journal.announce(Milestone.MODEL_PROPOSAL, text, goal_id)

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _call(self, goal_id: str, question: ModelQuestion) -> None:
        self._pending[goal_id].outcome = await self._outcome(goal_id, question)
        self._wake([goal_id])
        self._call_the_line()
        await asyncio.sleep(FRESH_FOR)
        del self._pending[goal_id]

    async def _outcome(self, goal_id: str, question: ModelQuestion) -> ModelAnswer | Refusal:
        note = functools.partial(record, self._journal, "for the next step", goal_id)
        outcome: ModelAnswer | Refusal
        try:
            outcome = await question.put_to(self._endpoint, note)
        except ModelUnavailable as fault:
            self._circuit = self._circuit.after(fault, self._clock.now())
            return fault
        except BadAnswer as fault:  # one goal's puzzle is no reason to keep the others from asking
            outcome = fault
        except Exception as error:  # else the goal would wait for ever
            log.exception("The model's answer for %s could not be read", goal_id)
            outcome = BadAnswer(f"could not be read: {type(error).__name__}")
        if self._clock.now() >= self._circuit.open_until:
            self._circuit = CircuitBreaker()
        return outcome

    def _call_the_line(self) -> None:
        waiting = self._in_line
        self._in_line = {}
        self._wake(waiting)
