"""What is particular to one firmware."""

import contextlib

import pytest

from firmware_bridge.messages import BootCause, Describe
from tests.firmware.rig import boards, toolchain
from tests.firmware.rig.probe import VALVE, Probe

pytestmark = pytest.mark.peers


@contextlib.contextmanager
def probing(board):
    with contextlib.closing(board):
        probe = Probe(board)
        with probe.port:
            yield probe


@pytest.mark.parametrize("example", toolchain.EXAMPLES)
def test_each_sketch_runs_in_three_quarters_of_an_uno(example, tmp_path):
    with probing(boards.uno(tmp_path / "port", example)) as probe:
        for index in range(probe.hello().channels):
            channel = probe.ask(Describe(index))
            probe.job(index, channel.maximum, detail=500)
        probe.keep(2)
        probe.board.order("free")
    assert toolchain.sizes(example)[0] <= 0.75 * toolchain.UNO_FLASH
    assert toolchain.sizes(example)[1] < toolchain.UNO_RAM - probe.board.free_ram <= 0.75 * toolchain.UNO_RAM


def test_an_uno_that_hangs_with_its_interrupts_off_is_reset_too(tmp_path):
    with probing(boards.uno(tmp_path / "port")) as probe:
        probe.hello()
        probe.job(VALVE, 1, lease=60_000)
        probe.board.order("hang 0")
        probe.wait(1100)
        assert not probe.board.level(boards.VALVE)
        assert probe.hello().cause is BootCause.RESET


def test_an_error_in_a_micropython_program_closes_the_valve_at_once_and_then_resets(tmp_path):
    with probing(boards.pico(tmp_path / "port")) as probe:
        probe.hello()
        probe.job(VALVE, 1, lease=60_000)
        probe.board.order("raise")
        probe.wait(300)
        assert not probe.board.level(boards.VALVE)
        probe.wait(2100)
        assert probe.hello().cause is BootCause.WATCHDOG


def test_the_service_pin_leaves_a_micropython_board_at_its_prompt(tmp_path):
    with probing(boards.pico(tmp_path / "port")) as probe:
        probe.board.order("set 22 0", "power", "run 3000")
        with pytest.raises(ValueError, match="not enough values"):
            probe.hello()
