"""The Matter Server that the appliance starts at the first connection, if the board has the memory for it."""

import os

ADDRESS = "127.0.0.1:5580"
START_SECONDS = 300
_LEAST_BYTES = 700 * 2**20  # as in engine-matter.socket


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def obstacle() -> str | None:
    """Why this board runs no server."""
    if (memory := memory_bytes()) >= _LEAST_BYTES:
        return None
    return (
        f"This board has {memory // 2**20} MiB of memory, too little for the Matter Server. "
        "Use a board with 1 GB or more, or a server on another machine."
    )
