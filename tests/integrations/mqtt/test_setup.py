"""What the broker's set-up says of how it went."""

import pytest

from engine_sdk.flows import FlowRequest, Situation
from integrations.mqtt.setup import run_flow


@pytest.mark.parametrize("connected", [True, False])
async def test_the_appliances_broker_is_called_open_only_if_the_hub_got_in(tmp_path, connected):
    situation = Situation(settings={}, running=True, appliance=True, hub_dir=str(tmp_path))
    saving = await run_flow(FlowRequest(flow="mqtt.broker", step="open", situation=situation))
    after = await run_flow(FlowRequest(flow="mqtt.broker", step=saving.next, situation=situation), connected=connected)
    assert (bool(saving.notice), bool(after.notice)) == (False, connected)
