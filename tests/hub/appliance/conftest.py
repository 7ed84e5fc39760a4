import pytest

from hub.appliance.machine import ApplianceSystem


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sync", lambda: None)  # it would wait for every disk of the machine that runs the tests
    machine = ApplianceSystem(tmp_path / "system", tmp_path / "hub")
    machine.system_dir.mkdir()
    machine.hub_dir.mkdir()
    machine.furnish()
    return machine
