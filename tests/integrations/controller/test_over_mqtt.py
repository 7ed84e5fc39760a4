"""The MicroPython firmware with its own MQTT client, against real brokers."""

import asyncio
import contextlib
import subprocess

import pytest

from firmware_bridge.frames import frame
from firmware_bridge.messages import Hello, encode
from tests.firmware.rig.boards import FAN, pico
from tests.integrations.controller.rig import reading
from tests.support.home import installed
from tests.support.mosquitto import Mosquitto, free_port, until

pytestmark = pytest.mark.peers
LOGIN = "shed", "sécret"
TOPIC = "controllers/greenhouse"


@contextlib.contextmanager
def on_wifi(folder, port):
    (folder / "wifi_settings.py").write_text(
        f"WIFI = 'a', 'b'\nBROKER, PORT = '127.0.0.1', {port}\nLOGIN = {LOGIN!r}\nTOPIC = {TOPIC!r}\n"
    )
    (folder / "password").write_text(LOGIN[1])
    with contextlib.closing(pico(folder / "port", "over_wifi")) as board, board.in_real_time():
        yield board


def settings(port, host=""):
    login = f'port = {port}\nusername = "{LOGIN[0]}"\npassword_file = "password"\n'
    board = f'[controller.boards.greenhouse]\ntopic = "{TOPIC}"\nlease_seconds = 2\n[controller.mqtt]\n{host}{login}'
    return board if host else f"{board}[mqtt]\n{login}"


async def keep_the_fan_on(home, board):
    await until(lambda: "controller:greenhouse/fan" in home.hub.layout.entities, 60)
    await home.activate('[air]\nmaintain = "greenhouse_fan.on"')
    await until(lambda: board.level(FAN), 60)


def publish(broker, topic, payload, *options):
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-u", LOGIN[0], "-P", LOGIN[1], "-t", topic]
    subprocess.run([*command, "-s", *options], input=payload, check=True)


async def test_it_goes_safe_without_its_broker_and_loses_no_pulse(home, tmp_path):
    with Mosquitto(tmp_path / "broker", login=LOGIN) as broker, on_wifi(tmp_path, broker.port) as board:
        await home.start(settings=settings(broker.port, 'host = "127.0.0.1"\n'))
        await keep_the_fan_on(home, board)
        publish(broker, f"{TOPIC}/to", b"x" * 5000)
        publish(broker, f"{TOPIC}/from", b"\0junk\0" * 50)
        board.pulse(45)
        await until(lambda: total(home) == 0.1, 60)
        broker.stop()
        await until(lambda: not board.level(FAN), 60)
        assert "cannot be reached" in (await home.ask("controllers.show", name="greenhouse"))["problem"]
        board.pulse(45)
        broker.start()
        await until(lambda: board.level(FAN) and total(home) == 0.2, 60)
        assert await reading(home, "greenhouse_water", "water_gaps") == 0


def total(home):
    return home.hub.world.read(("controller:greenhouse/water", "water"), home.hub.clock.now()).value


async def test_a_retained_frame_is_not_obeyed(tmp_path):
    with Mosquitto(tmp_path / "broker", login=LOGIN) as broker:
        retained, live = (frame(encode(nonce, 0, Hello())) for nonce in (0x41414141, 0x42424242))
        publish(broker, f"{TOPIC}/to", retained, "-r")
        options = ["-h", "127.0.0.1", "-p", str(broker.port), "-u", LOGIN[0], "-P", LOGIN[1], "-t", f"{TOPIC}/from"]
        first = await asyncio.create_subprocess_exec("mosquitto_sub", *options, "-C", "1", stdout=subprocess.PIPE)
        with on_wifi(tmp_path, broker.port):
            async with asyncio.timeout(60):
                while first.returncode is None:
                    await asyncio.sleep(0.2)
                    publish(broker, f"{TOPIC}/to", live)
        assert b"BBBB" in await first.stdout.read()


async def test_the_embedded_broker_serves_it_too(home, tmp_path):
    home.catalog["mqtt"], port = installed()["mqtt"], free_port()
    with on_wifi(tmp_path, port) as board:
        await home.start(settings=settings(port))
        await keep_the_fan_on(home, board)
        assert (await home.ask("controllers.show", name="greenhouse"))["address"] == f"mqtt:{TOPIC}"
