"""The roles that do no I/O: templates, planner, specialist, controller and oracle. Each goes by a survey."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from engine_sdk import (
    PLAN,
    ActionRequestV1,
    AutonomyContextV1,
    CapabilitySpecV2,
    CompiledGoal,
    ContractError,
    DirectController,
    EffectDeltaV1,
    ExecutionReceiptV2,
    GoalCandidate,
    GoalSpecV2,
    GoalTemplateSpecV1,
    Move,
    Outlook,
    PropertySpec,
    ProposedActionV1,
    SpecialistAdviceV1,
    SpecialistRequest,
    ValueKind,
    WorldSnapshotV2,
)
from integrations.filesystem.desired_state import DesiredState
from integrations.filesystem.folder import ENTITY, FAMILY, PLUGIN, Folder
from integrations.filesystem.survey import SOURCE

TEMPLATES = ("filesystem.file/v1", "filesystem.mirror/v1")
# Enough to mirror a full folder. It is what stops two goals that undo each other from wearing out a stick.
ACTIONS_PER_HOUR = 120


@dataclass
class FolderTemplates:
    """Compiles the file and mirror templates, and tells in each step whether the goal is met."""

    folder: Folder
    sources: Collection[str] = ()
    id: str = "filesystem.templates"
    plugin_id: str = PLUGIN
    supported_templates: tuple[str, ...] = TEMPLATES

    def compile(
        self, template: GoalTemplateSpecV1, candidate: GoalCandidate, context: AutonomyContextV1 | None
    ) -> CompiledGoal:
        desired = DesiredState.of(candidate.parameters)
        if any("\\" in path or path != path.strip() for path in (desired.path, desired.source)):
            raise ContractError("write a path with / between its parts, and no space around it")
        if (head := desired.source.partition("/")[0]).startswith(SOURCE) and head not in self.sources:
            raise ContractError(f"[filesystem] declares no source {head}; it has {', '.join(self.sources) or 'none'}")
        keys = {"maintain": f"{PLAN}.done", "using": [ENTITY.name], "budget": {"actions_per_hour": ACTIONS_PER_HOUR}}
        return CompiledGoal(keys, plan={"done": PropertySpec(ValueKind.BOOLEAN)})

    def plan(self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, memory: Mapping[str, Any]) -> Outlook:
        desired = DesiredState.of(goal.parameters)
        finding = self.folder.finding(snapshot)
        if finding is None:
            return Outlook({}, remark=self.folder.problem)
        gap = finding.gap(desired)
        if gap.unknown:
            return Outlook({}, remark=gap.unknown)
        if gap.batch:
            return Outlook({"done": False})
        if gap.troubles:
            more = f" (and {len(gap.troubles) - 1} more)" if len(gap.troubles) > 1 else ""
            return Outlook({"done": False}, remark=gap.troubles[0] + more, stuck=True)
        done = f"mirrors {desired.source}" if desired.source else "has its content"
        return Outlook({"done": True}, remark=f"{desired.path} {done}")


@dataclass
class FolderSpecialist:
    """Asks for a change whenever the survey shows steps that are still to be taken."""

    folder: Folder
    id: str = "filesystem.specialist"
    supported_families: tuple[str, ...] = (FAMILY,)

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        """A goal with no step to take proposes nothing, so that a stuck goal does not block the folder for others."""
        if goal.template_id not in TEMPLATES:
            return None
        finding = self.folder.finding(snapshot)
        if request.ending or finding is None or not finding.gap(DesiredState.of(goal.parameters)).batch:
            return SpecialistAdviceV1()
        return SpecialistAdviceV1((Move(ENTITY.id, FAMILY, goal.parameters),))


class FolderController(DirectController):
    """A proposal says how things should end up; the request lists every path that will be touched."""

    def __init__(self, folder: Folder) -> None:
        super().__init__("filesystem.controller", PLUGIN, (FAMILY,))
        self._folder = folder

    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        desired = DesiredState.of(proposal.semantic_parameters)
        finding = self._folder.finding(snapshot)
        if finding is None:
            raise ContractError(self._folder.problem)
        gap = finding.gap(desired)
        if not gap.batch:
            raise ContractError(gap.unknown or next(iter(gap.troubles), "it is so already"))
        steps = [{"action": str(step.action), "path": step.path, "what": step.what} for step in gap.batch]
        return replace(super().concretize(proposal, snapshot, capability), parameters={"steps": steps})


@dataclass
class FolderOracle:
    """Confirms a change by finding each of its steps in a later survey."""

    folder: Folder
    id: str = "filesystem.oracle"
    plugin_id: str = PLUGIN
    supported_families: tuple[str, ...] = (FAMILY,)

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        before = self.folder.finding(pre_state)
        after = self.folder.finding(post_state)
        if after is None or post_state.observations[ENTITY.id, "survey"].observed_at < pre_state.now:
            return EffectDeltaV1(None, detail="the folder has not been read since")
        desired = DesiredState.of(proposal.semantic_parameters)
        if before is None:  # the hub has restarted, so only the end can be judged
            gap = after.gap(desired)
            whole = not (gap.batch or gap.troubles or gap.unknown)
            return EffectDeltaV1(whole or None, whole, "all of it reads back" if whole else "there is more to do")
        steps = before.gap(desired).batch
        shown = sum(map(after.survey.shows, steps))
        return EffectDeltaV1(shown == len(steps), True, f"reading back shows {shown} of {len(steps)} steps taken")
