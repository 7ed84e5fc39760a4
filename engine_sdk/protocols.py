"""The roles a plugin can fill. Those that do I/O are `async`; the others are plain functions of their input.

Each role object has an `id`, which its manifest lists under `[declarations]`.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from engine_sdk.action import ActionRequestV1, AuthorizationV1, ProposedActionV1
from engine_sdk.autonomy import AutonomyContextV1, AutonomyDecisionV1, AutonomyStrategySpecV1
from engine_sdk.capability import CapabilitySpecV2
from engine_sdk.cognition import Aim, BrainDecisionV2, ContextProjection, SpecialistAdviceV1, SpecialistRequest
from engine_sdk.context import PluginContext
from engine_sdk.goal import GoalSpecV2
from engine_sdk.handling import Handling, Safeguard
from engine_sdk.learning import BehaviorBatchV1, BehaviorSignalV1, Deed
from engine_sdk.lifecycle import LifecycleEventV1
from engine_sdk.manifest import PluginManifestV3
from engine_sdk.meaning import Alias, DerivedReading, Group
from engine_sdk.result import EffectDeltaV1, ExecutionReceiptV2
from engine_sdk.routine import RoutineCandidateV1, RoutineSpecV1, RoutineTemplateSpecV1
from engine_sdk.template import CompiledGoal, GoalCandidate, GoalTemplateSpecV1, Outlook
from engine_sdk.world import (
    EntityV1,
    ObservationV1,
    PropertySpec,
    ReadingKey,
    TargetObservationV2,
    Value,
    WorldSnapshotV2,
)


class WorldProvider(Protocol):
    """Tells the hub which entities one target has, and what their readings are."""

    id: str
    plugin_id: str
    target_id: str
    poll_interval_seconds: float
    """How often the hub reads everything again."""
    freshness_seconds: float
    """How long the readings stay good once `observe` has begun to fail."""

    async def observe(self, since: int | None) -> TargetObservationV2:
        """What changed after that revision, or everything."""

    def subscribe(self, wake: Callable[[], None]) -> Callable[[], None] | None:
        """Call `wake` whenever there may be something to observe. Returns how to unsubscribe."""


@runtime_checkable
class Describer(Protocol):
    """A provider that can show the owner what lies behind an entity."""

    def describe(self, entity_id: str) -> Mapping[str, Any]:
        """JSON for `engine devices show`."""


@runtime_checkable
class Tap(Protocol):
    """A provider that can show the owner what passes between it and a device."""

    def traffic(self, entity_id: str, after: int) -> Sequence[Mapping[str, Any]]:
        """Recent messages numbered above `after`, oldest first: `number`, `at` (an instant), `sent` and `text`."""


@runtime_checkable
class Gatherer(Protocol):
    """A provider that need not wake the hub for every reading. A `Mirror` is one."""

    def gather(self, can_wait: Callable[[ObservationV1, ObservationV1], bool]) -> None:
        """Ask `can_wait` with a reading's last report and its new one. If it says yes, the hub will come for it."""


@runtime_checkable
class Forecaster(Protocol):
    """A provider that computes its readings, and so can report one just as it passes a value."""

    def watch(self, thresholds: Mapping[ReadingKey, frozenset[float]]) -> None:
        """Told, whenever goals change, every number that they compare a reading with."""


@runtime_checkable
class Recomputer(Protocol):
    """A provider that can work out what an entity's readings were, so that a replay needs no history of them."""

    def readings_at(
        self, entity_id: str, wall: float, thresholds: Mapping[ReadingKey, frozenset[float]]
    ) -> tuple[Mapping[str, Value], float] | None:
        """The values at those POSIX seconds, and when one next changes or passes a threshold. None if it cannot say."""


class DomainController(Protocol):
    """Turns a proposal into the exact request that its executor can send."""

    id: str
    plugin_id: str
    supported_families: tuple[str, ...]

    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        """The exact request. Raise `ContractError`, in words for the owner, if there can be none."""


class Executor(Protocol):
    """Sends authorized requests to devices. `poll` and `cancel` are for tasks, which take time."""

    id: str
    plugin_id: str

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        """Send it now or fail now. Never queue it for later."""

    async def poll(self, external_handle: str) -> ExecutionReceiptV2: ...

    async def cancel(self, external_handle: str) -> ExecutionReceiptV2: ...


class EffectOracle(Protocol):
    """Rules whether a command had its effect, from the readings before and after it."""

    id: str
    plugin_id: str
    supported_families: tuple[str, ...]

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1: ...


class ExecutiveBrainV2(Protocol):
    """Decides what to do next for a goal that is not met."""

    id: str

    def decide(self, goal: GoalSpecV2, context_projection: ContextProjection) -> BrainDecisionV2: ...


class SpecialistBrainV2(Protocol):
    """Works out the moves for an aim that no single command sets, such as a room's lux."""

    id: str
    supported_families: tuple[str, ...]

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        """Advise on an aim, or return None if this specialist does not handle that kind of aim.

        Raise `ContractError` if it does, but the goal cannot work as written.
        """


@runtime_checkable
class AutonomyAdviser(Protocol):
    """A specialist that answers a strategy's request itself, rather than through `advise`."""

    def advise_autonomy(self, context: AutonomyContextV1, request: AutonomyDecisionV1) -> AutonomyDecisionV1: ...


