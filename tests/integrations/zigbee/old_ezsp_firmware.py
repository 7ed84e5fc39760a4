"""Run in Zigbee's environment: real bellows, on a chip whose address can be written only once, is given a network."""

import asyncio
import sys
from unittest.mock import AsyncMock

from bellows.zigbee.application import ControllerApplication

from integrations.wire.trouble import Trouble
from integrations.zigbee import stick
from integrations.zigbee.sticks import Radio


async def main():
    application = ControllerApplication(stick.zigpy_config("/nowhere", Radio("ezsp")))
    chip = application._ezsp = AsyncMock()
    chip.getEui64.return_value = ("another address",)
    chip.can_rewrite_custom_eui64.return_value = False
    chip.get_board_info.return_value = "Acme", "Stick", "6.10.3"
    try:
        with stick.explained():
            await stick.Stick(application).check_can_take(stick.parse_network(sys.stdin.read()))
    except Trouble as trouble:
        print(trouble)


if __name__ == "__main__":
    asyncio.run(main())
