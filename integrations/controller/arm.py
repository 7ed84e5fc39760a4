"""Pick and place: the hub says from where to where, and only a sensor that is not the arm's can say that it worked."""

from collections.abc import Iterator

from engine_sdk import (
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    GoalSpecV2,
    Move,
    ProposedActionV1,
    ReadingKey,
    SpecialistAdviceV1,
    SpecialistRequest,
    WorldSnapshotV2,
)
from integrations.controller.channels import ARM

PLACE = "place"
"""The property by which a sensor says where a thing is."""


class ArmSpecialist:
    """Chooses a free arm that knows both places, and tells it to carry a thing from one to the other."""

    id = "controller.placer"
    supported_families: tuple[str, ...] = (ARM,)

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        aim = request.aim
        where = snapshot.value(*request.aim.reading)
        arms = [entity for id in request.entity_ids if (entity := snapshot.entities.get(id)) and ARM in entity.families]
        if aim.reading[1] != PLACE or not arms:
            return None
        if request.ending or where is None or where == aim.value:
            return SpecialistAdviceV1()
        able = [arm for arm in arms if {where, aim.value} <= set(arm.attributes.get("places", ()))]
        if not able:
            return SpecialistAdviceV1(rationale=f"no arm that it may use knows {where} and {aim.value}", stuck=True)
        free = [arm for arm in able if arm.id not in request.blocked]
        parameters = {"pick": where, "place": aim.value}
        return SpecialistAdviceV1(tuple(Move(arm.id, ARM, parameters, f"it is seen at {where}") for arm in free[:1]))


class ArmOracle:
    """Confirms a move when a sensor on another board sees the thing at its new place."""

    id = "controller.sighting"
    plugin_id = "engine.controller"
    supported_families: tuple[str, ...] = (ARM,)

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        if receipt.state is ExecutionStateV2.FAILED and not receipt.external_handle:
            return EffectDeltaV1(False, detail="the arm never began")
        for key in _seen_at(proposal.semantic_parameters["pick"], proposal.entity_id, pre_state):
            seen = post_state.observations.get(key)
            if seen is None or seen.evidence() is None or seen.replayed or seen.observed_at <= pre_state.now:
                return EffectDeltaV1(None, detail="the sensor has not seen it since", provisional=True)
            arrived = seen.value == proposal.semantic_parameters["place"]
            return EffectDeltaV1(arrived, measured=True, detail=f"the sensor sees it at {seen.value}")
        return EffectDeltaV1(None, detail="no sensor but the arm's own watches what it moved")


def _seen_at(place: str, arm_id: str, snapshot: WorldSnapshotV2) -> Iterator[ReadingKey]:
    own_board = arm_id.rpartition("/")[0] + "/"
    for key, seen in snapshot.observations.items():
        if key[1] == PLACE and seen.evidence() == place and not key[0].startswith(own_board):
            yield key
