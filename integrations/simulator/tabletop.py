"""The arm and its camera, each behind a serial port: `python -m integrations.simulator.tabletop FOLDER`.

It is a program of its own, so that it outlives the hub as a real controller does.
"""

import asyncio
import contextlib
import signal
from pathlib import Path

import click

from firmware_bridge.micropython.engine_controller.controller import Controller
from integrations.simulator.arm import Arm, Sight, Table
from integrations.simulator.cable import Cable

TICK_MS = 20


class Tabletop:
    """Runs the arm's and the camera's firmware, each on a pseudo-terminal."""

    def __init__(self, folder: Path) -> None:
        self.table = Table()
        self.arm = Arm("arm", self.table)
        self.cables = {name: Cable(folder / f"{name}.port") for name in ("table", "camera")}
        self._controllers = {
            "table": Controller("simulated arm", [self.arm]),
            "camera": Controller("simulated camera", [Sight(block, self.table) for block in self.table.blocks]),
        }

    async def run(self) -> None:
        """Run the firmware until cancelled."""
        try:
            for cable in self.cables.values():
                cable.plug()
            while True:
                await asyncio.sleep(TICK_MS / 1000)
                for name, cable in self.cables.items():
                    cable.write(self._controllers[name].turn(TICK_MS, cable.read()))
        finally:
            for cable in self.cables.values():
                cable.unplug()


async def _until_signalled(tabletop: Tabletop) -> None:
    running = asyncio.create_task(tabletop.run())
    for signal_number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(signal_number, running.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await running


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
def main(folder: Path) -> None:
    """Simulate a tabletop arm and a camera, with their serial ports in FOLDER."""
    tabletop = Tabletop(folder)
    for name, cable in tabletop.cables.items():
        click.echo(f"engine controllers adopt {name} {cable.path}")
    try:
        asyncio.run(_until_signalled(tabletop))
    except OSError as error:
        raise click.UsageError(f"no port can be made in {folder}: {error.strerror}") from None


if __name__ == "__main__":
    main()
