"""How large a load should be, and whether it arrived. Both go by the counts alone."""

import math
from dataclasses import replace

from engine_sdk import (
    ActionRequestV1,
    CapabilitySpecV2,
    ContractError,
    DirectController,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ProposedActionV1,
    WorldSnapshotV2,
)
from integrations.warehouse.floor import INCOMING, MAX_LOAD, RESERVE

PLUGIN = "engine.reference-world"
FAMILY = "warehouse.transfer-bin"


def load_for(proposal: ProposedActionV1, snapshot: WorldSnapshotV2) -> int | None:
    """The items that one transfer should add to the bin; negative to take some back. None if it is not counted."""
    count, supply = (snapshot.number(proposal.entity_id, name) for name in ("count", "supply"))
    if count is None or supply is None:
        return None
    short = proposal.semantic_parameters["count"] - count
    return int(min(math.ceil(short), supply, MAX_LOAD) if short > 0 else max(math.floor(short), -MAX_LOAD))


class WarehouseController(DirectController):
    """A proposal gives the count that is wanted; the request says what to carry, and which way."""

    def __init__(self) -> None:
        super().__init__("warehouse.controller", PLUGIN, (FAMILY,))

    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        load = load_for(proposal, snapshot)
        if load is None:
            raise ContractError("the bin has not been counted")
        if not load:
            there = snapshot.number(proposal.entity_id, "count") == proposal.semantic_parameters["count"]
            raise ContractError("it holds that many already" if there else "the incoming bin is empty")
        source, destination = (INCOMING, RESERVE) if load > 0 else (RESERVE, INCOMING)
        parameters = {"from": source, "to": destination, "count": abs(load)}
        return replace(super().concretize(proposal, snapshot, capability), parameters=parameters)


class WarehouseOracle:
    """The oracle. What the carrier says it did plays no part."""

    id = "warehouse.oracle"
    plugin_id = PLUGIN
    supported_families: tuple[str, ...] = (FAMILY,)

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        load = load_for(proposal, pre_state)
        before, after = (_stocked(state, proposal.entity_id) for state in (pre_state, post_state))
        if not load or before is None or after is None:
            return EffectDeltaV1(None, detail="the bin was not counted")
        if post_state.observations[proposal.entity_id, "count"].observed_at < pre_state.now:
            return EffectDeltaV1(None, detail="the bin has not been counted since")
        moved = (after - before) * math.copysign(1, load)
        detail = f"a count shows that {moved + 0:g} of {abs(load)} items {'arrived' if load > 0 else 'left'}"
        return EffectDeltaV1(moved >= abs(load), measured=True, detail=detail)


def _stocked(snapshot: WorldSnapshotV2, bin_id: str) -> float | None:
    """Counts what was picked too, so that an order during a transfer does not pass for a loss."""
    count = snapshot.number(bin_id, "count")
    picked = snapshot.number(bin_id, "picked")
    return None if count is None or picked is None else count + picked
