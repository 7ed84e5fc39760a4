"""The real `engine` follows phones over its own broker, a secret URL and a cable. It runs in a network namespace."""

import json
import socket
import sys
import urllib.error
import urllib.request
from pathlib import Path

from paho.mqtt import publish

from hub.sensing.lan_probe import PORT
from tests.support.daemon import Daemon, eventually
from tests.support.two_networks import HERE, HUB, hub_machine, ip

SETTINGS = f"""
[web]
host = "{HUB}"
[discovery]
enabled = false
[home]
latitude = 52.4
longitude = 4.9
[mqtt]
listen = "{HUB}"
username = "house"
password_file = "password"
"""
PEOPLE = f"""
[person.by_app]
trackers = ["parent_phone"]
[person.by_url]
[person.by_wifi]
trackers = ["10.77.0.3"]
away_after = "1s"
[person.by_wifi_asleep]
trackers = ["{HERE}"]
"""
LATITUDE = "52.40031"


def call(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status
    except urllib.error.HTTPError as error:
        return error.code


def play(hub):
    def becomes(name, home):
        eventually(lambda: {it["name"]: it["home"] for it in hub.ask("people.list")["people"]}[name] is home, 90)

    def locate(latitude):
        message = json.dumps({"_type": "location", "lat": latitude, "lon": 4.9, "acc": 10})
        login = {"username": "house", "password": "sesame"}
        publish.single("owntracks/parent/phone", message, qos=1, retain=True, hostname=HUB, auth=login)

    hub.start()
    eventually(lambda: hub.ask("status") and "mqtt" in str(hub.ask("plugins.list")))
    locate(float(LATITUDE))
    hub.activate(PEOPLE)
    becomes("by_app", True)
    becomes("by_wifi", True)
    ip("addr del 10.77.0.3/24 dev cable")

    urls = hub.json("people", "url", "by_url")
    secret = urls["home"].split("/")[-2]
    assert call(urls["home"].replace(secret, "0" * 40)) == 404
    assert call(urls["home"]) == 200
    hub.kill()
    hub.start()
    becomes("by_url", True)
    becomes("by_app", True)  # although the broker has lost the message
    assert call(urls["away"]) == 200
    becomes("by_url", False)
    assert 429 in [call(urls["away"]) for _ in range(25)]
    hub.engine("people", "revoke", "by_url")
    assert call(urls["home"]) == 404
    becomes("by_url", None)

    becomes("by_wifi_asleep", True)
    becomes("by_wifi", False)
    locate(float(LATITUDE))
    print(hub.engine("people"))
    assert hub.stop() == 0
    for file in filter(Path.is_file, hub.directory.rglob("*")):
        assert not [each for each in (secret, LATITUDE) if each.encode() in file.read_bytes()], file


def main(folder):
    with hub_machine(folder) as program, Daemon(folder / "hub", program=program) as hub:
        (hub.directory / "engine.toml").write_text(SETTINGS)
        (hub.directory / "password").write_text("sesame")
        ip("addr add 10.77.0.3/24 dev cable")
        # A full queue drops each new connection, as a sleeping phone does, while ARP is still answered.
        with socket.create_server((HERE, PORT), backlog=0), socket.create_connection((HERE, PORT)):
            play(hub)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
