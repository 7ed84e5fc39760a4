"""What a plugin may know of the hub, and its way to pause everyday goals."""

from collections.abc import Callable, Iterable, Mapping

from engine_sdk import AutonomyModeV1
from hub.actors import Actor, ActorKind
from hub.authority.modes import Pause
from hub.control.hub import Hub
from hub.words import slug


class StatusForPlugins:
    """The `HubStatus` that plugins are lent."""

    def __init__(self, hub: Hub, plugin: str) -> None:
        self._hub = hub
        self._heart = hub.heart
        self._actor = Actor(ActorKind.PLUGIN, f"{plugin} plugin")

    def goals(self) -> Mapping[str, tuple[str, str]]:
        shown = ((id, self._hub.shown(kept.status)) for id, kept in self._heart.goals.items())
        return {id: (goal["status"], goal["reason"]) for id, goal in shown}

    def mode(self) -> AutonomyModeV1:
        return self._hub.modes.mode.name

    def paused(self) -> bool:
        return self._hub.modes.mode.paused

    def goes_by(self, device_id: str, names: Iterable[str]) -> bool:
        layout = self._hub.layout
        placed = layout.devices.get(device_id)
        meant = {layout.names.find(slug(name)) for name in names}
        return placed is not None and not meant.isdisjoint({device_id, placed.area or device_id})

    def subscribe(self, changed: Callable[[str | None], None]) -> Callable[[], None]:
        self._heart.listeners.append(changed)
        return lambda: self._heart.listeners.remove(changed)

    async def set_paused(self, paused: bool) -> None:
        pause = self._hub.modes.mode.pause
        if (pause is None or pause.by_plugin) and self._hub.modes.set_pause(Pause(by_plugin=True) if paused else None):
            self._hub.journal.did(self._actor, f"{'paused' if paused else 'resumed'} everyday goals")
            await self._hub.store.commit(sync=True)
