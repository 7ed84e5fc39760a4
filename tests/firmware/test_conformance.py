"""One suite for both firmwares: the AVR binary in simavr, and the MicroPython program in its interpreter."""

import itertools
import random

import pytest

from firmware_bridge.frames import frame
from firmware_bridge.messages import (
    UNKNOWN,
    BootCause,
    Channel,
    Code,
    Describe,
    Fault,
    Hello,
    Job,
    JobStatus,
    Kind,
    Renew,
    Stop,
    encode,
)
from tests.firmware.rig import boards as pin
from tests.firmware.rig.probe import DOOR, FAN, HEATER, LAMP, SOIL, VALVE, WATER

pytestmark = pytest.mark.peers
SLACK = 15  # milliseconds: a frame's time on the wire, and a turn of the loop


def heating(probe):
    """The heater rests for one cycle after a boot."""
    assert probe.job(HEATER, 2500) is Code.OK
    probe.keep(20)
    assert probe.board.level(pin.HEATER)


def test_it_describes_its_channels_units_and_limits(probe):
    assert (probe.welcome.firmware, probe.welcome.cause) == ("greenhouse 1.0", BootCause.POWER_ON)
    assert [probe.ask(Describe(index)) for index in range(probe.welcome.channels)] == [
        Channel(0, Kind.THERMOSTAT, 100, 500, 3000, UNKNOWN, 0, 60_000, "heater", "", "°C"),
        Channel(1, Kind.VALVE, 1, 0, 1, 0, 1_800_000, 1_800_000, "valve"),
        Channel(2, Kind.DIMMER, 1, 0, 100, 0, 0, 60_000, "lamp", "", "%"),
        Channel(3, Kind.COUNTER, 450, 0, 0, UNKNOWN, 0, 0, "water", "water", "L"),
        Channel(4, Kind.SWITCH, 1, 0, 1, 0, 120_000, 60_000, "fan"),
        Channel(5, Kind.SENSOR, 1000, 0, 0, UNKNOWN, 0, 0, "soil", "moisture", "%"),
        Channel(6, Kind.CONTACT, 1, 0, 1, UNKNOWN, 0, 0, "door", "door"),
    ]
    assert probe.board.changes == []


@pytest.mark.parametrize(("order", "cause"), [("reset", BootCause.RESET), ("power", BootCause.POWER_ON)])
def test_it_boots_safe_and_says_why(probe, board, order, cause):
    probe.job(VALVE, 1)
    board.order(order)
    probe.wait(2100)
    assert probe.ask(Renew()).code is Code.NO_SESSION
    welcome = probe.hello()
    assert (welcome.cause, welcome.uptime_s, board.level(pin.VALVE)) == (cause, 2, 0)
    assert welcome.boot != probe.welcome.boot
    assert probe.hello().boot == welcome.boot


def test_the_watchdog_ends_a_hang(probe, board):
    probe.job(VALVE, 1, lease=60_000)
    board.order("hang 1")
    hung_at = board.now
    probe.wait(2500)
    assert 0 < board.edges(pin.VALVE)[1] - hung_at <= 2100
    assert probe.hello().cause is BootCause.WATCHDOG


def test_a_lease_lapses_unless_it_is_renewed(probe, board):
    probe.job(FAN, 1, lease=1500)
    probe.job(LAMP, 50, lease=1500)
    probe.keep(4)
    renewed_at = board.now - 1000
    assert board.level(pin.FAN) and board.duty
    probe.wait(1000)
    assert board.edges(pin.FAN)[1] - renewed_at == pytest.approx(1500, abs=SLACK)
    assert board.duty == 0 and probe.states[FAN].status is JobStatus.LAPSED
    probe.keep(1)
    assert not board.level(pin.FAN), "a renewal does not bring a job back"


def test_a_new_session_takes_over_the_jobs(probe, board):
    probe.job(FAN, 1, lease=1500)
    probe.wait(1000)
    probe.hello()
    probe.keep(3)
    assert len(board.edges(pin.FAN)) == 1


def test_a_timed_run_ends_on_time_with_nobody_there(probe, board):
    probe.job(VALVE, 1, lease=12_000, run_ms=12_000)
    probe.wait(13_000)
    opened, closed = board.edges(pin.VALVE)
    assert closed - opened == pytest.approx(12_000, abs=SLACK)
    probe.hello()
    assert probe.state(VALVE).status is JobStatus.DONE


def test_renewals_do_not_lengthen_a_timed_run(probe, board):
    probe.job(VALVE, 1, run_ms=2500)
    probe.keep(4)
    opened, closed = board.edges(pin.VALVE)
    assert closed - opened == pytest.approx(2500, abs=SLACK)


