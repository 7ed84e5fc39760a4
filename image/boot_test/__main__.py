"""The story, in chapters. `--board raspi3b` plays the first on QEMU's Raspberry Pi, which gets no network."""

import argparse
import contextlib
import itertools
import json
import subprocess
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from image.boot_test import parcels
from image.boot_test.board import BUILD, DIST, Board, until
from image.boot_test.house import Browser, Lamp
from image.boot_test.zigbee import ZigbeeStick

PASSWORD, NEW_PASSWORD, WIFI_PASSWORD = "chosen on the page", "wrïtten on the card", 'back\\slash # "quote'
GOAL = '[porch]\nmaintain = "porch.on"\nyield_for = "0s"\n'
STICK_GOAL = '[stick]\ntemplate = "filesystem.file/v1"\nwith = { path = "note.txt", content = "From the hub." }\n'
KETTLE_GOAL = '[kettle]\nmaintain = "kettle.on"\nyield_for = "0s"\n'
CHAPTERS = "zigbee", "inspection", "usb_stick", "power_cuts", "updates", "matter"
MATTER_MEBIBYTES = 1024
MATTER_PID = "systemctl show -P MainPID engine-matter-server"
STARTED = time.monotonic()


def say(text: str, shown: str = "") -> None:
    minutes, seconds = divmod(round(time.monotonic() - STARTED), 60)
    print(f"{minutes:2}:{seconds:02} {text}", flush=True)
    if shown:
        print(textwrap.indent(shown, "        "), flush=True)


