import pytest

from tests.support.installed import install_wheel
from tests.support.model import Server

pytestmark = pytest.mark.slow
HALL = "goals/hall.toml"


def test_from_an_installed_wheel_it_leaves_uncommitted_work_byte_for_byte(repo, tmp_path, monkeypatch):
    repo.program = install_wheel(tmp_path / "installed") / "engine"
    repo.env.pop("PYTHONPATH", None)
    monkeypatch.chdir(repo.top)
    assert repo.git("status", "--short", "--ignored") == f" M {HALL}\nMM secret\n?? new\n!! a.log"
    before = repo.checkout()

    assert repo.receipt("check", "--json")["contract_id"] == "linger"
    delivered = repo.deliver(f"sed -i s/2m/5m/ {HALL}")["candidate_ref"]
    assert repo.deliver("echo x > secret", status=8)["candidate_ref"] is None
    with Server() as model:
        (repo.hub_dir / "engine.toml").write_text(model.settings)
        calls = {"tool": "read", "path": HALL}, {"tool": "replace", "path": HALL, "old": "2m", "new": "9m"}
        model.says(*({"call": each} for each in (*calls, {"tool": "done"})))
        attempted = repo.receipt("attempt")["candidate_ref"]

    assert repo.git("show", f"{delivered}:{HALL}").endswith('linger = "5m"')
    assert repo.git("show", f"{attempted}:{HALL}").endswith('linger = "9m"')
    assert repo.candidates() == sorted([delivered, attempted])
    assert repo.checkout() == before
