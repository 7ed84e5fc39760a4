"""How much each actor has done lately, for those that have a budget."""

from dataclasses import dataclass

from hub.clock.timeline import ClockGap
from hub.store.store import Store
from hub.words import DAY

KIND = "budget"
HOUR = 3600


@dataclass(frozen=True, slots=True)
class Spending:
    """What one actor has used of its budgets."""

    actions: tuple[float, ...] = ()
    """When it sent each command of the last hour."""
    day_began_at: float = 0
    brain_calls: int = 0

    def actions_at(self, now: float) -> list[float]:
        return [at for at in self.actions if at > now - HOUR]

    def brain_calls_at(self, now: float) -> int:
        return self.brain_calls if now < self.day_began_at + DAY else 0


NOTHING_SPENT = Spending()


class Budgets:
    """Tracks each actor's spending, by the actor's name. A strategy shares one budget with the goal that it keeps."""

    def __init__(self, stored: dict[str, Spending], store: Store) -> None:
        self._spending = stored
        self._store = store

    def of(self, name: str) -> Spending:
        return self._spending.get(name, NOTHING_SPENT)

    def count_action(self, name: str, now: float) -> None:
        spent = self.of(name)
        self._put(name, Spending((*spent.actions_at(now), now), spent.day_began_at, spent.brain_calls))

    def count_brain_call(self, name: str, now: float) -> None:
        spent = self.of(name)
        calls = spent.brain_calls_at(now)
        self._put(name, Spending(spent.actions, spent.day_began_at if calls else now, calls + 1))

    def forget(self, name: str) -> None:
        if self._spending.pop(name, None):
            self._store.put(KIND, name, None)

    def age(self, gap: ClockGap) -> None:
        for name, spent in list(self._spending.items()):
            self._put(
                name, Spending(tuple(map(gap.age, spent.actions)), gap.age(spent.day_began_at), spent.brain_calls)
            )

    def _put(self, name: str, spending: Spending) -> None:
        self._spending[name] = spending
        self._store.put(KIND, name, spending)