class Story:
    def __init__(self, board: Board) -> None:
        self.board, self.browser = board, Browser(board.http_port, "attic.local")
        self.lamp: Lamp

    def first_start(self) -> None:
        board = self.board
        board.flash()
        say(f"Flashed engine-hub.img.xz, {(DIST / 'engine-hub.img.xz').stat().st_size / 1e6:.0f} MB, on a 4 GiB card.")
        setup = board.read_from_card("engine-setup.txt")
        typed = {
            "wifi_name": "Café",
            "wifi_password": WIFI_PASSWORD,
            "country": "nl",
            "timezone": "Europe/Amsterdm",
            "ssh_key": board.key.with_suffix(".pub").read_text().strip(),
        }
        for name, value in typed.items():
            setup = setup.replace(f"\n{name} =", f"\n{name} = {value}")
        board.write_to_card("engine-setup.txt", setup)
        board.write_to_card("rpi-preseed.toml", 'config_version = "1.0"\n[system]\nhostname = "attic"\n')
        board.power_on()
        if board.model == "virt":
            packer = ThreadPoolExecutor(1)  # QEMU leaves a core free
            self.broken_update = packer.submit(parcels.broken_update, board.folder)
            self.good_update = packer.submit(parcels.good_update, board.folder)
            until("the page answers", self.browser.answers)
            say("The page answers as attic.local.")
        else:
            until("the hub logs its start", lambda: board.data_holds(b"Its page is at http://attic.local"))
            say("The log on the card says that the hub runs, as attic.local.")

        assert WIFI_PASSWORD.encode() not in board.boot_partition()
        note = board.read_from_card("engine-setup-problems.txt")
        assert "'Europe/Amsterdam'" in note
        say("The Wi-Fi password is gone from the card, and the misspelt time zone left a note:", note.splitlines()[2])

    def claim(self) -> None:
        browser = self.browser
        assert browser.request("/api/v1/status")[0] == 401
        assert browser.submit("/claim", password=PASSWORD) == 303
        assert browser.submit("/claim", password="a latecomer's") == 409
        say("Claimed it over HTTP without a code. A second claim is refused.")

    def first_goal(self) -> None:
        board, browser = self.board, self.browser
        stranger = Lamp(board.mqtt_port, "engine", "a guess")
        until("the broker refuses a wrong password", lambda: stranger.refused)
        stranger.unplug()
        username, password = (browser.field("/settings/broker", f'id="c-{each}"') for each in ("username", "password"))
        self.lamp = Lamp(board.mqtt_port, username, password)
        browser.token = board.ssh("engine token create boot-test")
        until("the lamp appears", lambda: "porch" in json.dumps(browser.api("devices")))
        say("A lamp joined with the credentials that the page shows. A wrong password is refused.")
        browser.api("setup", files={"porch.toml": GOAL}, activate=True)
        self.see_goal_kept()
        self.lamp.lose_power()
        self.lamp.report()
        self.see_goal_kept()
        say("The goal switched it on, and again after it went off. ssh engine status:", board.ssh("engine status"))

        used, total = self.memory()
        assert used < 256
        say(f"Memory in use: {used} MiB of {total}, and the kernel has reserved {board.mebibytes - total} more.")

    def memory(self) -> tuple[int, int]:
        """MiB in use, and in all."""
        memory = dict(line.split()[:2] for line in self.board.ssh("cat /proc/meminfo").splitlines())
        total, available = (int(memory[each]) // 1024 for each in ("MemTotal:", "MemAvailable:"))
        return total - available, total

    def zigbee(self) -> None:
        board, browser, stick = self.board, self.browser, ZigbeeStick()
        board.plug_in_serial(stick.port)
        port = until("the stick has a name", lambda: board.ssh("ls /dev/serial/by-id/* 2>/dev/null || true"))
        settings = f'[zigbee]\nport = "{port}"\nradio = "deconz"\n'
        board.ssh("cp hub/engine.toml . && cat >>hub/engine.toml && sudo systemctl restart engine", input=settings)
        until("the Zigbee network runs", self.zigbee_runs)
        process = board.ssh("ps -o cgroup:40=,rss=,args= -C python | grep environments/zigbee | cut -c-110")
        assert "engine.service" in process
        say(f"The Zigbee process runs in the service's sandbox, and speaks to a simulated stick at {port}:", process)

        browser.api("zigbee/permit", seconds=250)
        until("the plug appears", lambda: "kettle" in json.dumps(browser.api("devices")))
        browser.api("setup", files={"zigbee.toml": KETTLE_GOAL}, activate=True)
        until("the plug is on", lambda: stick.plug_is_on)
        say(f"A plug joined, and a goal switched it on. Memory in use: {self.memory()[0]} MiB.")

        board.pull_serial()
        until("the hub misses the stick", lambda: not self.zigbee_runs())
        board.plug_in_serial(stick.port)
        until("the Zigbee network runs again", self.zigbee_runs)
        stick.switch_plug_off()
        time.sleep(1)
        until("the plug is on again", lambda: stick.plug_is_on)
        say("The stick was pulled and put back, and the goal is still kept.")

        browser.api("goals/retire", name="kettle")
        board.ssh("mv engine.toml hub && rm -f hub/goals/zigbee.toml && sudo systemctl restart engine")
        board.pull_serial()
        self.see_goal_kept()

    def zigbee_runs(self) -> bool:
        return self.browser.request("/api/v1/zigbee", Authorization=f"Bearer {self.browser.token}")[0] == 200

    def matter(self) -> None:
        board = self.board
        if board.mebibytes < MATTER_MEBIBYTES:
            assert "5580" not in board.ssh("ss -Hltn")
            [_, warning] = self.connect_to_matter_server("matter.add")[0]["items"]
            assert "too little" in warning["text"]
            say("The form for Matter:", warning["text"])
            self.restart_with(MATTER_MEBIBYTES)
        assert board.ssh("systemctl show -P ActiveState engine-matter-server") == "inactive"
        steps = self.connect_to_matter_server("matter.setup")
        assert any("is connected" in str(step.get("notice")) for step in steps), steps
        about = json.loads(board.ssh("busybox wget -q -O - http://127.0.0.1:5580/info"))
        listening = board.ssh("ss -Hltn | grep -o '[^ ]*:558[01]' | sort")
        assert listening.split() == ["127.0.0.1:5580", "127.0.0.1:5581"]
        say(f"The Matter Server was off, and the form started it, on loopback. In use: {self.memory()[0]} MiB.")

        first_pid = board.ssh(MATTER_PID)
        board.ssh("engine backup matter.zip && busybox unzip -l matter.zip | grep matter-server/chip.json")
        board.ssh("sudo systemctl stop engine && engine restore matter.zip && sudo systemctl start engine")
        until("the Matter Server starts anew", lambda: board.ssh(MATTER_PID) not in (first_pid, "0"))
        self.see_goal_kept()
        again = json.loads(board.ssh("busybox wget -q -O - http://127.0.0.1:5580/info"))
        assert again["compressed_fabric_id"] == about["compressed_fabric_id"]
        say("Its keys are in a backup, and after a restore it has the same network.")
        log = board.ssh("journalctl --boot --unit engine-matter-server")
        assert log.count("Fetching the latest PAA root certificates from DCL") >= 2
        say("With no internet it started all the same, and tried again for the makers' certificates.")
        board.ssh("sed -i '/^\\[matter\\]/a enabled = false' hub/engine.toml")

    def connect_to_matter_server(self, flow: str) -> list[Any]:
        """The steps that the flow shows when it is given the appliance's own server."""
        shown = self.board.ssh(f"engine flows run {flow} --json || true", input="127.0.0.1:5580\n")
        return [json.loads(line) for line in shown.splitlines() if line.startswith("{")]

    def restart_with(self, mebibytes: int) -> None:
        self.board.ssh("sync")
        self.board.cut_power()
        self.board.mebibytes = mebibytes
        self.board.power_on()
        self.see_goal_kept()

    def see_goal_kept(self) -> None:
        until("the page answers", self.browser.answers)
        until("the lamp is on", lambda: self.lamp.on)
        until("the goal is met", lambda: self.browser.api("status")["goals"][0]["status"] == "monitoring")

    def inspection(self) -> None:
        board, browser = self.board, self.browser
        assert board.ssh("systemctl is-system-running --wait || systemctl --failed") == "running"
        mounts = board.ssh("findmnt -n -t ext4,vfat -o TARGET,VFS-OPTIONS,SIZE --list")
        assert [(line.split()[0], line.split()[1][:2]) for line in mounts.splitlines()] == [("/", "ro"), ("/var", "rw")]
        assert board.ssh("cat /sys/class/watchdog/watchdog0/state") == "active"
        say("No unit failed, and the hardware watchdog is active. Mounted:", mounts)
        say("Exposure:", board.ssh("systemd-analyze security --threshold=25 engine | tail -n 1"))
        no_key = board.ssh_command("-oPubkeyAuthentication=no", "127.0.0.1", "true")
        assert "Permission denied (publickey)" in subprocess.run(no_key, capture_output=True, text=True).stderr
        greeting = board.ssh("bash -lic 'COMP_WORDS=\"engine doc\" COMP_CWORD=1 _ENGINE_COMPLETE=bash_complete engine'")
        assert "http://attic.local/" in greeting and greeting.endswith("plain,doctor")
        say("ssh takes only keys, and completes commands. Its greeting:", greeting.rpartition("\n")[0])
        board.ssh("/opt/engine-hub/bin/python -I -c 'import integrations.esphome.link'")
        say("ESPHome's libraries load.")
        findings = board.ssh("engine doctor")
        assert "nothing has confirmed that" in findings  # no time server, and a hardware clock that has lost the date
        say("engine doctor:", findings)

        assert browser.submit("/system/arming", csrf=browser.csrf(), password="not the password") == 403
        assert browser.submit("/system/arming", csrf=browser.csrf(), password=PASSWORD) == 303
        wheel = parcels.plugin(board.folder)
        self.send(wheel, f"cat >{wheel.name} && engine-pip install --no-index ./{wheel.name}")
        say("Armed Homey from the page, and added a plugin with engine-pip.")

        board.ssh("kill -STOP $(systemctl show -P MainPID engine)")
        until("systemd restarts the hub", lambda: board.ssh("systemctl show -P NRestarts engine") == "1")
        self.see_goal_kept()
        say("A frozen hub was restarted by its watchdog.")

    def send(self, file: Path, command: str) -> str:
        with file.open("rb") as content:
            return self.board.ssh(command, stdin=content)

    def usb_stick(self) -> None:
        board, browser = self.board, self.browser
        settings = '[filesystem]\nfolder = "/media/usb"\nlook_every = 10\n'
        board.ssh("cat >>hub/engine.toml && sudo systemctl restart engine", input=settings)
        self.see_goal_kept()
        board.plug_in_stick(self.broken_update.result())
        browser.api("setup", files={"stick.toml": STICK_GOAL}, activate=True)
        self.see_note_on_stick()
        say("A USB stick mounted itself, and a goal wrote to it. engine backup:", board.ssh("engine backup /media/usb"))

    def see_note_on_stick(self) -> None:
        until("the note is on the stick", lambda: self.board.ssh("cat /media/usb/note.txt || true") == "From the hub.")

    def power_cuts(self) -> None:
        board, browser = self.board, self.browser
        for cut in 1, 2, 3:
            confirmed: list[str] = []
            writer = threading.Thread(target=self.keep_writing, args=(f"cut{cut}", confirmed))
            churn = "while dd if=/dev/zero of=churn bs=64k count=64 conv=fsync status=none; do rm churn; done"
            quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(board.ssh_command("127.0.0.1", churn), **quiet) as churning:
                time.sleep(15)
                writer.start()
                while len(confirmed) < 6 + 3 * cut and writer.is_alive():
                    time.sleep(0.01)
                assert writer.is_alive() and churning.poll() is None
                board.cut_power()
            writer.join()
            self.lamp.lose_power()
            if cut == 2:
                board.write_to_card("engine-setup.txt", f"Password = {NEW_PASSWORD}\n")
            board.power_on()
            self.see_goal_kept()
            assert set(confirmed) <= set(browser.api("flags")["flags"])
            browser.api("log/verify")
            say(f"Power cut {cut}, in mid-write: the goal is kept, with all {len(confirmed)} confirmed changes.")
        assert browser.submit("/login", password=PASSWORD) == 401
        assert browser.submit("/login", password=NEW_PASSWORD) == 303
        assert NEW_PASSWORD.encode() not in board.boot_partition()
        say("A password written on the card took the old one's place.")
        board.ssh("rm /media/usb/note.txt")
        self.see_note_on_stick()
        say("The hub also writes to a stick that was in when it started.")

    def keep_writing(self, prefix: str, confirmed: list[str]) -> None:
        with contextlib.suppress(OSError):
            for count in itertools.count():
                self.browser.api("flags/set", flag=f"{prefix}_{count}", value=True)
                confirmed.append(f"{prefix}_{count}")

    def updates(self) -> None:
        board, browser = self.board, self.browser
        flags = browser.api("flags")
        refusal = self.send(parcels.foreign_update(board.folder), "engine update - 2>&1; echo exit status $?")
        assert "not signed with the key" in refusal and refusal.endswith("exit status 3")
        say("An update signed with another key:", refusal)

        assert browser.upload("/system/update", self.good_update.result()) == 303
        self.see_update_end("The update to test-good succeeded", flags)
        board.starts += 1
        assert board.slots_started().endswith("AB")
        say("A good update, from the page: slot B runs, with data, arming and plugin.", board.ssh("engine update"))

        say("A broken update, from the stick:", board.ssh("engine update /media/usb/broken.raucb"))
        self.see_update_end("test-broken did not prove healthy", flags)
        board.starts += 2
        assert board.slots_started().endswith("ABAB")
        outcome = board.ssh("engine update")
        assert "Version test-good is running" in outcome and "Its data is as it was before" in outcome
        say("It moved the store to a newer format and crashed. Slot B is back, and keeps the goal:", outcome)

    def see_update_end(self, text: str, flags: object) -> None:
        board, browser, starts = self.board, self.browser, self.board.slots_started()
        until("the board restarts", lambda: board.slots_started() != starts)
        self.lamp.lose_power()
        until(f"the page says: {text}", lambda: text in browser.request("/system", timeout=20)[1])
        self.see_goal_kept()
        assert browser.api("flags") == flags
        assert "Homey is armed." in browser.page("/system/arming")
        assert browser.api("plugins/inspect?name=guest")["id"] == "example.guest"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", choices=("virt", "raspi3b"), default="virt")
    parser.add_argument("--memory", type=int, default=512, metavar="MIB")
    parser.add_argument("--chapters", nargs="*", choices=CHAPTERS, default=CHAPTERS, help="those after the first goal")
    chosen = parser.parse_args()
    model = chosen.board
    if not (DIST / "engine-hub.img.xz").exists():
        parser.error("there is no image yet; run: make image")
    story = Story(Board(model, BUILD / f"boot-test-{model}", chosen.memory))
    chapters = [story.claim, story.first_goal, *(getattr(story, name) for name in chosen.chapters)]
    try:
        story.first_start()
        for chapter in chapters if model == "virt" else ():
            if story.board.mebibytes != chosen.memory:
                story.restart_with(chosen.memory)
            chapter()
            assert len(story.board.slots_started()) == story.board.starts, "the board reset itself"
    except Exception as failure:
        story.board.save_journal()
        failure.add_note(f"The card, the console's log and the journal are in {story.board.folder}")
        raise
    finally:
        story.board.cut_power()
    say("Passed." if chosen.chapters == CHAPTERS else "The chosen chapters passed.")


if __name__ == "__main__":
    main()
