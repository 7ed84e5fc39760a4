"""The hub's own executor. A goal sets a house value as it moves a device: by a command, under its mandate."""

from collections.abc import Iterable
from typing import NamedTuple

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    CapabilitySpecV2,
    ControlLayer,
    DirectController,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Milestone,
    Plugin,
    PluginManifestV3,
    ProposedActionV1,
    RiskClass,
    Value,
    ValueKind,
    WorldSnapshotV2,
)
from hub.commands.already_so import is_so
from hub.commands.clearance import CircleError
from hub.control.services.house_values import HouseValues
from hub.goals.house_values import fit, nearest, shown
from hub.goals.own_readings import live_reads
from hub.heart.goal_index import ActiveGoal
from hub.heart.heart import Heart
from hub.plugins.hosted import HostedPlugin
from hub.runtime import Runtime
from hub.words import listing
from hub.world.names import HOUSE
from hub.world.setters import FAMILY, OWN_TARGET, SETTER, VALUE, as_read

MAX_ROUNDS = 5
_FOLLOWS_WITHIN = 2.0  # a goal that sets a value this soon after one that it reads has changed is answering that

_SPEC = CapabilitySpecV2(
    id=f"{FAMILY}/v1",
    family=FAMILY,
    description="Set a value of the house.",
    control_layer=ControlLayer.SEMANTIC,
    risk_class=RiskClass.LOW,
    idempotent=True,
    input_schema={"properties": {VALUE: {"type": ["boolean", "number", "string"]}}, "required": [VALUE]},
    effect_measurements=(VALUE,),
    conflict_domain=FAMILY,
)
_MANIFEST = PluginManifestV3(
    id=OWN_TARGET, version="1", engine_api=">=3,<4", contract_version="engine.plugin/v3", capability_families=(_SPEC,)
)


class _Change(NamedTuple):
    at: float
    value: Value
    by: tuple[str, ...]
    """The goals that led to it, each answering the one before."""


class ValueCommands(DirectController, ImmediateExecutor):
    """Controller, executor and oracle of the setters. It stops goals that set each other's values in a circle."""

    def __init__(self, values: HouseValues, runtime: Runtime, heart: Heart) -> None:
        super().__init__(OWN_TARGET, OWN_TARGET, (FAMILY,))
        self._values = values
        self._runtime = runtime
        self._heart = heart
        self._changes: dict[str, _Change] = {}
        """By name, the last that a goal made."""
        self._stopped: dict[str, tuple[str, dict[str, object]]] = {}
        """By goal, why, and how things stood then."""

    def serve(self) -> None:
        plugin = Plugin(_MANIFEST, controllers=[self], executors=[self], oracles=[self])
        self._runtime.registry.serve_own(OWN_TARGET, HostedPlugin("hub", plugin, self._runtime.clock))

    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        if stopped := self._stopped.get(proposal.goal_id):
            if stopped[1] == self._standing(stopped[1]):
                raise CircleError(stopped[0])
            del self._stopped[proposal.goal_id]
        return super().concretize(proposal, snapshot, capability)

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        name = request.entity_id.removeprefix(SETTER)
        goal = self._heart.goals.get(request.goal_id)
        try:
            value = self._fitted(name, request.parameters[VALUE])
            chain = self._chain(goal) if goal else ()
        except ValueError as error:
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, error=str(error))
        self._changes[name] = _Change(self._runtime.clock.now(), value, chain)
        self._values.set(name, value)
        self._runtime.store.commit()
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED)

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        """The value may have been set anew since, so the hub's own receipt counts too."""
        done = receipt.state is ExecutionStateV2.SUCCEEDED
        return EffectDeltaV1(done or is_so(post_state, proposal.entity_id, proposal.semantic_parameters))

    def _fitted(self, name: str, wanted: Value) -> Value:
        spec = self._values.spec(name)
        if spec.kind is ValueKind.NUMBER and isinstance(wanted, int | float):
            return nearest(wanted, spec)
        return fit(shown(wanted, spec), spec)

    def _chain(self, goal: ActiveGoal) -> tuple[str, ...]:
        """The goals that led to this command, with its own. Raises `ValueError` if they go round and round."""
        chain = (*self._answered(goal), goal.id)
        if chain.count(goal.id) <= MAX_ROUNDS:
            return chain
        circle = sorted(set(chain[chain.index(goal.id) :]) & self._heart.goals.keys())
        names = [name for name, change in self._changes.items() if change.by and change.by[-1] in circle]
        values = listing([f"{HOUSE}.{name}" for name in sorted(names)], 10)
        why = f"{listing(circle, 10)} kept setting {values} in a circle, so the hub stopped that"
        inputs = (as_read(key) for id in circle for key in self._heart.goals[id].scope.inputs)
        standing = self._standing([*circle, *(f"{HOUSE}.{name}" for id, name in inputs if id == HOUSE)])
        self._stopped |= dict.fromkeys(circle, (why, standing))
        text = f"The goal{'s' * (len(circle) > 1)} {why}. Edit a goal, or set a value by hand, to try again."
        self._runtime.journal.announce(Milestone.WARNING, text, goal.id)
        raise ValueError(why)

    def _answered(self, goal: ActiveGoal) -> tuple[str, ...]:
        """Who led to the change that the goal is answering. Nobody, if a device or a key has had a word since."""
        world = self._runtime.world
        now = self._runtime.clock.now()
        spec = goal.activation.goal
        reads = (key for effect in spec.effects() for key in live_reads(effect.condition))
        watched = (key for guard in (spec.when, spec.start_if) if guard for key in guard.reads())
        changes = [change for id, name in (*reads, *watched) if id == HOUSE and (change := self._change_to(name))]
        latest = max(changes, key=lambda change: (change.at, len(change.by)), default=None)
        if latest is None or now - latest.at > _FOLLOWS_WITHIN or goal.traits.pressed:
            return ()
        heard = (reading.changed_at for key in goal.scope.inputs if (reading := world.reading(key)))
        return () if any(at > latest.at for at in heard) else latest.by

    def _change_to(self, name: str) -> _Change | None:
        change = self._changes.get(name)
        return change if change and change.value == self._runtime.world.flags.get(name) else None

    def _standing(self, subjects: Iterable[str]) -> dict[str, object]:
        """Return each goal's version and each house value's present value."""
        goals = self._heart.goals
        flags = self._runtime.world.flags
        return {
            id: goals[id].activation.goal.version if id in goals else flags.get(id.removeprefix(f"{HOUSE}."))
            for id in subjects
        }
