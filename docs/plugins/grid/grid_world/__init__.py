"""A robot on a grid. The hub observes it, sends it one step at a time, and checks where each step ended."""

import json
from pathlib import Path

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    DirectController,
    EffectDeltaV1,
    EntityV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    Mirror,
    ObservationV1,
    Plugin,
    PluginContext,
    PropertySpec,
    ProposedActionV1,
    ValueKind,
    WorldSnapshotV2,
    load_static_manifest,
)

from .navigator import FAMILY, Navigator
from .robot import CELLS, Robot

PLUGIN = "example.grid-world"
TARGET = "example.grid-world.board"
ROBOT = EntityV1(
    id="grid:robot",
    target_id=TARGET,
    entity_type="robot",
    name="robot",
    properties={
        # `drifts`: a new cell is no sign that a person has moved it.
        "cell": PropertySpec(ValueKind.TEXT, options=CELLS, drifts=True),
        "bumped": PropertySpec(ValueKind.TEXT),
    },
    families=(FAMILY,),
)


class GridPlugin(Plugin):
    def __init__(self) -> None:
        self.mirror = Mirror("grid.provider", PLUGIN, TARGET)
        super().__init__(
            load_static_manifest(Path(__file__).parent),
            providers=[self.mirror],
            controllers=[DirectController("grid.controller", PLUGIN, (FAMILY,))],
            executors=[Executor(self)],
            oracles=[Oracle()],
            specialists=[Navigator()],
        )

    async def start(self, context: PluginContext) -> None:
        self.clock = context.clock
        self.robot = Robot(context.data_dir / "cell.txt", context.settings.get("walls", ()))
        self.mirror.put(ROBOT)
        self.look()

    def look(self) -> None:
        for name, value in self.robot.read().items():
            self.mirror.report(ObservationV1(ROBOT.id, name, value, self.clock.now()))


class Executor:
    """Its receipt says only that the robot took the command."""

    id = "grid.executor"
    plugin_id = PLUGIN

    def __init__(self, plugin: GridPlugin) -> None:
        self.plugin = plugin

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        if not authorization.covers(request):
            error = "the authorization is for another request"
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, error)
        self.plugin.robot.step(request.parameters["neighbour"])
        self.plugin.look()
        return await self.poll(json.dumps([request.id, authorization.id]))

    async def poll(self, external_handle: str) -> ExecutionReceiptV2:
        """This robot's steps are over at once. The handle holds all that a receipt needs, after a restart too."""
        request_id, authorization_id = json.loads(external_handle)
        state = ExecutionStateV2.SUCCEEDED
        return ExecutionReceiptV2(request_id, authorization_id, state, external_handle=external_handle)

    cancel = poll


class Oracle:
    """Rules from where the robot is, and never from the receipt."""

    id = "grid.oracle"
    plugin_id = PLUGIN
    supported_families = (FAMILY,)

    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        cell = post_state.value(proposal.entity_id, "cell")
        if cell is None:
            return EffectDeltaV1(None, detail="its cell is not known")
        return EffectDeltaV1(cell == proposal.semantic_parameters["neighbour"], detail=f"it is on {cell}")


def load_plugin() -> GridPlugin:
    return GridPlugin()
