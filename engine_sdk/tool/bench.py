"""Just enough of a hub to start one plugin, look at its world and command it, with no policy in between."""

import asyncio
import contextlib
import importlib.metadata
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    AutonomyModeV1,
    CapabilitySpecV2,
    ContractError,
    EffectDeltaV1,
    EntityV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ObservationV1,
    Place,
    PluginContext,
    ProposedActionV1,
    ReadingKey,
    Value,
    WorldSnapshotV2,
)
from engine_sdk.house import CommandOutcome, CommandStatus, HouseAccess, HouseChange, HousePart
from engine_sdk.manifest import names_family
from engine_sdk.tool.child import Failed
from engine_sdk.tool.project import ENTRY_POINTS
from engine_sdk.tool.trial import Trial

PATIENCE = 30.0
"""The longest wait for anything, however long its family allows."""
_PAUSE = 0.05
_T = TypeVar("_T")


class TrialCommand(NamedTuple):
    """One command of a trial, with the world as it was before."""

    proposal: ProposedActionV1
    request: ActionRequestV1
    authorization: AuthorizationV1
    before: WorldSnapshotV2

    def receipt(self, state: ExecutionStateV2) -> ExecutionReceiptV2:
        return ExecutionReceiptV2(self.request.id, self.authorization.id, state)


class _Clock:
    now = staticmethod(time.monotonic)
    wall = staticmethod(time.time)

    def trusted(self) -> bool:
        return True

    def subscribe(self, changed: Callable[[], None]) -> Callable[[], None]:
        return lambda: None


class _EmptyHub:
    def goals(self) -> Mapping[str, tuple[str, str]]:
        return {}

    def mode(self) -> AutonomyModeV1:
        return AutonomyModeV1.SUPERVISED

    def paused(self) -> bool:
        return False

    def goes_by(self, device_id: str, names: Iterable[str]) -> bool:
        return device_id in names

    def subscribe(self, changed: Callable[[str | None], None]) -> Callable[[], None]:
        return lambda: None

    async def set_paused(self, paused: bool) -> None:
        pass


class _EmptyHouse:
    def parts(self) -> Sequence[HousePart]:
        return ()

    def read(self, part_id: str, name: str) -> Value:
        return None

    def has(self, part_id: str) -> bool:
        return False

    def withheld(self) -> Mapping[str, str]:
        return {}

    def subscribe(self, changed: Callable[[HouseChange], None]) -> Callable[[], None]:
        return lambda: None

    async def command(self, part_id: str, parameters: Mapping[str, Value]) -> CommandOutcome:
        return CommandOutcome(CommandStatus.REFUSED, "this house is empty")


