"""What can be checked of the appliance without building it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
UNITS = SOURCE / "image/root/etc/systemd/system"


def run(*command):
    ran = subprocess.run(command, cwd=SOURCE, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr


def test_every_script_passes_shellcheck():
    files = [each for folder in ("image", "systemd") for each in (SOURCE / folder).rglob("*") if each.is_file()]
    scripts = [each for each in files if re.match(rb"#!/bin/|# shellcheck", each.read_bytes())]
    assert len(scripts) > 10
    run("shellcheck", "--external-sources", *scripts)


def test_systemd_understands_every_unit(tmp_path):
    units = tmp_path / "etc/systemd/system"
    shutil.copytree("/lib/systemd/system", tmp_path / "usr/lib/systemd/system", symlinks=True)
    shutil.copytree(UNITS, units)
    shutil.copy(SOURCE / "systemd/engine.service", units)
    ours = [each for each in units.iterdir() if each.is_file()]
    for program in re.findall(r"^Exec\w+=\+?/(\S+)", "".join(each.read_text() for each in ours), re.MULTILINE):
        (tmp_path / program).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / program).touch(0o755)

    said = run("systemd-analyze", "verify", f"--root={tmp_path}", "--recursive-errors=no", "--man=no", *ours)

    assert "engine" not in said.replace(str(tmp_path), "")


@pytest.mark.parametrize("unit", [SOURCE / "systemd/engine.service", UNITS / "engine-matter-server.service"])
def test_a_services_exposure_is_at_most_two_and_a_half(unit):
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
