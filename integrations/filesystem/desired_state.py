"""From what is wanted and what a survey found to the steps between them. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

from engine_sdk import ContractError
from integrations.filesystem.survey import SOURCE, Action, PathChange, PathKind, Survey, checked_path, lineage, loosely

BATCH_STEPS = 100
BATCH_BYTES = 256 * 2**20
MAX_FILE_BYTES = 4 * 2**30 - 1  # the most that FAT32 holds
_PLAIN = (PathKind.FILE, PathKind.FOLDER)


@dataclass(frozen=True)
class DesiredState:
    """A file with this `content`, or a mirror of this `source`."""

    path: str
    content: str = ""
    source: str = ""
    only: str = "*"
    prune: bool = False

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        path = checked_path(parameters["path"])
        if "source" not in parameters:
            return cls(path, parameters["content"])
        source = checked_path(parameters["source"], or_source=True)
        only = parameters.get("only", "*")
        if loosely(source) in lineage(loosely(path)) or loosely(path) in lineage(loosely(source)):
            raise ContractError("a mirror and its source may not lie one within the other")
        if "/" in only:
            raise ContractError("only is compared with a file's name, so it holds no /")
        return cls(path, source=source, only=only, prune=parameters.get("prune", False))

    def covers(self, name: str, kind: PathKind) -> bool:
        return kind is not PathKind.FILE or fnmatchcase(loosely(name.rpartition("/")[2]), loosely(self.only))


@dataclass(frozen=True)
class FolderDiff:
    """How a surveyed folder differs from the desired state: the next changes, and what no change can put right."""

    batch: tuple[PathChange, ...] = ()
    """What to do next."""
    troubles: tuple[str, ...] = ()
    """What no step can put right now."""
    unknown: str = ""
    """Why there is no telling."""


def gap(desired: DesiredState, survey: Survey) -> FolderDiff:
    if desired.source and (kind := survey.kind(desired.source)) is not PathKind.FOLDER:
        return FolderDiff(unknown=f"the source {desired.source} {f'is {kind}' if kind else 'is not there'}")
    if twin := _spelled_otherwise(desired.path, survey):
        return FolderDiff(troubles=(f"there is already a {twin}; spell the path that way",))
    folders = lineage(desired.path) if desired.source else lineage(desired.path)[:-1]
    wanted = [PathChange(Action.MAKE, folder) for folder in folders]
    troubles: list[str] = []
    wanted += (
        _mirrored(desired, survey, troubles)
        if desired.source
        else [PathChange(Action.WRITE, desired.path, desired.content)]
    )
    steps: list[PathChange] = []
    blocked: set[str] = set()
    for step in (step for step in wanted if not survey.shows(step)):
        if blocked and not blocked.isdisjoint(lineage(step.path)):
            continue
        if why := _obstacle(step, survey):
            troubles.append(why)
            blocked.add(step.path)
        else:
            steps.append(step)
    if desired.prune and not steps and not troubles:  # nothing is deleted until all that replaces it is safe
        removals = _left_over(desired, survey, troubles)
        troubles += (survey.failures[removal.path] for removal in removals if removal.path in survey.failures)
        steps = [removal for removal in removals if removal.path not in survey.failures]
    return FolderDiff(tuple(_batch(steps, survey)), tuple(troubles))


def _within(folder: str, desired: DesiredState, survey: Survey) -> dict[str, PathKind]:
    """Return the kind of each thing in the folder that the goal covers, by its path within the folder."""
    inside = (
        (path[len(folder) + 1 :], entry) for path, entry in survey.entries.items() if path.startswith(f"{folder}/")
    )
    return {name: entry.kind for name, entry in inside if desired.covers(name, entry.kind)}


def _mirrored(desired: DesiredState, survey: Survey, troubles: list[str]) -> Iterator[PathChange]:
    for name, kind in _within(desired.source, desired, survey).items():
        if kind is PathKind.FOLDER:
            yield PathChange(Action.MAKE, f"{desired.path}/{name}")
        elif kind is PathKind.FILE:
            yield PathChange(Action.COPY, f"{desired.path}/{name}", f"{desired.source}/{name}")
        elif kind is PathKind.UNREADABLE:
            troubles.append(f"{desired.source}/{name} is {kind}")


def _left_over(desired: DesiredState, survey: Survey, troubles: list[str]) -> list[PathChange]:
    """Deepest first. A folder stays for as long as it holds anything that the goal may not delete."""
    originals = _within(desired.source, desired, survey)
    copies = _within(desired.path, desired, survey)
    extra = {f"{desired.path}/{name}" for name, kind in copies.items() if name not in originals and kind in _PLAIN}
    kept = {above for path in survey.entries if path not in extra for above in lineage(path)} if extra else set()
    if extra - kept and PathKind.FILE not in originals.values():
        troubles.append(f"the source {desired.source} has no files, so its copies are not deleted")
        return []
    return [PathChange(Action.REMOVE, path) for path in sorted(extra - kept, reverse=True)]


def _obstacle(step: PathChange, survey: Survey) -> str | None:
    needed = PathKind.FOLDER if step.action is Action.MAKE else PathKind.FILE
    found = survey.kind(step.path)
    if found not in (None, needed):
        return f"{step.path} should be {needed}, but is {found}"
    if step.action is Action.COPY and survey.entries[step.what].size > MAX_FILE_BYTES:
        return f"{step.what} is 4 GiB or larger"
    return survey.failures.get(step.path)


def _spelled_otherwise(path: str, survey: Survey) -> str | None:
    missing = next((loosely(ancestor) for ancestor in lineage(path) if ancestor not in survey.entries), None)
    candidates = (entry for entry in survey.entries if not entry.startswith(SOURCE)) if missing else ()
    return next((candidate for candidate in candidates if loosely(candidate) == missing), None)


def _batch(steps: list[PathChange], survey: Survey) -> Iterator[PathChange]:
    size = 0
    for step in steps[:BATCH_STEPS]:
        if size >= BATCH_BYTES:
            return
        size += survey.entries[step.what].size if step.action is Action.COPY else 0
        yield step