class TrialHub:
    """Starts one plugin for `engine-plugin test`, and takes the trial's command through all its roles."""

    spec: CapabilitySpecV2

    def __init__(self, plugin: Any, trial: Trial, folder: Path) -> None:
        self.plugin = plugin
        self.trial = trial
        self._folder = folder
        self._health: str | None = None

    async def start(self) -> None:
        """Start the plugin, and wait until the trial's entity has been observed."""
        lent = self.trial.settings, _Clock(), self._folder / "hub", self._folder / "hub/state/plugin", Place()
        house = None if self.plugin.manifest.house_access is HouseAccess.NONE else _EmptyHouse()
        context = PluginContext(*lent, _EmptyHub(), note=lambda text: None, report_health=self._report, house=house)
        context.hub_dir.mkdir(exist_ok=True)
        if start := getattr(self.plugin, "start", None):
            await start(context)
        if self.trial.entity:
            self._find_roles()
            await self.until(self._observed, f"it never observed the effect measurements of {self.trial.entity}")

    async def look(self) -> WorldSnapshotV2:
        entities: dict[str, EntityV1] = {}
        observations: dict[ReadingKey, ObservationV1] = {}
        revisions = {}
        for provider in self.plugin.providers:
            seen = await provider.observe(None)
            if seen.target_id != provider.target_id or not seen.complete:
                raise Failed(f"asked for everything, {provider.id} must give a complete observation of its own target")
            entities |= {entity.id: entity for entity in seen.entities}
            observations |= {
                (observation.entity_id, observation.property): observation for observation in seen.observations
            }
            revisions[seen.target_id] = seen.revision
        id = uuid.uuid4().hex
        revision = sum(revisions.values())
        return WorldSnapshotV2(id, revision, revisions, time.monotonic(), time.time(), entities, observations)

    def effect(self, snapshot: WorldSnapshotV2) -> dict[str, Value]:
        """The readings that the trial's command is about."""
        entity = snapshot.entities[self.trial.entity]
        names = (name for name in self.spec.effect_measurements if name in entity.properties)
        return {name: snapshot.value(entity.id, name) for name in names}

    def same(self, one: WorldSnapshotV2, other: WorldSnapshotV2) -> bool:
        specs = one.entities[self.trial.entity].properties
        theirs = self.effect(other)
        return all(specs[name].same(value, theirs.get(name)) for name, value in self.effect(one).items())

    def command(self, snapshot: WorldSnapshotV2, parameters: Mapping[str, Any] | None = None) -> TrialCommand:
        trial = self.trial
        id = uuid.uuid4().hex
        about = trial.family, snapshot.entities[trial.entity].target_id, trial.entity
        proposal = ProposedActionV1(id, "trial", "main", *about, parameters or trial.parameters, snapshot.id)
        request = self._controller.concretize(proposal, snapshot, self.spec)
        ids = f"authorization:{id}", request.id, request.sha256, f"policy:{id}", "trial"
        expires_at = snapshot.now + self.spec.deadline_ms / 1000
        subject = request.target_id, request.entity_id, request.capability_id, request.snapshot_id
        return TrialCommand(proposal, request, AuthorizationV1(*ids, *subject, 0, expires_at), snapshot)

    async def send(self, command: TrialCommand) -> ExecutionReceiptV2:
        return self.checked(await self.executor.dispatch(command.request, command.authorization), command)

    async def see_through(self, command: TrialCommand, receipt: ExecutionReceiptV2) -> ExecutionReceiptV2:
        """Poll it to its end, and let the world settle."""
        handle = receipt.external_handle

        async def ended() -> ExecutionReceiptV2 | None:
            polled = self.checked(await self.executor.poll(handle), command)
            return polled if polled.state.terminal else None

        if not receipt.state.terminal:
            receipt = await self.until(ended, "its task never ended")
        await asyncio.sleep(self.spec.settle_ms / 1000 + _PAUSE)
        return receipt

    async def carry_out(self, command: TrialCommand) -> WorldSnapshotV2:
        """Send the command, and return the snapshot in which the oracle first sees its effect."""
        receipt = await self.see_through(command, await self.send(command))
        if receipt.state is not ExecutionStateV2.SUCCEEDED:
            raise Failed(f"the trial's command ended as {receipt.state}: {receipt.error}")
        return await self.confirmed(command, receipt, "the command succeeded, but the oracle never saw its effect")

    async def confirmed(self, command: TrialCommand, receipt: ExecutionReceiptV2, otherwise: str) -> WorldSnapshotV2:
        async def seen() -> WorldSnapshotV2 | None:
            after = await self.look()
            return after if self.ruling(command, receipt, after).achieved else None

        return await self.until(seen, otherwise)

    def ruling(self, command: TrialCommand, receipt: ExecutionReceiptV2, after: WorldSnapshotV2) -> EffectDeltaV1:
        delta: EffectDeltaV1 = self._oracle.reconcile(command.proposal, command.before, receipt, after)
        return delta

    async def undo(self) -> None:
        if not self.trial.undo:
            return
        try:
            command = self.command(await self.look(), self.trial.undo)
        except ContractError:  # the entity is already in that state
            return
        await self.see_through(command, await self.send(command))

    async def until(self, attempt: Callable[[], Awaitable[_T | None]], otherwise: str) -> _T:
        ends = time.monotonic() + min(self.spec.deadline_ms / 1000, PATIENCE)
        while not (result := await attempt()):
            if time.monotonic() > ends:
                raise Failed(f"{otherwise} ({self._health})" if self._health else otherwise)
            await asyncio.sleep(_PAUSE)
        return result

    def checked(self, receipt: ExecutionReceiptV2, command: TrialCommand) -> ExecutionReceiptV2:
        if (receipt.request_id, receipt.authorization_id) != (command.request.id, command.authorization.id):
            raise Failed("a receipt must name its request and its authorization")
        if not (receipt.state.terminal or receipt.external_handle):
            raise Failed(f"a receipt that says {receipt.state} must have a handle")
        return receipt

    async def _observed(self) -> bool:
        snapshot = await self.look()
        return self.trial.entity in snapshot.entities and any(v is not None for v in self.effect(snapshot).values())

    def _find_roles(self) -> None:
        plugin = self.plugin
        family = self.trial.family
        definer = _sharer(family) if names_family(plugin.manifest.implements, family) else plugin
        specs = (
            capability
            for capability in definer.manifest.capability_families
            if capability.family == family and capability.mutates
        )
        if (spec := next(specs, None)) is None:
            raise Failed(f"the trial names {family}, which is no family that the plugin executes")
        self.spec, self._controller = spec, _serving(family, plugin.controllers)
        self._oracle = _serving(family, [*plugin.oracles, *definer.oracles])
        self.executor = _serving(family, plugin.executors) or plugin.executors[0]

    def _report(self, problem: str | None) -> None:
        self._health = problem


def _serving(family: str, roles: Iterable[Any]) -> Any:
    return next((role for role in roles if names_family(getattr(role, "supported_families", ()), family)), None)


def _sharer(family: str) -> Any:
    """The installed plugin that defines a shared family. One that is named like the family is tried first."""
    points = importlib.metadata.entry_points(group=ENTRY_POINTS)
    for point in sorted(points, key=lambda point: not family.startswith(f"{point.name}.")):
        with contextlib.suppress(Exception):  # another plugin's faults are not this one's
            plugin = point.load()()
            if any(
                capability.family == family and capability.shared for capability in plugin.manifest.capability_families
            ):
                return plugin
    raise Failed(f"no installed plugin shares {family}")
