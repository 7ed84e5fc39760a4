"""The frame parsers on both sides. FUZZ_ROUNDS and FUZZ_SEED in the environment make a longer or another run."""

import contextlib
import os
import random

import pytest

from firmware_bridge.frames import MAX_PAYLOAD, Deframer, Noise, frame
from firmware_bridge.messages import VERSION, Job, ProtocolError, Renew, decode, encode
from firmware_bridge.micropython.engine_controller import frames as theirs
from firmware_bridge.micropython.engine_controller.controller import Controller
from integrations.controller import channels, words
from integrations.simulator.arm import Arm, Sight, Table
from tests.firmware.rig import toolchain

ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", "5000")), int(os.environ.get("FUZZ_SEED", "1"))


def damaged(data, chance):
    at = chance.randrange(1, len(data) - 1)
    flipped = data[:at] + bytes([data[at] ^ chance.randrange(1, 256)]) + data[at + 1 :]
    return chance.choice([flipped, data[:at] + b"\0", data[:at] + data[at + 1 :], chance.randbytes(at * 5) + b"\0"])


@pytest.mark.peers
def test_the_arduino_library_under_the_sanitizers():
    heated, opened, lit = map(int, toolchain.call(toolchain.fuzzer(), SEED, ROUNDS * 4).split())
    assert min(heated, opened, lit) > ROUNDS / 20, "the run must get past the parser, to the outputs"


@pytest.mark.parametrize(
    ("deframer", "longest"), [(Deframer, MAX_PAYLOAD), (theirs.Deframer, 43)], ids=["hub", "board"]
)
def test_exactly_the_whole_frames_are_found_however_the_bytes_arrive(deframer, longest):
    chance, whole, stream = random.Random(SEED), [], bytearray()
    for _ in range(ROUNDS):
        body = (chance.choice([0, 255, chance.randrange(256)]) for _ in range(chance.randrange(1, longest)))
        payload = bytes([VERSION, *body])
        assert theirs.frame(payload) == frame(payload)
        stream += damaged(frame(payload), chance) + frame(payload)
        whole.append(payload)
    reader, found, at = deframer(), [], 0
    while at < len(stream):
        size = chance.choice([1, 7, 64, 4096])
        found += reader.feed(bytes(stream[at : at + size]))
        at += size
    assert [each for each in found if not isinstance(each, Noise)] == whole


def test_a_payload_past_its_limit_is_noise(cap):
    longest = bytes([VERSION]) * 116
    found = Deframer().feed(frame(longest + b"x") + b"x" * 2**24 + frame(longest))
    assert [each for each in found if not isinstance(each, Noise)] == [longest]


def test_a_line_with_no_zero_in_it_is_not_hoarded():
    reader = Deframer()
    for _ in range(1000):
        assert reader.feed(b"\xff" * 4096) == []
    noise, payload = reader.feed(frame(b"ab"))
    assert len(noise.data) < 200 and payload == b"ab"


def test_nonsense_in_a_whole_frame_is_refused_or_makes_a_device():
    table, chance = Table(), random.Random(SEED)
    controller = Controller("fuzz", [Arm("arm", table), Sight("red", table)])
    [welcome] = Deframer().feed(controller.turn(1, frame(b"\x01\x01" + bytes(6))))[:1]
    asked = [b"\x01\x02" + welcome[2:6] + bytes([number, 0, number - 1]) for number in (1, 2)]
    asked.append(encode(decode(welcome).session, 3, Job(0, 1, 2, 1000)))
    samples = [welcome, *Deframer().feed(controller.turn(1, b"".join(map(frame, asked))))]
    samples += Deframer().feed(controller.turn(1, frame(encode(decode(welcome).session, 4, Renew()))))
    reports = {}
    for _ in range(ROUNDS * 4):
        payload = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 3)):
            payload[chance.randrange(len(payload))] = chance.choice([0, 1, 3, 5, 7, 128, 255, ord("|")])
        with contextlib.suppress(ProtocolError):
            if heard := decode(bytes(payload[: chance.choice([200, 200, chance.randint(2, 40)])])):
                words.message(heard.report, ())
                reports.setdefault(type(heard.report).__name__, []).append(heard.report)
    assert {name for name, each in reports.items() if len(each) > 100} == {"Welcome", "Channel", "Result", "State"}
    for channel in reports["Channel"]:
        state, entity = chance.choice(reports["State"]), channels.entity_of("board", "fuzz", "port", channel)
        assert channels.readings_of(channel, state).keys() <= entity.properties.keys()
        words.doing(channel, state)
        words.span(channel)
