"""The energy plugin: its parts, started and stopped together."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine_sdk import Plugin, PluginContext, load_static_manifest
from integrations.energy.provider import TariffProvider, check_tariff
from integrations.energy.strategy import SurplusFinder
from integrations.energy.templates import EnergyTemplates


class Energy(Plugin):
    """The plugin: the tariff, the goal templates that plan by it, and a strategy for solar surplus."""

    def __init__(self) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        self._provider = TariffProvider(manifest.id)
        self._templates = EnergyTemplates(manifest.id, self._provider)
        self._running = ExitStack()
        super().__init__(
            manifest,
            providers=[self._provider],
            autonomy_strategies=[SurplusFinder(manifest.id, manifest.autonomy_strategies[0])],
            goal_template_compilers=[self._templates],
        )

    def check_settings(self, settings: Mapping[str, Any], hub_dir: Path) -> None:
        check_tariff(settings)

    async def start(self, context: PluginContext) -> None:
        self._running.callback(self._provider.close)
        self._provider.open(context)
        self._templates.started_at = context.clock.now()
        self._running.callback(context.clock.subscribe(self._provider.look))

    async def stop(self) -> None:
        self._running.close()


def load_plugin() -> Energy:
    return Energy()
