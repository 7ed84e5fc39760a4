"""Gathers behaviour signals, from deeds and from the plugins' own sources, and hands each to its subject."""

import asyncio
import contextlib
import math
from collections.abc import Iterable

from engine_sdk import (
    BehaviorBatchV1,
    BehaviorSignalV1,
    ContractError,
    Deed,
    EvidenceGrade,
    ExperienceProvider,
    Witness,
)
from hub.commands.service import CommandService
from hub.learning.deed_detector import DeedDetector
from hub.learning.preferences import Preferences
from hub.learning.routines import Routines
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.runtime import Runtime

CURSOR = "experience"
READ_EVERY = 900.0
READ_SECONDS = 10.0
MAX_PAGES = 100
PAGE = 100
MAX_ID = 200
MAX_CURSOR = 1000


class Learner:
    """Collects behaviour signals, and passes each to the preference or routine that it is about."""

    def __init__(
        self,
        runtime: Runtime,
        commands: CommandService,
        preferences: Preferences,
        routines: Routines,
        cursors: dict[str, str],
    ) -> None:
        self._runtime = runtime
        self._commands = commands
        self._cursors = cursors
        self.preferences = preferences
        self.routines = routines

    async def run(self) -> None:
        """Gather signals until cancelled.

        If this never runs, nothing new is noticed, but what was learned stays in force.
        """
        detector = DeedDetector(self._runtime, self._witness)
        registry = self._runtime.registry
        self._commands.witnesses.append(detector.moved)
        try:
            while True:
                routines = registry.declared("routines").values()
                self._commands.follow_families(frozenset(routine.capability_family for _, routine in routines))
                for hosted, provider in self._providers():
                    with contextlib.suppress(PluginFault, ContractError):
                        await self._read(hosted, provider)
                await asyncio.sleep(READ_EVERY)
        finally:
            detector.stop()

    def _providers(self) -> list[tuple[HostedPlugin, ExperienceProvider]]:
        plugins = self._runtime.registry.plugins.values()
        return [(hosted, provider) for hosted in plugins for provider in hosted.plugin.experience_providers]

    def _witness(self, deed: Deed) -> None:
        for hosted, provider in self._providers():
            if isinstance(provider, Witness):
                with contextlib.suppress(PluginFault, ContractError):
                    self._take(hosted, hosted.call(_sound, hosted.call(provider.witness, deed)))

    async def _read(self, hosted: HostedPlugin, provider: ExperienceProvider) -> None:
        store = self._runtime.store
        cursor = self._cursors.get(provider.id)
        for _ in range(MAX_PAGES):
            batch = await hosted.run(READ_SECONDS, provider.read, cursor, PAGE)
            if not isinstance(batch, BehaviorBatchV1) or len(str(batch.cursor)) > MAX_CURSOR:
                return
            # No wait comes between these, so the signals and the cursor are written together.
            self._take(hosted, hosted.call(_sound, batch.signals))
            if batch.cursor != (cursor or ""):
                store.put(CURSOR, provider.id, cursor := str(batch.cursor))
                self._cursors[provider.id] = cursor
            if not batch.more:
                return

    def _take(self, hosted: HostedPlugin, signals: Iterable[BehaviorSignalV1]) -> None:
        """A plugin speaks only of the preferences and routines that it declares."""
        for signal in (signal for signal in signals if signal.at <= self._runtime.clock.wall() + 60):
            for spec in (spec for spec in hosted.manifest.preferences if spec.id == signal.preference_id):
                self.preferences.take(signal, spec)
            for template in (spec for spec in hosted.manifest.routines if spec.id == signal.routine_template_id):
                self.routines.take(signal, hosted, template)


def _sound(signals: Iterable[BehaviorSignalV1]) -> list[BehaviorSignalV1]:
    """Runs as the plugin's own code: what cannot even be looked at is its fault."""

    def is_sound(signal: BehaviorSignalV1) -> bool:
        numbers = (
            x for x in (signal.at, signal.pattern, signal.old_value, signal.new_value) if isinstance(x, int | float)
        )
        texts = (signal.id, signal.zone, signal.context, signal.entity_id)
        plain = all(isinstance(x, str) and len(x) <= MAX_ID for x in texts) and all(map(math.isfinite, numbers))
        evident = signal.grade in (EvidenceGrade.OBSERVED, EvidenceGrade.INFERRED)
        return plain and evident and signal.at > 0 and isinstance(signal.pattern, int | float | None)

    return [signal for signal in list(signals)[:PAGE] if is_sound(signal)]
