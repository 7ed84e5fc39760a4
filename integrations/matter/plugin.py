"""The plugin: the link to the server, and what the owner can do with its nodes."""

from pathlib import Path
from typing import cast

from engine_sdk.flows import FlowRequest, OperationRequest, Result, Step
from integrations.matter import listing, setup
from integrations.matter.adding import Commissioning
from integrations.matter.link import MatterLink
from integrations.wire.lan import LanPlugin


class MatterPlugin(LanPlugin):
    def __init__(self) -> None:
        super().__init__(Path(__file__).parent, MatterLink)
        self._adding = Commissioning()

    @property
    def _link(self) -> MatterLink:
        return cast(MatterLink, self.links[0])

    async def stop(self) -> None:
        await self._adding.stop()
        await super().stop()

    async def run_flow(self, request: FlowRequest) -> Step:
        if request.step == setup.CONNECT:
            return await setup.run_flow(request)
        if request.flow == setup.ADD:
            return await self._adding.run(request, self._link)
        return await listing.run_flow(request, self._link)

    async def run_operation(self, request: OperationRequest) -> Result:
        return await listing.run_operation(request, self._link)
