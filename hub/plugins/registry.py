"""Which plugin fills which role."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from engine_sdk import (
    Aim,
    Alias,
    CapabilitySpecV2,
    ContractError,
    DerivedReading,
    DeviceKind,
    DomainController,
    EffectOracle,
    EntityV1,
    Executor,
    GoalSpecV2,
    GoalTemplateCompiler,
    GoalTemplateSpecV1,
    Group,
    Handling,
    PrivacyClass,
    PropertySpec,
    ReadingKey,
    RiskClass,
    Safeguard,
    SafetyRules,
    SpecialistBrainV2,
    Value,
    Vocabulary,
    WorldProvider,
)
from engine_sdk.manifest import names_family
from engine_sdk.remote import RemoteRules
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.plugins.schemas import Schema
from hub.world.people import tells_whereabouts

_T = TypeVar("_T")
_PLAIN_HANDLING = Handling()


@dataclass(frozen=True, slots=True)
class Capability:
    """A declared family as one plugin executes it, with the roles that serve it."""

    spec: CapabilitySpecV2
    effect_schema: Schema
    input_schema: Schema
    high_risk_schema: Schema
    owner: HostedPlugin
    controller: DomainController
    executor: Executor
    judge: HostedPlugin
    oracle: EffectOracle
    rest: Mapping[str, Value]
    """The parameters that bring an entity to rest: the family's, unless the entity has its own."""
    entity_risk: Schema | None = None

    def for_entity(self, entity: EntityV1) -> "Capability":
        if entity.rest is None and entity.high_risk is None:
            return self
        rest = self.rest if entity.rest is None else entity.rest
        return replace(self, rest=rest, entity_risk=Schema(entity.high_risk) if entity.high_risk else None)

    def risk(self, parameters: Mapping[str, Any]) -> RiskClass:
        raised = self.spec.high_risk_schema and self.high_risk_schema.fault(parameters) is None
        raised = raised or (self.entity_risk is not None and self.entity_risk.fault(parameters) is None)
        return RiskClass.HIGH if raised else self.spec.risk_class

    def rests(self, parameters: Mapping[str, Value]) -> bool:
        """Whether these parameters, or these readings, are the entity at rest."""
        rest = self.rest
        for name, value in rest.items():
            if parameters.get(name) != value:
                return False
        return bool(rest)

    def runs(self, parameters: Mapping[str, Value]) -> bool:
        """Whether these parameters may set it running. One that leaves the matter open is taken to."""
        return bool(self.rest) and not self.rests(parameters)


