"""One running plugin. Every call into it goes through here, so that it fails alone."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import ParamSpec, TypeVar

from engine_sdk import (
    AutonomyStrategy,
    Clock,
    ContractError,
    GoalTemplateCompiler,
    PluginManifestV3,
    Vocabulary,
    WorldPluginV2,
)
from hub.plugins.timeouts import within
from hub.plugins.watchdog import Stalled, plugin_call

STALL_PENALTY = 300.0  # how long a plugin that blocked the loop is not called

log = logging.getLogger(__name__)
_P = ParamSpec("_P")
_T = TypeVar("_T")


class PluginFault(Exception):
    """A plugin raised or hung. The text names it."""


class HostedPlugin:
    """A running plugin. Every call into it goes through this class, which contains its failures."""

    def __init__(self, name: str, plugin: WorldPluginV2, clock: Clock) -> None:
        self.name = name
        self.plugin = plugin
        self._clock = clock
        self.manifest: PluginManifestV3 = plugin.manifest
        # A v2 plugin lacks these three attributes. It then has none of the roles.
        self.vocabularies: Sequence[Vocabulary] = getattr(plugin, "vocabularies", ())
        self.strategies: Sequence[AutonomyStrategy] = getattr(plugin, "autonomy_strategies", ())
        self.template_compilers: Sequence[GoalTemplateCompiler] = getattr(plugin, "goal_template_compilers", ())
        self.health: str | None = None
        """What the plugin itself says is wrong."""
        self.has_reported = False
        self.faults: dict[str, str] = {}
        """By method, why its last call failed."""
        self._shunned_until = 0.0

    def call(self, method: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Call into the plugin.

        A `ContractError` is its deliberate refusal and passes through; other errors are faults.
        """
        if self._shunned_until:
            self._admit()
        inside = plugin_call.set(object())
        try:
            result = method(*args, **kwargs)
        except ContractError:
            raise
        except Exception as error:
            raise self._failed(method, error) from error
        finally:
            plugin_call.reset(inside)
        if self.faults:
            self.faults.pop(_name(method), None)
        return result

    async def run(self, seconds: float, method: Callable[_P, Awaitable[_T]], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        if self._shunned_until:
            self._admit()
        inside = plugin_call.set(object())
        try:
            result = await within(seconds, method(*args, **kwargs))
        except Exception as error:
            raise self._failed(method, error) from error
        finally:
            plugin_call.reset(inside)
        if self.faults:
            self.faults.pop(_name(method), None)
        return result

    def _admit(self) -> None:
        if self._clock.now() < self._shunned_until:
            raise PluginFault(f"the plugin {self.name} blocked the hub, and is left alone for a while")

    def _failed(self, method: object, error: Exception) -> PluginFault:
        if isinstance(error, Stalled):
            self._shunned_until = self._clock.now() + STALL_PENALTY
        expected = isinstance(error, TimeoutError | ContractError | OSError)
        why = "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        text = f"the plugin {self.name} failed in {_name(method)}: {why[:300]}"
        if _name(method) not in self.faults:
            log.error("%s", text, exc_info=None if expected else error)
        self.faults[_name(method)] = text
        return PluginFault(text)


def _name(method: object) -> str:
    return getattr(method, "__name__", "a call")
