"""`engine-plugin test`: which checks there are, and which of them apply."""

import asyncio
import functools
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from engine_sdk import (
    Aim,
    ContractError,
    GoalModeV2,
    GoalSpecV2,
    SpecialistRequest,
    WorldSnapshotV2,
    check_plugin,
    compare_manifests,
)
from engine_sdk.tool import behaviour
from engine_sdk.tool.bench import PATIENCE, TrialHub
from engine_sdk.tool.child import Failed, NotTried, in_child
from engine_sdk.tool.inert import load_inertly
from engine_sdk.tool.project import Project
from engine_sdk.tool.trial import TRIAL_NAME, Trial

# Each phase of a check has a process of its own, and is given what the one before returned.
Phase = Callable[..., Awaitable[Any]]
_BEHAVIOUR: dict[str, Sequence[Phase]] = {
    "observation": [behaviour.observation],
    "oracle": [behaviour.oracle],
    "authorization": [behaviour.authorization],
    "idempotency": [behaviour.idempotency],
    "stale revisions": [behaviour.stale_revisions],
    "lost acknowledgement": [behaviour.lose_the_receipt, behaviour.ask_again],
    "task recovery": [behaviour.begin_a_task, behaviour.recover_the_task],
    "cancellation": [behaviour.cancellation],
}


class CheckResult(StrEnum):
    PASSED = "passed"
    FAILED = "FAILED"
    NOT_TRIED = "not tried"


class CheckReport(NamedTuple):
    check: str
    result: CheckResult
    detail: str = ""


def run_checks(project: Project, trial: Trial | None) -> Iterator[CheckReport]:
    """A plugin that is not sound enough to be loaded, or started, is taken no further."""
    checks: dict[str, Callable[[], object]] = {
        "inert import": functools.partial(_unstarted, load_inertly, project),
        "manifest": functools.partial(_unstarted, _keeps_to_its_manifest, project),
        "specialists": functools.partial(_unstarted, _advises_within_bounds, project),
        **{name: functools.partial(_behaves, phases, project, trial) for name, phases in _BEHAVIOUR.items()},
    }
    unsound = None
    for name, check in checks.items():
        try:
            if unsound:
                raise NotTried(f"it failed {unsound}")
            check()
        except NotTried as why:
            yield CheckReport(name, CheckResult.NOT_TRIED, str(why))
        except Failed as why:
            unsound = name if name in ("inert import", "manifest", "observation") else None
            yield CheckReport(name, CheckResult.FAILED, str(why))
        else:
            yield CheckReport(name, CheckResult.PASSED)


def _unstarted(check: Callable[[Project], None], project: Project) -> None:
    in_child(PATIENCE, lambda: check(project))


def _keeps_to_its_manifest(project: Project) -> None:
    plugin = project.load()
    drift = compare_manifests(project.manifest, plugin.manifest)
    if faults := [*(f"its {name} differs from the manifest's" for name in drift), *check_plugin(plugin)]:
        raise Failed("; ".join(faults))


def _advises_within_bounds(project: Project) -> None:
    """Check that a specialist proposes nothing when it knows nothing and may move nothing."""
    if not project.manifest.specialists:
        raise NotTried("it has none")
    goal = GoalSpecV2("trial", 1, GoalModeV2.MAINTAIN, None)
    blank = WorldSnapshotV2("trial", 0, {}, 0, 0, {}, {})
    names = ("unheard_of", *project.manifest.observation_types)
    for specialist in project.load().specialists:
        for aim in (Aim(("trial", name), low=1, high=2) for name in names):
            try:
                advice = specialist.advise(goal, blank, SpecialistRequest(aim, ()))
            except ContractError:
                continue
            if advice and advice.moves:
                raise Failed(f"{specialist.id} would move {advice.moves[0].entity_id}, which the goal may not use")


def _behaves(phases: Sequence[Phase], project: Project, trial: Trial | None) -> None:
    manifest = project.manifest
    commands = phases != _BEHAVIOUR["observation"]
    if not manifest.world_providers:
        raise NotTried("it has no world")
    if commands and not manifest.executors:
        raise NotTried("it takes no commands")
    if trial is None or (commands and not trial.entity):
        raise NotTried(f"it needs {'a command' if commands else 'settings'} in {TRIAL_NAME}")
    earlier: list[object] = []
    with tempfile.TemporaryDirectory(prefix="engine-trial-") as folder:
        for phase in phases:
            earlier = [in_child(5 * PATIENCE, functools.partial(_run, phase, project, trial, Path(folder), earlier))]


def _run(phase: Phase, project: Project, trial: Trial, folder: Path, earlier: Sequence[object]) -> object:
    async def run() -> object:
        bench = TrialHub(project.load(), trial, folder)
        await bench.start()
        if phase is not behaviour.observation and not earlier:
            await bench.undo()
        return await phase(bench, *earlier)

    return asyncio.new_event_loop().run_until_complete(run())  # `asyncio.run` would let the plugin tidy up
