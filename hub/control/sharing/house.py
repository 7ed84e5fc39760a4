"""The `House` that a plugin is lent. It shows only what the grant covers, and follows what changes."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable, Mapping, Sequence

from engine_sdk import AVAILABLE, ContractError, Value
from engine_sdk.house import CommandOutcome, CommandStatus, HouseAccess, HouseChange, HousePart, HouseReading
from hub.authority.house_grant import Caution, Grant
from hub.control import doors
from hub.control.hub import Hub
from hub.control.rights import Account
from hub.control.sharing.commands import command_part
from hub.control.sharing.parts import candidates, covered
from hub.heart.record import Activation
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.rate_limit import RateLimit
from hub.words import slug
from hub.world.names import HOUSE
from hub.world.setters import SETTER, VALUE, as_read
from hub.world.world import Delta

COMMANDS_A_MINUTE = 600
COMMANDS_FOR_A_PART = 30, 10.0
"""So many in so many seconds. A finger on a slider stays below it."""


class SharedHouse:
    """The house as one plugin sees and commands it, limited to what the owner's grant covers."""

    def __init__(self, hub: Hub, hosted: HostedPlugin, grant: Callable[[], Grant]) -> None:
        self._hub = hub
        self._hosted = hosted
        self._grant = grant
        self._by_device: dict[str, list[HousePart]] = {}
        self._parts: dict[str, HousePart] = {}
        self._outdated: set[str] = set()
        """The devices whose parts are to be worked out again."""
        self._triggers: Mapping[str, str] = {}
        """What can set off a goal that unlocks or opens."""
        self._are_triggers_outdated = True
        self._activations: dict[str, Activation] = {}
        """Each goal as it was last seen, since most news of a goal is only of its status."""
        self._subscribers: list[Callable[[HouseChange], None]] = []
        self._readings: list[HouseReading] = []
        self._parts_changed = False
        self._has_news = asyncio.Event()
        self._in_all = RateLimit(COMMANDS_A_MINUTE, 60)
        self._for_a_part = RateLimit(*COMMANDS_FOR_A_PART)
        self._commands: set[asyncio.Task[CommandOutcome]] = set()
        self._ended = False
        self.look_again()

    async def run(self) -> None:
        """Tell the subscribers of changes, after the goals have had their turn. It ends with the plugin."""
        hub = self._hub
        with contextlib.ExitStack() as undo:
            undo.callback(self._end)
            hub.feed.listeners.append(self._world_changed)
            undo.callback(hub.feed.listeners.remove, self._world_changed)
            hub.heart.listeners.append(self._goal_changed)
            undo.callback(hub.heart.listeners.remove, self._goal_changed)
            hub.declarations.listeners.append(self._declarations_changed)
            undo.callback(hub.declarations.listeners.remove, self._declarations_changed)
            self.look_again()
            while await self._has_news.wait():
                self._has_news.clear()
                self._tell()

    def look_again(self) -> None:
        """Work out all parts anew, as after a change to the grant."""
        self._outdated |= {*self._hub.layout.devices, *self._by_device}
        self._are_triggers_outdated = True
        self._has_news.set()

    # As a `House`.

    def parts(self) -> Sequence[HousePart]:
        self._update()
        return list(self._parts.values())

    def read(self, part_id: str, name: str) -> Value:
        self._update()
        part = self._parts.get(part_id)
        if part is None or (name != AVAILABLE and name not in part.properties):
            return None
        if part.device_id is None and name == AVAILABLE:
            return True
        return self._hub.world.read(as_read((part_id, name)), self._hub.clock.now()).evidence()

    def has(self, part_id: str) -> bool:
        self._update()
        if part_id in self._parts or part_id in self._hub.layout.entities:
            return True
        return any(candidate.part.id == part_id for candidate in candidates(self._hub, HOUSE, ()))

    def withheld(self) -> Mapping[str, str]:
        self._update()
        found = (
            candidate.part for device in self._hub.layout.devices for candidate in candidates(self._hub, device, ())
        )
        return {part.id: part.label for part in found if part.main and part.id not in self._parts}

    def subscribe(self, changed: Callable[[HouseChange], None]) -> Callable[[], None]:
        self._subscribers.append(changed)
        return lambda: self._subscribers.remove(changed) if changed in self._subscribers else None

    async def command(self, part_id: str, parameters: Mapping[str, Value]) -> CommandOutcome:
        # In a context of its own, so that the watchdog does not take the hub's work for the plugin's.
        task = asyncio.create_task(self._command(part_id, dict(parameters)), context=contextvars.Context())
        self._commands.add(task)
        task.add_done_callback(self._commands.discard)
        return await asyncio.shield(task)

    async def _command(self, part_id: str, parameters: Mapping[str, Value]) -> CommandOutcome:
        self._update()
        part = self._parts.get(part_id)
        grant = self._grant()
        now = self._hub.clock.now()
        if part and not (self._for_a_part.admit(now, part_id) and self._in_all.admit(now)):
            return CommandOutcome(CommandStatus.REFUSED, "there are too many commands; wait a moment")
        # What a part can open depends on the goals and devices of now.
        self._are_triggers_outdated = True
        if part and part.device_id is None:
            self._outdated.add(HOUSE)
        self._has_news.set()
        self._update()
        part = self._parts.get(part_id)
        if part is None or not part.main or grant.access is not HouseAccess.COMMAND:
            return CommandOutcome(CommandStatus.REFUSED, "that is not here, or the owner's grant does not cover it")
        account = Account(self._actor_name(), "member", high_risk=grant.ticked.get(part_id) is Caution.OPENS)
        return await command_part(self._hub, account, part, parameters)

    def _actor_name(self) -> str:
        """Return the plugin's name as an actor, which is never one that a user can have."""
        title = self._hosted.manifest.title or self._hosted.name
        return f"{title} plugin" if title == slug(title) else title

    def _update(self) -> None:
        if self._are_triggers_outdated:
            triggers = doors.triggers(self._hub)
            if triggers.keys() != self._triggers.keys():
                self.look_again()
            self._triggers = triggers
            self._are_triggers_outdated = False
        while self._outdated:
            device = self._outdated.pop()
            before = self._by_device.pop(device, [])
            parts = [] if self._ended else covered(candidates(self._hub, device, self._triggers), self._grant())
            if parts:
                self._by_device[device] = parts
            if parts != before:
                self._parts_changed = True
                for part in before:
                    if self._parts.get(part.id) is part:  # else it has moved to another device
                        del self._parts[part.id]
            self._parts |= {part.id: part for part in parts}

    def _world_changed(self, delta: Delta, now: float) -> None:
        layout = self._hub.layout
        for id in delta.rearranged:
            part = self._parts.get(id)
            self._outdated |= {id, HOUSE, *layout.residents.get(id, ()), (part and part.device_id) or HOUSE}
        if any(
            changed.entity_id == HOUSE and SETTER + changed.property not in self._parts for changed in delta.changed
        ):
            self._outdated.add(HOUSE)
        if self._outdated:
            self._has_news.set()
        if not self._subscribers:
            return
        self._update()
        for id in delta.rearranged:
            self._note_all(id)
        for changed in delta.changed:
            if changed.property == AVAILABLE:
                self._note_all(changed.entity_id)
            elif changed.entity_id == HOUSE:
                self._note(SETTER + changed.property, VALUE, changed.evidence())
            elif not changed.entity_id.startswith(SETTER):
                self._note(changed.entity_id, changed.property, self.read(changed.entity_id, changed.property))
        for event in delta.events:
            self._note(event.entity_id, event.property, event.value)

    def _note_all(self, part_id: str) -> None:
        if part := self._parts.get(part_id):
            for name in AVAILABLE, *(name for name, spec in part.properties.items() if not spec.event):
                self._note(part_id, name, self.read(part_id, name))

    def _note(self, part_id: str, name: str, value: Value) -> None:
        if part_id in self._parts:
            self._readings.append(HouseReading(part_id, name, value))
            self._has_news.set()

    def _goal_changed(self, goal_id: str | None) -> None:
        if goal_id is None:
            return
        goal = self._hub.heart.goals.get(goal_id)
        seen = self._activations.pop(goal_id, None)
        if goal:
            self._activations[goal_id] = goal.activation
        if goal is None or goal.activation is not seen or doors.opens_unasked(goal.activation):
            self._declarations_changed()

    def _declarations_changed(self) -> None:
        self._are_triggers_outdated = True
        self._outdated.add(HOUSE)
        self._has_news.set()

    def _tell(self) -> None:
        self._update()
        change = HouseChange(
            tuple(reading for reading in self._readings if reading.part_id in self._parts), self._parts_changed
        )
        self._readings = []
        self._parts_changed = False
        if change.readings or change.parts_changed:
            for subscriber in list(self._subscribers):
                with contextlib.suppress(PluginFault, ContractError):
                    self._hosted.call(subscriber, change)

    def _end(self) -> None:
        self._ended = True
        self._subscribers.clear()
        self.look_again()
        for task in self._commands:
            task.cancel()