class Vocabulary(Protocol):
    """Gives meaning to entities, whichever plugin owns them."""

    id: str
    plugin_id: str

    def aliases(self, entity: EntityV1) -> Sequence[Alias]: ...

    def derive(self, members: Sequence[EntityV1]) -> Sequence[DerivedReading]:
        """The readings of an area that holds these entities."""

    def groups(self, members: Sequence[EntityV1]) -> Sequence[Group]:
        """The groups of such an area, the empty ones included."""


@runtime_checkable
class SafetyRules(Protocol):
    """A vocabulary that also knows how its entities must be handled."""

    def refine(self, entity: EntityV1) -> EntityV1 | None:
        """A commandable entity with the type, `rest` and `high_risk` that it really has. None leaves it as it is."""

    def caveats(
        self, goal: GoalSpecV2, aim: Aim, spec: PropertySpec, entities: Sequence[EntityV1]
    ) -> Mapping[str, str]:
        """Return what to tell the owner before these entities are used for the aim, by entity id.

        Each text is shown after its entity's name.
        """

    def handling(self, entity: EntityV1) -> Handling | None:
        """Return how the hub must handle the entity, or None if these rules do not know its kind."""

    def interlocks(self, entity: EntityV1, neighbours: Sequence[EntityV1]) -> Sequence[ReadingKey]:
        """Readings of the entity's device and area. While one is true, goals wait to secure the entity."""

    def safeguard(self, aim: Aim, spec: PropertySpec) -> Safeguard | None:
        """Return the safeguard that the aim amounts to, or None for an everyday aim."""


class LifecycleObserver(Protocol):
    """Passes the hub's alerts and milestones on, as to a phone."""

    id: str
    plugin_id: str

    async def observe(self, events: Sequence[LifecycleEventV1]) -> None:
        """Pass these on, oldest first. If it raises, they come again later, with any newer ones."""


class ExperienceProvider(Protocol):
    """Supplies examples of what people do, from which the hub learns."""

    id: str
    plugin_id: str

    async def read(self, after_cursor: str | None, limit: int) -> BehaviorBatchV1:
        """Examples from a source of the plugin's own. The hub commits them and the cursor together."""


@runtime_checkable
class Witness(Protocol):
    """An experience provider that makes examples of what people do to any plugin's devices."""

    def witness(self, deed: Deed) -> Sequence[BehaviorSignalV1]: ...


class RoutineCompiler(Protocol):
    """Turns a habit that the hub has noticed into a routine that it can run."""

    id: str
    plugin_id: str
    supported_templates: tuple[str, ...]

    def compile(self, template: RoutineTemplateSpecV1, candidate: RoutineCandidateV1) -> RoutineSpecV1: ...


class AutonomyStrategy(Protocol):
    """Watches the devices that the owner has enrolled, and proposes commands or goals for them."""

    id: str
    plugin_id: str
    spec: AutonomyStrategySpecV1

    def evaluate(self, context: AutonomyContextV1) -> AutonomyDecisionV1: ...


class GoalTemplateCompiler(Protocol):
    """Turns a template and the owner's parameters into a goal."""

    id: str
    plugin_id: str
    supported_templates: tuple[str, ...]

    def compile(
        self, template: GoalTemplateSpecV1, candidate: GoalCandidate, context: AutonomyContextV1 | None
    ) -> CompiledGoal:
        """The parameters fit the schema. `context` is None for an owner's goal. `ContractError` refuses them."""


@runtime_checkable
class Planner(Protocol):
    """A template compiler whose goals rest on readings that have to be worked out, such as "now is cheapest"."""

    def plan(self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, memory: Mapping[str, Any]) -> Outlook:
        """Called in every step of the goal, and for previews: it must be quick, and change nothing."""


@runtime_checkable
class SettingsChecker(Protocol):
    """A plugin that can find what its settings schema cannot."""

    def check_settings(self, settings: Mapping[str, Any], hub_dir: Path) -> None:
        """Raise the `ContractError` that `start` would. It reads files, and starts nothing."""


class WorldPluginV2(Protocol):
    """What an `engine.plugins` entry point returns when called. Importing and calling it must be inert."""

    @property
    def manifest(self) -> PluginManifestV3: ...
    @property
    def providers(self) -> Sequence[WorldProvider]: ...
    @property
    def controllers(self) -> Sequence[DomainController]: ...
    @property
    def executors(self) -> Sequence[Executor]: ...
    @property
    def oracles(self) -> Sequence[EffectOracle]: ...
    @property
    def specialists(self) -> Sequence[SpecialistBrainV2]: ...
    @property
    def experience_providers(self) -> Sequence[ExperienceProvider]: ...
    @property
    def routine_compilers(self) -> Sequence[RoutineCompiler]: ...
    @property
    def lifecycle_observers(self) -> Sequence[LifecycleObserver]: ...


class WorldPluginV3(WorldPluginV2, Protocol):
    """A plugin with every role, and with work to start and stop. `Plugin` is a ready-made one."""

    @property
    def vocabularies(self) -> Sequence[Vocabulary]: ...
    @property
    def autonomy_strategies(self) -> Sequence[AutonomyStrategy]: ...
    @property
    def goal_template_compilers(self) -> Sequence[GoalTemplateCompiler]: ...

    async def start(self, context: PluginContext) -> None:
        """Begin work, and return without waiting for any device. `ContractError` refuses the settings."""

    async def stop(self) -> None: ...