def test_new_jobs_do_not_stretch_the_longest_run(probe, board):
    codes = []
    for _ in range(32):
        codes.append(probe.job(FAN, 1))
        probe.wait(4980)
    on, off, on_again = board.edges(pin.FAN)
    assert off - on == pytest.approx(120_000, abs=SLACK) and on_again - off >= 30_000 - SLACK
    assert Code.RESTING in codes


def test_it_refuses_what_is_outside_its_limits(probe, board):
    for job, code in [
        (Job(HEATER, 1, 3001, 1000), Code.OUT_OF_LIMITS),
        (Job(HEATER, 1, 499, 1000), Code.OUT_OF_LIMITS),
        (Job(HEATER, 1, 2000, 60_001), Code.OUT_OF_LIMITS),
        (Job(VALVE, 1, 2, 1000), Code.OUT_OF_LIMITS),
        (Job(VALVE, 1, 1, 0), Code.OUT_OF_LIMITS),
        (Job(VALVE, 1, 1, 1000, run_ms=1_800_001), Code.OUT_OF_LIMITS),
        (Job(LAMP, 1, 101, 1000), Code.OUT_OF_LIMITS),
        (Job(LAMP, 1, UNKNOWN, 1000), Code.OUT_OF_LIMITS),
        (Job(LAMP, 1, 50, 1000, detail=2**32 - 1), Code.OUT_OF_LIMITS),
        (Stop(HEATER, 9000), Code.OUT_OF_LIMITS),
        (Job(WATER, 1, 0, 1000), Code.READ_ONLY),
        (Stop(DOOR, 0), Code.READ_ONLY),
        (Job(7, 1, 1, 1000), Code.NO_CHANNEL),
        (Describe(255), Code.NO_CHANNEL),
    ]:
        assert probe.ask(job).code is code, job
    assert (board.changes, board.duty, probe.state(HEATER).target) == ([], 0, 500)
    assert {each.status for each in probe.states.values()} == {JobStatus.IDLE}


def test_a_refused_job_leaves_the_running_one_alone(probe):
    probe.job(HEATER, 2100)
    assert probe.job(HEATER, 9000) is Code.OUT_OF_LIMITS
    assert (probe.states[HEATER].status, probe.states[HEATER].target) == (JobStatus.RUNNING, 2100)


def test_a_resent_command_is_answered_but_not_run(probe, board):
    command = probe.framed(Job(VALVE, 1, 1, 5000, run_ms=300))
    for _ in range(5):
        [heard] = probe.send(command, 200)
        assert heard.report.code is Code.OK
    opened, closed = board.edges(pin.VALVE)
    assert closed - opened == pytest.approx(300, abs=SLACK)
    probe.ask(Renew())
    assert probe.send(command) == [], "one that was overtaken gets no answer"
    probe.hello()
    assert probe.send(command)[0].report.code is Code.NO_SESSION
    assert len(board.edges(pin.VALVE)) == 2


def test_sequence_numbers_wrap(probe, board):
    for probe.sequence in 30_000, 60_000, 65_534:
        probe.ask(Renew())
    assert probe.job(FAN, 1) is Code.OK and probe.sequence == 0 and board.level(pin.FAN)


def test_a_recorded_conversation_does_nothing_after_a_reboot(probe, board):
    recording = frame(encode(1234, 0, Hello())), probe.framed(Job(VALVE, 1, 1, 5000))
    board.order("power")
    probe.wait(333)
    assert [type(probe.send(each, 50)[0].report).__name__ for each in recording] == ["Welcome", "Result"]
    assert board.changes == []


def test_a_command_that_was_held_up_is_refused(probe, board):
    command = probe.framed(Job(VALVE, 1, 1, 5000))
    probe.wait(6100)
    assert probe.send(command)[0].report.code is Code.NO_SESSION and board.changes == []


def test_the_thermostat_holds_its_band_and_its_minimum_cycle(probe, board):
    board.temperature, board.heats = 20.0, True
    probe.job(HEATER, 2100)
    probe.keep(240)
    edges = board.edges(pin.HEATER)
    settled = [degrees for at, degrees in board.temperatures if at > edges[1]]
    assert len(edges) >= 5 and min(b - a for a, b in itertools.pairwise([0, *edges])) >= 20_000 - SLACK
    assert 20.3 < min(settled) < 20.7 and 21.3 < max(settled) < 21.7


def test_a_jumpy_sensor_cannot_make_the_heater_chatter(probe, board):
    probe.job(HEATER, 2100)
    for board.temperature in [15, 27, 15] * 25:
        probe.keep(1)
    gaps = [b - a for a, b in itertools.pairwise([0, *board.edges(pin.HEATER)])]
    assert len(gaps) >= 3 and min(gaps) >= 20_000 - SLACK


