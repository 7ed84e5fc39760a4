"""The plugin: its settings, and the executor that works through a request's steps on another thread."""

import asyncio
import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    ContractError,
    ExecutionReceiptV2,
    ExecutionStateV2,
    Plugin,
    PluginContext,
    load_static_manifest,
)
from integrations.filesystem.disk import Disk, FolderPaths
from integrations.filesystem.folder import PLUGIN, Folder
from integrations.filesystem.roles import FolderController, FolderOracle, FolderSpecialist, FolderTemplates
from integrations.filesystem.survey import SOURCE, Action, PathChange, checked_path

LOOK_EVERY = 60.0
_JOBS_KEPT = 20
# Where drives are mounted, and the file system that a path there is on while none is.
_REMOVABLE = {"/media": "/media", "/run/media": "/run/media", "/mnt": "/"}
_HUBS_OWN = ("goals", "secrets", "state")


@dataclass(frozen=True)
class _Job:
    steps: int
    failures: asyncio.Task[dict[str, str]]
    cancelled: threading.Event


class FolderExecutor:
    """The executor. A handle holds all that a receipt needs, so a poll after a restart still gets an answer."""

    id = "filesystem.executor"
    plugin_id = PLUGIN

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._jobs: dict[str, _Job] = {}

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        handle = json.dumps([request.id, authorization.id])
        try:
            if not authorization.covers(request):
                raise ContractError("the authorization is for another request")
            steps = [_step(step) for step in request.parameters["steps"]]
        except ContractError as why:
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, str(why))
        if handle not in self._jobs:
            cancelled = threading.Event()
            self._jobs[handle] = _Job(len(steps), asyncio.create_task(self._folder.work(steps, cancelled)), cancelled)
            for old in list(self._jobs)[:-_JOBS_KEPT]:
                del self._jobs[old]
        return await self.poll(handle)

    async def poll(self, external_handle: str) -> ExecutionReceiptV2:
        request_id, authorization_id = json.loads(external_handle)
        return ExecutionReceiptV2(request_id, authorization_id, *self._state(external_handle), external_handle)

    async def cancel(self, external_handle: str) -> ExecutionReceiptV2:
        if job := self._jobs.get(external_handle):
            job.cancelled.set()
        return await self.poll(external_handle)

    def stop(self) -> None:
        for job in self._jobs.values():
            job.cancelled.set()
            job.failures.cancel()

    def _state(self, handle: str) -> tuple[ExecutionStateV2, str | None]:
        job = self._jobs.get(handle)
        if job is None or job.failures.cancelled():
            return ExecutionStateV2.CANCELLED, "the hub stopped meanwhile"
        if not job.failures.done():
            return ExecutionStateV2.RUNNING, None
        if not (failures := list(job.failures.result().values())):
            return ExecutionStateV2.SUCCEEDED, None
        if job.cancelled.is_set():
            return ExecutionStateV2.CANCELLED, failures[0]
        return ExecutionStateV2.PARTIAL if len(failures) < job.steps else ExecutionStateV2.FAILED, failures[0]


def _step(given: Mapping[str, str]) -> PathChange:
    action = Action(given["action"])
    what = checked_path(given["what"], or_source=True) if action is Action.COPY else given["what"]
    return PathChange(action, checked_path(given["path"]), what)


class Filesystem(Plugin):
    """The plugin: it surveys the declared folder at intervals, and changes it when a goal asks."""

    def __init__(self) -> None:
        self._folder = folder = Folder()
        self._executor = FolderExecutor(folder)
        self._templates = FolderTemplates(folder)
        self._looking: asyncio.Task[None] | None = None
        super().__init__(
            load_static_manifest(Path(__file__).parent),
            providers=[folder.mirror],
            controllers=[FolderController(folder)],
            executors=[self._executor],
            oracles=[FolderOracle(folder)],
            specialists=[FolderSpecialist(folder)],
            goal_template_compilers=[self._templates],
        )

    def check_settings(self, settings: Mapping[str, Any], hub_dir: Path) -> None:
        _places(settings, hub_dir)

    async def start(self, context: PluginContext) -> None:
        look_every = context.settings.get("look_every", LOOK_EVERY)
        self._templates.sources = [SOURCE + name for name in context.settings.get("sources", ())]
        places = await asyncio.to_thread(_places, context.settings, context.hub_dir)
        self._folder.open(Disk(places), context, look_every)
        self._looking = asyncio.create_task(self._keep_looking(look_every))

    async def stop(self) -> None:
        self._folder.close()
        self._executor.stop()
        if self._looking:
            self._looking.cancel()

    async def _keep_looking(self, seconds: float) -> None:
        while True:
            await self._folder.look()
            await asyncio.sleep(seconds)


def _places(settings: Mapping[str, Any], hub_dir: Path) -> FolderPaths:
    def place(typed: str) -> Path:
        return (hub_dir / Path(typed).expanduser()).resolve()

    folder = place(settings["folder"])
    sources = {SOURCE + name: place(typed) for name, typed in settings.get("sources", {}).items()}
    if any(_overlap(folder, place(name)) for name in _HUBS_OWN):
        raise ContractError(f"{folder} would let a goal rewrite the hub's own files; give it a folder of its own")
    if inside := [name for name, path in sources.items() if _overlap(folder, path)]:
        raise ContractError(f"the source {inside[0]} and the folder lie one within the other")
    if "mount" in settings:
        if not folder.is_relative_to(mount := place(settings["mount"])):
            raise ContractError(f"{folder} is not within its mount, {mount}")
        return FolderPaths(folder, sources, not_on=None if mount == mount.parent else mount.parent)
    if folder.is_relative_to(hub_dir.resolve()):
        return FolderPaths(folder, sources, make=True)  # anywhere else, a missing folder may be a missing drive
    return FolderPaths(
        folder, sources, next((Path(on) for at, on in _REMOVABLE.items() if folder.is_relative_to(at)), None)
    )


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def load_plugin() -> Filesystem:
    return Filesystem()