class Registry:
    """Looks up which running plugin provides, commands or judges each entity and family."""

    def __init__(self) -> None:
        self.plugins: dict[str, HostedPlugin] = {}
        self.providers: dict[str, tuple[HostedPlugin, WorldProvider]] = {}
        """By target."""
        self.specialists: list[tuple[HostedPlugin, SpecialistBrainV2]] = []
        self.vocabulary = Vocabularies()
        self.shown_kinds: dict[str, DeviceKind] = {}
        """By entity type, the kinds of device that have an icon and a place on a room's page."""
        self._defined: dict[str, tuple[HostedPlugin, CapabilitySpecV2]] = {}
        self._definers: dict[str, list[HostedPlugin]] = {}
        """By plugin, the others whose shared families it implements."""
        self._capabilities: dict[tuple[str, str], Capability] = {}

    def add(self, hosted: HostedPlugin) -> None:
        """Add those that define shared families before those that implement them. All or nothing."""
        plugin = hosted.plugin
        manifest = hosted.manifest
        for fault in self._clashes(hosted):
            raise ContractError(fault)
        self.add_devices(hosted)
        self._defined = self._defined | {spec.family: (hosted, spec) for spec in manifest.capability_families}
        self.plugins[hosted.name] = hosted
        definers = (self._defined[family][0] for family in self._shared_among(manifest.implements))
        self._definers[hosted.name] = list(dict.fromkeys(definers))
        self._index_kinds()
        # A specialist that the owner chose to add is asked before the general ones that are always there.
        self.specialists += ((hosted, specialist) for specialist in plugin.specialists)
        self.specialists.sort(key=lambda pair: pair[0].manifest.autostart)
        vocabularies = hosted.vocabularies
        self.vocabulary.sources += ((hosted, vocabulary) for vocabulary in vocabularies)
        self.vocabulary.rules += (
            (hosted, vocabulary) for vocabulary in vocabularies if isinstance(vocabulary, SafetyRules)
        )
        self.vocabulary.remotes += (
            (hosted, vocabulary) for vocabulary in vocabularies if isinstance(vocabulary, RemoteRules)
        )

    def add_devices(self, hosted: HostedPlugin) -> None:
        """Register a plugin's providers and the roles that command their devices.

        A plugin in another process has those only once it runs.
        """
        plugin = hosted.plugin
        manifest = hosted.manifest
        for provider in plugin.providers:
            if provider.target_id in self.providers:
                raise ContractError(f"the target {provider.target_id} belongs to another plugin")
        defined = self._defined | {spec.family: (hosted, spec) for spec in manifest.capability_families}
        own = [spec.family for spec in manifest.capability_families if spec.mutates]
        for family in (*own, *self._shared_among(manifest.implements)):
            if controllers := [
                controller for controller in plugin.controllers if names_family(controller.supported_families, family)
            ]:
                capability = _serve(hosted, controllers[-1], *defined[family])
                self._capabilities |= {(provider.target_id, family): capability for provider in plugin.providers}
        self.providers |= {provider.target_id: (hosted, provider) for provider in plugin.providers}

    def serve_own(self, target_id: str, hosted: HostedPlugin) -> None:
        """Add families that the hub executes itself. That makes it no plugin, and no provider."""
        for spec in hosted.manifest.capability_families:
            self._defined[spec.family] = hosted, spec
            self._capabilities[target_id, spec.family] = _serve(hosted, hosted.plugin.controllers[0], hosted, spec)

    def remove(self, name: str) -> None:
        gone = self.plugins.pop(name, None)
        self._definers.pop(name, None)
        self._index_kinds()
        self.providers = {target: pair for target, pair in self.providers.items() if pair[0] is not gone}
        self.specialists = [pair for pair in self.specialists if pair[0] is not gone]
        self.vocabulary.sources = [pair for pair in self.vocabulary.sources if pair[0] is not gone]
        self.vocabulary.rules = [pair for pair in self.vocabulary.rules if pair[0] is not gone]
        self.vocabulary.remotes = [pair for pair in self.vocabulary.remotes if pair[0] is not gone]
        self._defined = {family: pair for family, pair in self._defined.items() if pair[0] is not gone}
        self._capabilities = {
            key: capability for key, capability in self._capabilities.items() if capability.owner is not gone
        }

    def capability(self, entity: EntityV1, family: str) -> Capability | None:
        """Return the entity's capability of that family, or None if the entity lacks it or its plugin did not declare
        it.
        """
        found = self._capabilities.get((entity.target_id, family)) if family in entity.families else None
        return found.for_entity(entity) if found else None

    def capabilities(self, entity: EntityV1) -> list[Capability]:
        return [found for family in entity.families if (found := self.capability(entity, family))]

    def setter(self, entity: EntityV1, name: str) -> Capability | None:
        """The capability that sets this property through a parameter of the same name."""
        for capability in self.capabilities(entity):
            if name in capability.spec.effect_measurements and name in capability.effect_schema.definition.get(
                "properties", ()
            ):
                return capability
        return None

    def family(self, name: str) -> CapabilitySpecV2 | None:
        """Return the family's definition, if a running plugin has one."""
        return self._defined[name][1] if name in self._defined else None

    def is_shared(self, family: str) -> bool:
        return family in self._defined and self._defined[family][1].shared

    def privacy(self, entity: EntityV1, name: str) -> PrivacyClass:
        """By its plugin's rules, then by those of the plugins whose families that implements.

        A reading with no rule takes the class of its plugin's sole query capability, and is else sensitive.
        """
        if tells_whereabouts(entity, name):
            return PrivacyClass.SENSITIVE
        owner, _ = self.providers.get(entity.target_id, (None, None))
        if owner is None:  # the hub's own flags, and what an area derives
            rulers = [hosted for hosted, _ in self.vocabulary.sources]
            usual = PrivacyClass.LOCAL
        else:
            rulers = [owner, *self._definers[owner.name]]
            queries = [spec for spec in owner.manifest.capability_families if not spec.mutates]
            usual = queries[0].privacy_class if len(queries) == 1 else PrivacyClass.SENSITIVE
        rules = (rule for hosted in rulers for rule in hosted.manifest.observation_privacy)
        return next((rule.privacy_class for rule in rules if fnmatchcase(name, rule.property)), usual)

    def declared(self, kind: str) -> dict[str, tuple[HostedPlugin, Any]]:
        """Return what the running plugins' manifests list under a key such as `preferences`, by id."""
        return {spec.id: (host, spec) for host in self.plugins.values() for spec in getattr(host.manifest, kind)}

    def template(self, id: str) -> tuple[HostedPlugin, GoalTemplateSpecV1, GoalTemplateCompiler] | None:
        for hosted in self.plugins.values():
            for compiler in hosted.template_compilers:
                specs = (template for template in hosted.manifest.goal_templates if template.id == id)
                if id in compiler.supported_templates and (spec := next(specs, None)):
                    return hosted, spec, compiler
        return None

    def _shared_among(self, names: Sequence[str]) -> list[str]:
        """The shared families that a manifest's `implements` names."""
        return [family for family in self._defined if self.is_shared(family) and names_family(names, family)]

    def _index_kinds(self) -> None:
        self.shown_kinds = {id: kind for id, (_, kind) in self.declared("device_kinds").items() if kind.icon}

    def _clashes(self, hosted: HostedPlugin) -> Iterator[str]:
        manifest = hosted.manifest
        if any(other.manifest.id == manifest.id for other in self.plugins.values()):
            yield f"another plugin has the id {manifest.id}"
        for capability in manifest.capability_families:
            if capability.family in self._defined:
                yield f"another plugin defines {capability.family}"
        for family in manifest.implements:
            if not self._shared_among([family]):
                yield f"it implements {family}, which no running plugin shares"