def test_the_cut_out_does_not_wait_and_holds_until_it_is_cool(probe, board):
    heating(probe)
    board.temperature = 41
    probe.wait(300)
    state = probe.states[HEATER]
    assert (board.level(pin.HEATER), state.status, state.fault) == (0, JobStatus.FAILED, Fault.OVERHEATED)
    for board.temperature, code in (35, Code.FAULT), (None, Code.FAULT), (35, Code.FAULT), (29, Code.OK):
        probe.wait(300)
        assert probe.job(HEATER, 3000) is code


@pytest.mark.parametrize("reading", [None, 400], ids=["open", "shorted"])
def test_a_failed_sensor_stops_the_heater(probe, board, reading):
    heating(probe)
    board.temperature = reading
    probe.wait(300)
    assert (board.level(pin.HEATER), probe.states[HEATER].value) == (0, UNKNOWN)
    assert probe.job(HEATER, 2500) is Code.FAULT and probe.states[HEATER].fault is Fault.SENSOR


def test_stopping_does_not_wait_for_the_cycle_and_keeps_the_setpoint(probe, board):
    heating(probe)
    state = probe.ask(Stop(HEATER, 1900)).state
    assert (board.level(pin.HEATER), state.status, state.target) == (0, JobStatus.STOPPED, 1900)


def test_the_dimmer_fades_from_where_it_is(probe, board):
    def after(ms):
        probe.wait(ms)
        return board.duty

    probe.job(LAMP, 80, detail=2000)
    assert [after(480), after(500), after(1100)] == pytest.approx([0.2, 0.4, 0.8], abs=0.02)
    assert probe.states[LAMP].value == 80
    probe.job(LAMP, 0, detail=1000)
    assert [after(480), after(600)] == pytest.approx([0.4, 0], abs=0.02)
    assert probe.states[LAMP].status is JobStatus.DONE
    for level in 1, 33, 100:
        probe.job(LAMP, level)
        assert probe.states[LAMP].value == level and after(10) == pytest.approx(level / 100, abs=0.01)


def test_the_counter_counts_with_no_session_and_ignores_bounce(probe, board):
    board.pulse(250)
    probe.wait(7000)
    board.pulse(250)
    bounce = [f"set {pin.METER} 0", "run 0", f"set {pin.METER} 1", "run 0"] * 3
    board.order(*bounce, f"set {pin.METER} 0", "run 5", *bounce, "run 5")
    probe.hello()
    assert probe.state(WATER).value == 501


def test_inputs_are_reported_when_they_change(probe, board):
    probe.wait(1100)
    board.order("adc 1 26214", f"set {pin.DOOR} 1", "run 5", f"set {pin.DOOR} 0")
    probe.wait(1100)
    assert probe.states[SOIL].value == pytest.approx(40_000, abs=200)
    assert DOOR not in probe.states, "a glitch is no change"
    board.order(f"set {pin.DOOR} 1")
    probe.wait(50)
    assert probe.states[DOOR].value == 1


def test_noise_and_cut_frames_move_nothing_and_the_next_frame_is_found(probe, board):
    chance, command = random.Random(1), probe.framed(Job(VALVE, 1, 1, 5000))
    banners = [b"ets Jul 29 2019 rst:0x1 (POWERON_RESET)\r\n", b"AT+GCAP\r", b"\x03\x04\x01", b"\xff" * 300, bytes(300)]
    cuts = [command[:size] for size in range(len(command) - 1)] + [command[size:] for size in range(2, len(command))]
    flips = [command[:at] + bytes([command[at] ^ 1 << at % 8]) + command[at + 1 :] for at in range(1, len(command) - 1)]
    for junk in [*banners, *cuts, *flips, *(chance.randbytes(100) for _ in range(20))]:
        assert probe.send(junk + b"\0?", 5 + len(junk) // 8) == []
    assert board.changes == []
    assert probe.send(command)[0].report.code is Code.OK and board.level(pin.VALVE)


def test_a_flood_does_not_keep_a_lease_from_lapsing(probe, board):
    probe.job(FAN, 1, lease=500)
    chance = random.Random(2)
    for _ in range(8):
        probe.send(chance.randbytes(1200), 100)
    on, off = board.edges(pin.FAN)
    assert off - on == pytest.approx(500, abs=SLACK)


def test_another_version_is_told_this_one_and_moves_nothing(probe, board):
    probe.send(frame(b"\x02" + encode(probe.session, 1, Job(VALVE, 1, 1, 5000))[1:]))
    assert b"\x01\x80" in probe.payloads and board.changes == []


def test_a_malformed_request_is_refused_and_an_echo_ignored(probe, board):
    job = encode(probe.session, 1, Job(VALVE, 1, 1, 5000))
    assert probe.send(frame(job[:-1]))[0].report.code is Code.MALFORMED
    assert probe.send(frame(b"\x01\x7f" + encode(probe.session, 2, Renew())[2:]))[0].report.code is Code.MALFORMED
    assert probe.send(frame(probe.payloads[-1]) + frame(b"\x02\x80") + frame(b"\x01\x04\x00")) == []
    assert board.changes == []
