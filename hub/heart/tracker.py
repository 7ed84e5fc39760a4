"""Follows the entities that the hub may move: their answers, their runs, and who else moves them."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping

from engine_sdk import AVAILABLE, EntityV1, Value
from hub.clock.timeline import Timeline
from hub.heart import pacing
from hub.heart.attribution import BOOT_WINDOW, RETURN_WINDOW, Change, Mover, levels_moved, who_moved
from hub.heart.tracks import Sent, Track
from hub.plugins.registry import Capability, Registry
from hub.store.store import Store
from hub.world.layout import device_id
from hub.world.world import Delta, World

KIND = "track"
OnMove = Callable[[str, Mover, Mapping[str, Value], Mapping[str, Value]], None]
"""Takes an entity's id, who moved it, the new values, and those that they replaced."""


class Tracker:
    def __init__(
        self, tracks: dict[str, Track], world: World, registry: Registry, clock: Timeline, store: Store
    ) -> None:
        self.tracks = tracks
        self._world, self._registry, self._clock, self._store = world, registry, clock, store
        self.on_answer: Callable[[str, Sent], None] = lambda entity_id, sent: None
        self.on_move: OnMove = lambda entity_id, mover, values, was: None
        self.families_of_interest: frozenset[str] = frozenset()
        """Entities of these are followed even if no goal may move them."""
        self._away: set[str] = set()
        self._returns: deque[tuple[float, str, str | None]] = deque()
        self._powering_up: dict[str, float] = {}
        self._blamed: dict[str, tuple[float, Mapping[str, Value]]] = {}
        """The last change that was put down to a person, in case it turns out to have been a power-up."""
        self._last_own: dict[str, tuple[float, Mapping[str, float]]] = {}
        self._unsure = set(tracks) if clock.rebooted_blind else set()

    def follow(self, entity_id: str) -> Track:
        if entity_id not in self.tracks:
            self.tracks[entity_id] = Track()
            self._update(entity_id, self._clock.now())
        return self.tracks[entity_id]

    def forget(self, entity_ids: Iterable[str]) -> None:
        for id in entity_ids:
            self._away.discard(id)
            self._blamed.pop(id, None)
            self._powering_up.pop(id, None)
            if id in self.tracks and not self.tracks[id].efforts:  # a command may still be on its way
                del self.tracks[id]
                self._store.put(KIND, id, None)

    def save(self, entity_id: str, *, routine: bool = False) -> None:
        """What is `routine` a later hub can work out from the journal and the device."""
        (self._store.note if routine else self._store.put)(KIND, entity_id, self.tracks[entity_id])

    def notice(self, delta: Delta) -> None:
        now, layout = self._clock.now(), self._world.layout
        for observation in delta.changed:
            if observation.property == AVAILABLE:
                self._availability(observation.entity_id, observation.value is not False, now)
        for entity_id in delta.restarted:
            self._power_up(entity_id, now)
        for entity_id in delta.reported:
            if entity_id in self.tracks:
                self._update(entity_id, now)
            elif (entity := layout.entities.get(entity_id)) and entity.families and self._matters(entity):
                self.follow(entity_id)

    def _matters(self, entity: EntityV1) -> bool:
        limited = self._world.layout.settings(entity).limits_runs
        return limited or not self.families_of_interest.isdisjoint(entity.families)

    def _availability(self, entity_id: str, available: bool, now: float) -> None:
        if not available:
            self._away.add(entity_id)
            return
        if entity_id not in self._away:
            return
        self._away.remove(entity_id)
        if track := self.tracks.get(entity_id):
            for effort in track.efforts.values():
                effort.revive()
        layout, returns = self._world.layout, self._returns
        area = layout.devices[device_id(layout.entities[entity_id])].area
        while returns and returns[0][0] < now - RETURN_WINDOW:
            returns.popleft()
        known_cut = bool(returns) and self._powering_up.get(returns[-1][1], 0) > now
        returns.append((now, entity_id, area))
        if len(returns) > 1 and known_cut and any(other != area for _, _, other in returns):
            self._power_up(entity_id, now)
        elif returns[0][2] != area:
            for _, each, _ in returns:
                self._power_up(each, now)

    def _power_up(self, entity_id: str, now: float) -> None:
        self._powering_up[entity_id] = now + RETURN_WINDOW
        at, values = self._blamed.pop(entity_id, (0, {}))
        if values and now - at <= RETURN_WINDOW:
            self.on_move(entity_id, Mover.POWER_UP, values, {})

    def _update(self, entity_id: str, now: float) -> None:
        world, track = self._world, self.tracks[entity_id]
        entity = world.layout.entities.get(entity_id)
        if entity is None:
            return
        capabilities = self._registry.capabilities(entity)
        specs = entity.properties
        names = (name for each in capabilities for name in each.spec.effect_measurements if name in specs)
        readings = {name: world.read((entity_id, name), now) for name in names if not specs[name].event}
        state = {name: value for name, each in readings.items() if (value := each.evidence()) is not None}
        new = {name: value for name, value in state.items() if not specs[name].same(value, track.state.get(name))}
        moved = {name: value for name, value in new.items() if name in track.state and not specs[name].drifts}
        rests = any(each.rests(state) for each in capabilities)
        mover = self._attribute(entity, track, moved, rests, now) if moved else None
        live = {name: each.observed_at for name, each in readings.items() if not each.replayed}
        answered = self._answers(entity, track, state, live, now)
        was = {name: track.state[name] for name in moved}
        if new or answered:
            track.state |= new
            self._count_run(entity, track, capabilities, mover, now)
            self.save(entity_id, routine=mover in (None, Mover.HUB))
        elif entity_id in self._unsure:
            self._count_run(entity, track, capabilities, mover, now)
        if answered:
            self.on_answer(entity_id, answered)
        if mover and mover is not Mover.HUB:
            self.on_move(entity_id, mover, moved, was)

    def _attribute(self, entity: EntityV1, track: Track, moved: Mapping[str, Value], rests: bool, now: float) -> Mover:
        id = entity.id
        powering_up = self._clock.machine.uptime() < BOOT_WINDOW or self._powering_up.get(id, 0) >= now
        mover = who_moved(track, Change(moved, entity.properties, now, rests, powering_up, self._last_own.get(id)))
        if mover is Mover.HUB:
            self._last_own[id] = now, levels_moved(track, moved)
            for effort in track.efforts.values():
                if not track.sent[-1].answered:  # it is on its way, so give it time
                    effort.next_at = max(effort.next_at, now + pacing.retry_after(2, track.answer_time, id))
            return mover
        if mover is Mover.PERSON:
            self._blamed[id] = now, moved
        # What was never answered no longer explains anything, and what failed is worth another try.
        track.sent = track.recent(now)
        for effort in track.efforts.values():
            if effort.duds or effort.tries >= pacing.PATIENCE:
                effort.next_at = min(effort.next_at, now + pacing.LONGEST_WAIT / 6)
        return mover

    def _answers(
        self, entity: EntityV1, track: Track, state: Mapping[str, Value], live: Mapping[str, float], now: float
    ) -> Sent | None:
        """The latest command, if this is the first report since to show all that it asked."""
        if not track.sent or (sent := track.sent[-1]).answered:
            return None
        asked = [name for name in sent.parameters if name in entity.properties]
        if not all(entity.properties[name].same(state.get(name), sent.parameters[name]) for name in asked):
            return None
        if not any(live.get(name, -1) >= sent.at for name in asked):
            return None
        if len(track.unanswered()) == 1:  # after a retry, nothing says which try this answers
            track.answer_time = pacing.usual_answer_time(track.answer_time, min(now - sent.at, pacing.LONGEST_WAIT))
        sent.answered = True
        return sent

    def _count_run(
        self, entity: EntityV1, track: Track, capabilities: list[Capability], mover: Mover | None, now: float
    ) -> None:
        capability = next((each for each in capabilities if each.spec.rest), None)
        if capability is None or not track.state.keys() >= capability.spec.rest.keys():
            return
        limits, running = self._world.layout.settings(entity), not capability.rests(track.state)
        if entity.id in self._unsure:
            self._unsure.remove(entity.id)
            track.duty.after_blind_reboot(now, limits)
        if running != track.duty.running:
            starts = [each.at for each in track.sent if mover is Mover.HUB and capability.runs(each.parameters)]
            since = track.duty.seen_resting_at or 0
            track.duty.saw(running, now, min((at for at in starts if at >= since), default=None), limits)
            if not running:
                track.timer_ends_at = None
            if limits.limits_runs:
                self.save(entity.id)
                self._store.commit()