def _serve(
    owner: HostedPlugin, controller: DomainController, definer: HostedPlugin, spec: CapabilitySpecV2
) -> Capability:
    judge, oracle = next(
        (hosted, oracle)
        for hosted in (owner, definer)
        for oracle in hosted.plugin.oracles
        if spec.family in oracle.supported_families
    )
    executors = owner.plugin.executors
    executor = next(
        (executor for executor in executors if names_family(getattr(executor, "supported_families", ()), spec.family)),
        executors[0],
    )
    exact = Schema(spec.input_schema)
    proposed = Schema(spec.effect_schema) if spec.effect_schema else exact
    high_risk = Schema(spec.high_risk_schema)
    return Capability(spec, proposed, exact, high_risk, owner, controller, executor, judge, oracle, spec.rest)


class Vocabularies:
    """Every plugin's vocabulary as one. What a failing one would have added is missing."""

    id = plugin_id = "engine.hub"

    def __init__(self) -> None:
        self.sources: list[tuple[HostedPlugin, Vocabulary]] = []
        self.rules: list[tuple[HostedPlugin, SafetyRules]] = []
        self.remotes: list[tuple[HostedPlugin, RemoteRules]] = []

    def aliases(self, entity: EntityV1) -> list[Alias]:
        return self._gather(lambda vocabulary: vocabulary.aliases, entity)

    def derive(self, members: Sequence[EntityV1]) -> list[DerivedReading]:
        return self._gather(lambda vocabulary: vocabulary.derive, members)

    def groups(self, members: Sequence[EntityV1]) -> list[Group]:
        return self._gather(lambda vocabulary: vocabulary.groups, members)

    def refine(self, entity: EntityV1) -> EntityV1:
        return next(self._ask(lambda rules: rules.refine, entity), entity)

    def caveats(
        self, goal: GoalSpecV2, aim: Aim, spec: PropertySpec, entities: Sequence[EntityV1]
    ) -> Mapping[str, str]:
        answers = self._ask(lambda rules: rules.caveats, goal, aim, spec, entities)
        return {id: text for answer in answers for id, text in answer.items()}

    def handling(self, entity: EntityV1) -> Handling:
        return next(self._ask(lambda rules: rules.handling, entity), _PLAIN_HANDLING)

    def interlocks(self, entity: EntityV1, neighbours: Sequence[EntityV1]) -> list[ReadingKey]:
        return [key for keys in self._ask(lambda rules: rules.interlocks, entity, neighbours) for key in keys]

    def safeguard(self, aim: Aim, spec: PropertySpec) -> Safeguard | None:
        return next(self._ask(lambda rules: rules.safeguard, aim, spec), None)

    def _ask(self, method: Callable[[SafetyRules], Callable[..., _T | None]], *arguments: object) -> Iterator[_T]:
        """The answer of each vocabulary that has safety rules, and something to say."""
        for hosted, rules in self.rules:
            try:
                answer = hosted.call(method(rules), *arguments)
            except (PluginFault, ContractError):
                continue
            if answer is not None:
                yield answer

    def _gather(self, method: Callable[[Vocabulary], Callable[[Any], Sequence[_T]]], subject: object) -> list[_T]:
        gathered: list[_T] = []
        for hosted, vocabulary in self.sources:
            with contextlib.suppress(PluginFault, ContractError):
                gathered += hosted.call(method(vocabulary), subject)
        return gathered
