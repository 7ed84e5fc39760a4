"""The part of a goal's snapshot that a model is shown: bounded, and without what its mandate does not grant."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine_sdk import AVAILABLE, Aim, ContextProjection, EntityV1, GoalSpecV2, PrivacyClass, ReadingKey
from hub.brains.model.question import ModelQuestion, OfferedCapability
from hub.goals.aims import excess
from hub.plugins.registry import Registry
from hub.words import presentable, spell
from hub.world.layout import Layout
from hub.world.names import AREA

MAX_ENTITIES = 64
MAX_OBSERVATIONS = 128
MAX_OPTIONS = 32
MAX_VALUE = 80
MAX_CONDITION = 500
_FREE = (PrivacyClass.PUBLIC, PrivacyClass.LOCAL)


def missed(seen: ContextProjection) -> Iterator[tuple[Aim, str]]:
    """Yield each aim that is not reached, with the way in which it is missed."""
    for aim in seen.aims:
        value = seen.snapshot.value(*aim.reading)
        if not excess(aim, value):
            continue
        floor = aim.low if aim.value is None else aim.value
        if isinstance(value, bool) or not isinstance(value, int | float):
            yield aim, f"must be {spell(aim.value)}"
        else:
            yield aim, "is too low" if isinstance(floor, int | float) and value < floor else "is too high"


@dataclass(frozen=True)
class Projector:
    """Builds the question for a model from a goal's snapshot, leaving out what the model may not see."""

    registry: Registry
    layout: Layout

    def may_show(self, key: ReadingKey, granted: Collection[PrivacyClass]) -> bool:
        """What an area derives is as private as any reading that goes into it."""
        if key[0].startswith(AREA) and (derived := self.layout.area(key[0]).derived.get(key[1])):
            return all(self.may_show(member, granted) for member in derived.members)
        entity = self.layout.entity(key[0])
        return entity is not None and self.registry.privacy(entity, key[1]) in (*_FREE, *granted)

    def question(
        self, goal: GoalSpecV2, seen: ContextProjection, granted: Collection[PrivacyClass], results: Sequence[object]
    ) -> ModelQuestion:
        snapshot = seen.snapshot
        effect = seen.effect
        # What is missed comes first, so that it is the rest that is cut off.
        foremost = [aim.reading for aim in (*(aim for aim, _ in missed(seen)), *seen.constraints)]
        ordered = dict.fromkeys(
            (*foremost, *sorted(snapshot.observations, key=lambda k: k[0] not in effect.entity_ids))
        )
        keys = [key for key in ordered if key[1] != AVAILABLE and self.may_show(key, granted)]
        ids = dict.fromkeys((*(id for id, _ in foremost), *effect.entity_ids, *(id for id, _ in keys)))
        entities = {id: snapshot.entities[id] for id in ids if id in snapshot.entities}
        shown = dict(itertools.islice(entities.items(), MAX_ENTITIES))
        readings = [key for key in keys if key[0] in shown][:MAX_OBSERVATIONS]
        free = (shown[id] for id in effect.entity_ids if id in shown and id not in seen.blocked)
        background = {
            "goal": {
                "desired_effect_id": effect.id,
                "condition": effect.condition.text[:MAX_CONDITION],
                "within": goal.within and goal.within.text[:MAX_CONDITION],
                "missed": [f"{self._name(aim.reading)} {how}" for aim, how in missed(seen)][:MAX_ENTITIES],
            },
            "entities": [self._entity(entity, seen) for entity in shown.values()],
            "effect_results": results,
            "truncated": len(shown) < len(entities) or len(readings) < len(keys),
        }
        return ModelQuestion(
            effect_id=effect.id,
            aims=seen.aims,
            means=[means for entity in free for means in self._means(entity, effect.capability_families)],
            specialists=[
                specialist.id
                for _, specialist in self.registry.specialists
                if {*specialist.supported_families} & {*effect.capability_families}
            ],
            observations=[self._observation(f"o{number}", key, seen) for number, key in enumerate(readings, 1)],
            background=background,
        )

    def _name(self, key: ReadingKey) -> str:
        return self.layout.reading_name(key)

    def _entity(self, entity: EntityV1, seen: ContextProjection) -> dict[str, Any]:
        """Describe an entity for the model. It goes by the hub's slug, never by what the device calls itself."""
        related = (relation for relation in seen.snapshot.relations if relation.source_entity_id == entity.id)
        return {
            "entity_id": entity.id,
            "name": self.layout.name(entity.id),
            "type": entity.entity_type[:MAX_VALUE],
            **{
                relation.relation_type[:MAX_VALUE]: self.layout.name(relation.target_entity_id)
                for relation in itertools.islice(related, 4)
            },
        }

    def _observation(self, id: str, key: ReadingKey, seen: ContextProjection) -> dict[str, Any]:
        spec = seen.snapshot.spec(*key)
        value = presentable(seen.snapshot.value(*key), spec)
        unit = {"unit": spec.unit[:MAX_VALUE]} if spec and spec.unit else {}
        return {
            "id": id,
            "reading": self._name(key),
            "value": value[:MAX_VALUE] if isinstance(value, str) else value,
        } | unit

    def _means(self, entity: EntityV1, families: Collection[str]) -> Iterator[OfferedCapability]:
        for capability in (
            capability for capability in self.registry.capabilities(entity) if capability.spec.family in families
        ):
            spec = capability.spec
            schemas = capability.effect_schema.definition.get("properties", {})
            lacking = {
                spec.timer_parameter,
                *(name for name in spec.effect_measurements if name not in entity.properties),
            }
            parameters = {
                name: _narrowed(schema, entity, name, spec.limits.get(name, {}))
                for name, schema in schemas.items()
                if name not in lacking
            }
            yield OfferedCapability(entity.id, entity.target_id, spec.family, parameters, capability.effect_schema)


def _narrowed(schema: Mapping[str, Any], entity: EntityV1, name: str, limits: Mapping[str, float]) -> dict[str, Any]:
    """A parameter's schema with this entity's own bounds and options. Policy is what enforces them."""
    low, high = entity.limits.get(name, (limits.get("min"), limits.get("max")))
    options = spec.options[:MAX_OPTIONS] if (spec := entity.properties.get(name)) else ()
    own = {"minimum": low, "maximum": high, "enum": [option for option in options if len(option) <= MAX_VALUE] or None}
    typed = {"type": "boolean"} if isinstance(schema.get("const"), bool) else {}
    return {**typed, **schema, **{key: value for key, value in own.items() if value is not None}}
