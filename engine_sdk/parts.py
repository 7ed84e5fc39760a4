"""Ready-made parts for the roles that most plugins fill in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from engine_sdk.action import ActionRequestV1, ProposedActionV1
from engine_sdk.canonical import ContractError
from engine_sdk.capability import CapabilitySpecV2
from engine_sdk.context import PluginContext
from engine_sdk.manifest import PluginManifestV3
from engine_sdk.protocols import (
    AutonomyStrategy,
    DomainController,
    EffectOracle,
    Executor,
    ExperienceProvider,
    GoalTemplateCompiler,
    LifecycleObserver,
    RoutineCompiler,
    SpecialistBrainV2,
    Vocabulary,
    WorldProvider,
)
from engine_sdk.result import ExecutionReceiptV2
from engine_sdk.world import WorldSnapshotV2


@dataclass
class Plugin:
    """A `WorldPluginV3` with nothing to start or stop. Subclass it if there is."""

    manifest: PluginManifestV3
    providers: Sequence[WorldProvider] = ()
    controllers: Sequence[DomainController] = ()
    executors: Sequence[Executor] = ()
    oracles: Sequence[EffectOracle] = ()
    specialists: Sequence[SpecialistBrainV2] = ()
    vocabularies: Sequence[Vocabulary] = ()
    lifecycle_observers: Sequence[LifecycleObserver] = ()
    experience_providers: Sequence[ExperienceProvider] = ()
    routine_compilers: Sequence[RoutineCompiler] = ()
    autonomy_strategies: Sequence[AutonomyStrategy] = ()
    goal_template_compilers: Sequence[GoalTemplateCompiler] = ()

    async def start(self, context: PluginContext) -> None:
        pass

    async def stop(self) -> None:
        pass


@dataclass
class DirectController:
    """A `DomainController` for families whose exact parameters are the proposed ones."""

    id: str
    plugin_id: str
    supported_families: tuple[str, ...]

    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        deadline = datetime.fromtimestamp(snapshot.wall + capability.deadline_ms / 1000, UTC)
        return ActionRequestV1(
            id=f"request:{proposal.id}",
            proposal_id=proposal.id,
            goal_id=proposal.goal_id,
            plugin_id=self.plugin_id,
            target_id=proposal.target_id,
            entity_id=proposal.entity_id,
            capability_id=capability.id,
            capability_family=capability.family,
            parameters=dict(proposal.semantic_parameters),
            snapshot_id=snapshot.id,
            world_revision=snapshot.revision,
            target_revision=snapshot.target_revisions[proposal.target_id],
            preconditions=(),
            idempotency_key=proposal.id,
            deadline_at=deadline.isoformat(timespec="milliseconds"),
            invocation_mode=capability.invocation_mode,
        )


class ImmediateExecutor:
    """The base of an `Executor` whose every receipt is terminal, and so has no handle to poll."""

    async def poll(self, external_handle: str) -> ExecutionReceiptV2:
        raise ContractError(f"there is no task {external_handle!r}")

    async def cancel(self, external_handle: str) -> ExecutionReceiptV2:
        raise ContractError(f"there is no task {external_handle!r}")
