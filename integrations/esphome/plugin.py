"""The plugin: a link to each node, and the flow that adds one."""

from engine_sdk.flows import FlowRequest, Step
from integrations.esphome import setup
from integrations.esphome.adopter import EsphomeAdopter


class EsphomePlugin(EsphomeAdopter):
    async def run_flow(self, request: FlowRequest) -> Step:
        return await setup.run_flow(request, self)
