"""Keeps the house's values: stores them, follows their schedules, and shows the derived ones."""

import contextlib
import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from engine_sdk import ConditionV1, PropertySpec, ReadingKey, Value, WorldSnapshotV2
from hub.actors import HUB
from hub.errors import Cause, Refusal
from hub.goals.binding import Binder
from hub.goals.compiler import needed_for
from hub.goals.declarations import Declaration, ParsedDeclaration
from hub.goals.evaluation import ConditionTimer, Evaluation
from hub.goals.house_values import ValueText, fit, shown
from hub.goals.schedules import ScheduleOccurrence, turns_around
from hub.goals.setting import spec_of
from hub.runtime import Runtime
from hub.words import listing, spell
from hub.world.declared_names import DeclaredNames
from hub.world.names import HOUSE
from hub.world.setters import SETTER, setter
from hub.world.world import Delta

FLAG = "flag"
HOUSE_VALUE = "house_value"
DERIVED_TIMERS = "derived_timers"
MAX_FLAGS = 500


@dataclass(frozen=True, slots=True)
class StoredHouseValue:
    """A declared value. `value` is as `shown` has it, so that it can be checked against an edited declaration."""

    value: Value
    set_at: float | None = 0
    """When a person or a goal set it, in POSIX seconds. 0 if its schedule did, and None if the clock was not set."""


