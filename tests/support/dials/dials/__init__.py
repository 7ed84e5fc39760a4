"""A world that knows nothing of homes: a dial that is set, and a tally that is added to.

The world is the file `commands.jsonl` in the hub's directory, so it outlives the hub.
"""

import asyncio
import json
import os
import signal
from pathlib import Path

from engine_sdk import (
    DirectController,
    EffectDeltaV1,
    EntityV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Move,
    ObservationV1,
    Plugin,
    PropertySpec,
    SpecialistAdviceV1,
    TargetObservationV2,
    ValueKind,
    load_static_manifest,
)

NUMBER = PropertySpec(ValueKind.NUMBER)
ENTITIES = (
    EntityV1("dials:dial", "dials", "dial", "dial", {"level": NUMBER}, ("dials.turn", "dials.undeclared")),
    EntityV1("dials:tally", "dials", "tally", "tally", {"count": NUMBER}, ("dials.add",)),
    EntityV1("dials:gauge", "dials", "gauge", "gauge", {"level": NUMBER}, ("dials.undeclared",)),
)


def commands(directory):
    file = Path(directory) / "commands.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


class Controller(DirectController):
    def concretize(self, proposal, snapshot, capability):
        self.world.reach("concretize")
        self.world.request = super().concretize(proposal, snapshot, capability)
        return self.world.request


class Dials(Plugin, ImmediateExecutor):
    """One object fills every role but the controller's. `trouble` holds, by stage, what goes wrong there."""

    id = target_id = "dials"
    plugin_id = "test.dials"
    supported_families = ("dials.turn", "dials.add")
    poll_interval_seconds, freshness_seconds = 0.1, 5

    def __init__(self, trouble=None):
        controller = Controller("dials.controller", self.plugin_id, self.supported_families)
        controller.world, self.trouble = self, {} if trouble is None else trouble
        super().__init__(load_static_manifest(Path(__file__).parent), [self], [controller], [self], [self], [self])

    async def start(self, context):
        self.clock, self.directory = context.clock, context.hub_dir
        self.lag = context.settings.get("lag", 0)
        if stage := os.environ.get("DIALS_DIE_AT"):
            self.trouble[stage] = lambda world: os.kill(os.getpid(), signal.SIGKILL)
        if stage := os.environ.get("DIALS_HANG_AT"):
            self.trouble[stage] = lambda world: (self.directory / "hang").exists() and asyncio.Event().wait()

    def reach(self, stage):
        return self.trouble.get(stage, lambda world: None)(self)

    async def wait_at(self, stage):
        if waiting := self.reach(stage):
            await waiting

    def subscribe(self, wake):
        return None

    async def observe(self, since):
        await self.wait_at("observe")
        done = [each for each in commands(self.directory) if each["at"] + self.lag <= self.clock.wall()]
        values = {
            ("dials:dial", "level"): next((each["level"] for each in reversed(done) if "level" in each), 0),
            ("dials:tally", "count"): sum(each.get("by", 0) for each in done),
            ("dials:gauge", "level"): 3,
        }
        seen = tuple(ObservationV1(*key, value, self.clock.now()) for key, value in values.items())
        return TargetObservationV2("dials", len(done), True, ENTITIES, observations=seen)

    async def dispatch(self, request, authorization):
        await self.wait_at("before_io")
        with (self.directory / "commands.jsonl").open("a") as file:
            print(json.dumps({"at": self.clock.wall(), "id": request.proposal_id, **request.parameters}), file=file)
        await self.wait_at("after_io")
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED)

    def reconcile(self, proposal, pre_state, receipt, post_state):
        self.reach("oracle")
        if "level" in proposal.semantic_parameters:
            return EffectDeltaV1(post_state.value("dials:dial", "level") == proposal.semantic_parameters["level"])
        before, after = (each.value("dials:tally", "count") for each in (pre_state, post_state))
        overdue = post_state.now >= pre_state.now + 2
        return EffectDeltaV1(True if after > before else False if overdue else None, True, provisional=after == before)

    def advise(self, goal, snapshot, request):
        self.reach("advise")
        if request.aim.reading != ("dials:tally", "count"):
            return None
        short = not request.ending and snapshot.value("dials:tally", "count") < request.aim.low
        return SpecialistAdviceV1((Move("dials:tally", "dials.add", {"by": 1}),) if short else ())
