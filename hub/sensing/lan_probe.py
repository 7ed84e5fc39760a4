"""Whether something answers at an address on the LAN. It needs no privileges."""

import asyncio
import errno
from pathlib import Path

PORT = 62078  # an iPhone listens here. Any other phone refuses, which is an answer too.
ANSWER_SECONDS = 10.0  # Linux takes 8 s to give up on a neighbour that it knew
_NEIGHBOURS = Path("/proc/self/net/arp")
_COMPLETE = 0x2


async def answers(address: str) -> bool | None:
    """Return whether a device answers at the address, or None if the hub cannot ask, as when its network is down."""
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            transport, _ = await asyncio.get_running_loop().create_connection(asyncio.Protocol, address, PORT)
    except ConnectionRefusedError:
        return True
    except TimeoutError:
        return _is_a_neighbour(address)
    except OSError as error:
        return False if error.errno == errno.EHOSTUNREACH else None
    transport.close()
    return True


def _is_a_neighbour(address: str) -> bool | None:
    """Return whether the address is in the ARP table.

    A sleeping phone ignores the connection, but its Wi-Fi chip answers the ARP request that goes before it.
    """
    try:
        rows = [line.split() for line in _NEIGHBOURS.read_text().splitlines()[1:]]
    except OSError:
        return None
    return any(row[0] == address and int(row[2], 16) & _COMPLETE for row in rows)