class HouseValues:
    """Handles `[house.NAME]`, and the one place where a value or a flag changes."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._world = runtime.world
        self.texts: dict[str, ValueText] = {}
        """The declared ones, by name."""
        self._declared: dict[str, Declaration] = {}
        self._stored: dict[str, StoredHouseValue] = {}
        self._timers: dict[str, dict[str, ConditionTimer]] = {}

    async def load(self) -> None:
        self._stored = await self._runtime.store.load(HOUSE_VALUE, StoredHouseValue)
        self._timers = await self._runtime.store.load(DERIVED_TIMERS, dict[str, ConditionTimer])

    def spec(self, name: str) -> PropertySpec:
        return spec_of(name, self._world.layout)

    def set(self, name: str, value: Value) -> None:
        """Set a house value for a person or a goal. The caller has checked the value, and commits."""
        clock = self._runtime.clock
        feed = self._runtime.feed
        feed.catch_up(feed.edge_readers[HOUSE, name])
        if name in self.texts:
            self._store(
                name, StoredHouseValue(shown(value, self.spec(name)), clock.wall() if clock.trusted() else None)
            )
        else:
            self._runtime.store.put(FLAG, name, value)
        self._publish(name, value)

    def remove_flag(self, name: str, *, quietly: bool = False) -> None:
        """`quietly` is for one whose place something else takes at once."""
        self._runtime.store.put(FLAG, name, None)
        if not quietly:
            self._publish(name, False)
        self._world.flags.pop(name, None)

    def next_turn(self, name: str) -> ScheduleOccurrence | None:
        clock = self._runtime.clock
        entries = self.texts[name].entries
        return turns_around(entries, clock.wall(), clock.zone)[1] if entries and clock.trusted() else None

    def keep_setters(self, entity_ids: Iterable[str]) -> None:
        """Keep in the layout only the setters among these entities, as their values are declared now."""
        layout = self._world.layout
        wanted = {id for id in entity_ids if id.startswith(SETTER)}
        touched: set[str] = set()
        for id in [id for id in layout.devices[HOUSE].entity_ids if id.startswith(SETTER) and id not in wanted]:
            touched |= layout.remove(id)
        for name in sorted(id.removeprefix(SETTER) for id in wanted):
            touched |= layout.put(setter(name, self.spec(name)))
        if touched:
            self._runtime.feed.publish(Delta(rearranged=touched))

    # As a `DeclarationHandler`.

    def offer(self, declared: Sequence[Declaration], declared_names: DeclaredNames) -> None:
        for declaration in declared:
            text = self._text_of(declaration)
            if text.derived:
                declared_names.conditions[declaration.id] = text.derived
            else:
                declared_names.readings[declaration.id] = (HOUSE, declaration.name), text.spec
                declared_names.initial[declaration.name] = text.initial

    def bind(self, drafts: Sequence[ParsedDeclaration]) -> Sequence[Declaration]:
        bound = []
        for draft in drafts:
            declaration = draft.declaration
            if declaration.name == "available":
                raise Refusal(Cause.INVALID_FILE, draft.fault(None, "this name is the hub's own; choose another"))
            if derived := self._text_of(declaration).derived:
                with draft.blaming("is"):
                    declaration = replace(declaration, bound=Binder(self._world.layout).value(derived))
            bound.append(declaration)
        return bound

    def describe(self, declaration: Declaration) -> str:
        name = declaration.name
        text = self._text_of(declaration)
        if text.derived:
            return text.derived.text
        ends = (f" {word} {spell(end)}" for word, end in (("from", text.min), ("up to", text.max)) if end is not None)
        what = f"one of {listing(text.choices, 12)}" if text.choices else f"a {text.kind}{''.join(ends)}"
        now = spell(shown(self._due(name, text)[0], text.spec), text.unit)
        return f"{what}{', on a schedule' if text.schedule else ''}; now {now}"

    def apply(self, declared: Sequence[Declaration]) -> None:
        before = self._declared
        texts = {declaration.name: self._text_of(declaration) for declaration in declared}
        self._declared = {declaration.name: declaration for declaration in declared}
        was = self.texts
        self.texts = texts
        for name in before.keys() - self._declared.keys():
            self._forget(name)
        for name, declaration in self._declared.items():
            if declaration == before.get(name):
                continue
            if name not in was and name in self._world.flags:  # it was a flag that nobody had declared
                self._runtime.store.put(FLAG, name, None)
                self._store(name, self._stored_for(name) if texts[name].kind == "flag" else None)
            self._runtime.watches.remove(declaration.id)
            if declaration.bound:
                self._store(name, None)
                self._publish(name, None)
                reads = functools.partial(needed_for, [declaration.bound])
                self._runtime.watches.add(
                    declaration.id, reads, functools.partial(self._derive, name, declaration.bound)
                )
            else:
                self._settle(name)
                if texts[name].schedule:
                    self._runtime.watches.add(declaration.id, _no_reads, functools.partial(self._settle, name))

    def _text_of(self, declaration: Declaration) -> ValueText:
        known = self._declared.get(declaration.name)
        if known and known.source == declaration.source:
            return self.texts[declaration.name]
        return ValueText.model_validate(declaration.source)

    def _stored_for(self, name: str) -> StoredHouseValue | None:
        if name not in self._stored and isinstance(flag := self._world.flags.get(name), bool):
            return StoredHouseValue(flag, None)
        return self._stored.get(name)

    def _due(self, name: str, text: ValueText) -> tuple[Value, ScheduleOccurrence | None]:
        """What the value should be now, and the turn of its schedule that says so, if one does."""
        clock = self._runtime.clock
        value = text.initial
        stored = self._stored.get(name) if name in self.texts else self._stored_for(name)
        set_at: float | None = 0
        if stored and (stored.set_at != 0 or text.schedule):
            with contextlib.suppress(ValueError):  # an edit has taken that choice or range away
                value = fit(stored.value, text.spec)
                set_at = stored.set_at
        if text.schedule and clock.trusted() and set_at is not None:
            turn, _ = turns_around(text.entries, clock.wall(), clock.zone)
            if turn.wall > set_at:
                return turn.value, turn
        return value, None

    def _settle(self, name: str, _: WorldSnapshotV2 | None = None) -> float:
        """Make the value what it should be now, and return the instant of its schedule's next turn."""
        runtime = self._runtime
        text = self.texts[name]
        stored = self._stored.get(name)
        clock = runtime.clock
        if stored and clock.trusted() and (stored.set_at is None or stored.set_at > clock.wall()):
            self._store(name, replace(stored, set_at=clock.wall()))  # it was set by a clock that was wrong
        value, turn = self._due(name, text)
        if turn:
            if stored and stored.value != shown(value, text.spec):
                deed = f"set house.{name} to {spell(shown(value, text.spec), text.unit)}, by its schedule"
                runtime.journal.did(HUB, deed, entity=SETTER + name)
            self._store(name, StoredHouseValue(shown(value, text.spec)))
        elif stored and stored.value != shown(value, text.spec):
            self._store(name, None)
        self._publish(name, value)
        upcoming = self.next_turn(name)
        return clock.now() + upcoming.wall - clock.wall() + 0.001 if upcoming else math.inf

    def _derive(self, name: str, condition: ConditionV1, snapshot: WorldSnapshotV2) -> float:
        """Publish a derived reading for people and messages, and return when to work it out again.

        A goal holds the condition itself, so it misses no event and does not lag.
        """
        evaluation = Evaluation(snapshot, self._timers.get(name, {}))
        value = evaluation.value(condition)
        self._publish(name, round(value, 6) if isinstance(value, float) else value)
        if evaluation.timers != self._timers.get(name, {}):
            self._timers[name] = evaluation.timers
            self._runtime.store.note(DERIVED_TIMERS, name, evaluation.timers)
        return snapshot.now if evaluation.pulsed else evaluation.changes_at

    def _forget(self, name: str) -> None:
        self._runtime.watches.remove(f"{HOUSE}.{name}")
        self._store(name, None)
        self._world.flags.pop(name, None)
        if self._timers.pop(name, None):
            self._runtime.store.put(DERIVED_TIMERS, name, None)

    def _store(self, name: str, stored: StoredHouseValue | None) -> None:
        if stored != self._stored.get(name):
            self._runtime.store.put(HOUSE_VALUE, name, stored)
            if stored:
                self._stored[name] = stored
            else:
                del self._stored[name]

    def _publish(self, name: str, value: Value) -> None:
        flags = self._world.flags
        if name not in flags or flags[name] != value or isinstance(flags[name], bool) != isinstance(value, bool):
            self._runtime.feed.set_flag(name, value)


def _no_reads() -> list[ReadingKey]:
    return []
