"""The declared folder as the hub sees it: one entity, whose reading `survey` names all that a look found."""

import asyncio
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from engine_sdk import (
    AVAILABLE,
    EntityV1,
    Mirror,
    ObservationV1,
    PluginContext,
    PropertySpec,
    Value,
    ValueKind,
    WorldSnapshotV2,
)
from integrations.filesystem.desired_state import DesiredState, FolderDiff, gap
from integrations.filesystem.disk import Disk, FolderUnavailable, WorkCancelled
from integrations.filesystem.survey import PathChange, Survey

PLUGIN = "engine.filesystem"
FAMILY = "filesystem.change"
TARGET = "engine.filesystem.folder"
ENTITY = EntityV1(
    "filesystem:folder",
    TARGET,
    "folder",
    "files",
    {
        "survey": PropertySpec(ValueKind.TEXT, drifts=True),
        "count": PropertySpec(ValueKind.NUMBER, "files", minimum=0),
        "free": PropertySpec(ValueKind.NUMBER, "GB", minimum=0),
    },
    families=(FAMILY,),
)
RETRY_SECONDS = 600.0
_LONGEST_WORK = 3600.0  # a drive that has kept a look waiting this long is hung
_SURVEYS_KEPT = 3


@dataclass
class SurveyResult:
    """A survey, and what has been worked out from it."""

    survey: Survey
    gaps: dict[DesiredState, FolderDiff] = field(default_factory=dict)

    def gap(self, desired: DesiredState) -> FolderDiff:
        if desired not in self.gaps:
            self.gaps[desired] = gap(desired, self.survey)
        return self.gaps[desired]


class Folder:
    """Runs surveys and steps on a thread, one at a time, and reports each survey to the hub."""

    _disk: Disk
    _context: PluginContext

    def __init__(self) -> None:
        self.mirror = Mirror("filesystem.provider", PLUGIN, TARGET)
        self.problem = "the folder has not been looked at yet"
        """Why there is no survey, for when there is none."""
        self._findings: dict[str, SurveyResult] = {}
        self._latest = Survey.of({}, 0)
        self._retry_at = 0.0
        self._turn = asyncio.Lock()
        self._stopping = threading.Event()

    def finding(self, snapshot: WorldSnapshotV2) -> SurveyResult | None:
        """What the snapshot's reading stands for."""
        return self._findings.get(str(snapshot.value(ENTITY.id, "survey")))

    def open(self, disk: Disk, context: PluginContext, look_every: float) -> None:
        self._disk = disk
        self._context = context
        self.mirror.put(replace(ENTITY, silent_after=look_every + _LONGEST_WORK))

    def close(self) -> None:
        self._stopping.set()

    async def look(self) -> None:
        async with self._turn:
            began = self._context.clock.now()
            if survey := await self._survey():
                # What failed is tried again after a while, or as soon as someone has changed anything.
                resting = began < self._retry_at and survey.digest == self._latest.digest
                self._publish(replace(survey, failures=self._latest.failures if resting else {}), began)

    async def work(self, steps: Sequence[PathChange], cancelled: threading.Event) -> dict[str, str]:
        """Take every step that can be taken, and look again. Gives, by path, why the others failed."""
        async with self._turn:
            failures = await asyncio.to_thread(self._take, steps, cancelled)
            began = self._context.clock.now()
            survey = await self._survey()
            if survey is None:
                return dict.fromkeys((step.path for step in steps), self.problem)
            for step in (step for step in steps if not survey.shows(step)):
                failures.setdefault(step.path, f"{step.path} is not as it was left a moment ago")
            if failures:
                self._retry_at = self._context.clock.now() + RETRY_SECONDS
            self._publish(replace(survey, failures={**self._latest.failures, **failures}), began)
            return failures

    def _take(self, steps: Sequence[PathChange], cancelled: threading.Event) -> dict[str, str]:
        failures = {}
        for step in steps:
            try:
                if cancelled.is_set():
                    raise WorkCancelled
                self._disk.take(step, cancelled)
            except WorkCancelled:
                failures[step.path] = f"there was no time to {step.action} {step.path}"
            except (OSError, FolderUnavailable) as error:
                failures[step.path] = f"cannot {step.action} {step.path}: {getattr(error, 'strerror', error)}"
        return failures

    async def _survey(self) -> Survey | None:
        try:
            return await asyncio.to_thread(self._disk.survey, self._stopping)
        except FolderUnavailable as why:
            self.problem, self._latest = str(why), Survey.of({}, 0)
            self._context.report_health(self.problem)
            self._report({"survey": None, AVAILABLE: False}, self._context.clock.now())
            return None

    def _publish(self, survey: Survey, began: float) -> None:
        name = survey.fingerprint
        self._findings[name] = finding = self._findings.pop(name, None) or SurveyResult(survey)
        for old in list(self._findings)[:-_SURVEYS_KEPT]:
            del self._findings[old]
        self._latest = finding.survey
        self.problem = "the folder's drive does not answer"
        self._context.report_health(None)
        free = round(survey.free_bytes / 1e9, 1)
        self._report({AVAILABLE: True, "survey": name, "count": survey.files, "free": free}, began)

    def _report(self, values: dict[str, Value], at: float) -> None:
        for name, value in values.items():
            self.mirror.report(ObservationV1(ENTITY.id, name, value, at))
