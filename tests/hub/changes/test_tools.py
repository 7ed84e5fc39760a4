import json
import subprocess

import pytest

from hub.changes import protocol
from hub.changes.tools import LoopBreaker
from hub.errors import Cause, Refusal
from tests.support.model import SILENCE, Raw, Server

HALL = "goals/hall.toml"


def request(repo, operation, **keys):
    whole = {"version": 1, "operation": operation, "repo": str(repo.top), "contract": str(repo.contract)} | keys
    return json.dumps(whole).encode()


def ask(repo, operation, **keys):
    return protocol.answer(request(repo, operation, **keys))


def replace(repo, old, new, path=HALL, **keys):
    revision = ask(repo, "read", path=HALL)["revision"]
    return ask(repo, "replace", **{"path": path, "revision": revision, "old": old, "new": new} | keys)


def test_a_replacement_keeps_the_bom_the_line_ends_and_the_mode(repo):
    repo.write({HALL: "\ufeffone\r\ntwo\r\n"})
    (repo.top / HALL).chmod(0o750)
    assert ask(repo, "read", path=HALL)["text"] == "one\ntwo\n"
    assert replace(repo, "one\ntwo", "één\n2")["revision"] == ask(repo, "read", path=HALL)["revision"]
    assert (repo.top / HALL).read_bytes() == "\ufefféén\r\n2\r\n".encode()
    assert (repo.top / HALL).stat().st_mode & 0o777 == 0o750


def test_a_file_at_its_limit_and_past_it(repo, cap):
    repo.write({HALL: "a".ljust(2**20), "goals/large.toml": "a".ljust(2**20 + 1)})
    assert replace(repo, "a", "b")["revision"]
    assert replace(repo, "b", "cc")["cause"] == "INVALID_VALUE"
    assert "larger than 1 MiB" in str(ask(repo, "read", path="goals/large.toml"))
    assert (repo.top / HALL).read_text() == "b".ljust(2**20)


def test_a_refused_replacement_changes_nothing(repo):
    repo.write({HALL: "aaa b"})
    (repo.top / "goals/link.toml").symlink_to("../secret")
    (repo.top / "goals/folder.toml").symlink_to("..")
    before = repo.checkout()
    assert replace(repo, "b", "c", revision="stale")["cause"] == "CONFLICT"
    assert replace(repo, "b", "c", "goals/absent.toml")["cause"] == "UNKNOWN_NAME"
    assert replace(repo, "b", "c" * 2**20)["cause"] == "INVALID_VALUE"
    for old in "aa", "z", "":
        assert replace(repo, old, "c")["cause"] == "BAD_ANCHOR"
    for path in (
        "secret",
        "goals/../secret",
        "goals/link.toml",
        "goals/folder.toml/secret",
        ".git/HEAD",
        repo.top / HALL,
    ):
        assert replace(repo, "b", "c", str(path))["cause"] == "NOT_PERMITTED"
        assert ask(repo, "read", path=str(path))["cause"] == "NOT_PERMITTED"
    assert repo.checkout() == before


def test_the_protocol_answers_whatever_it_is_sent_with_one_object(repo):
    for bad in b"", b"[" * 9999, b"\xff", request(repo, "merge"), request(repo, "check", version=2):
        assert protocol.answer(bad)["cause"] == "INVALID_VALUE"
    assert ask(repo, "check", contract="a\0")["cause"] == "INVALID_VALUE"
    assert protocol.answer(b"\xef\xbb\xbf" + request(repo, "check"))["contract_id"] == "linger"
    sent = request(repo, "read", path="secret")
    done = subprocess.run([repo.program, "change", "protocol"], input=sent, env=repo.env, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["cause"]) == (8, "NOT_PERMITTED")


def test_a_sixth_identical_call_is_refused_until_one_of_the_five_has_left_the_last_twenty():
    breaker = LoopBreaker()
    for call in [{"a": 1, "b": 2}] * 5 + list(range(15)):
        breaker.admit(call)
    for _ in range(30):
        with pytest.raises(Refusal):
            breaker.admit({"b": 2, "a": 1})
    breaker.admit("another")
    breaker.admit({"b": 2, "a": 1})


def call(tool, **keys):
    return {"call": {"tool": tool, **keys}}


READ, DONE, EDIT = call("read", path=HALL), call("done"), call("replace", path=HALL, old="2m", new="5m")


@pytest.fixture
def model(repo):
    with Server() as server:
        (repo.hub_dir / "engine.toml").write_text(server.settings)
        yield server


def test_a_model_recovers_from_refusals_and_is_shown_nothing_outside_the_contract(repo, model):
    model.says(EDIT, call("read", path="secret"), "no JSON", READ, EDIT, EDIT, DONE)
    ref = repo.receipt("attempt")["candidate_ref"]
    assert repo.git("show", f"{ref}:{HALL}").endswith('linger = "5m"')
    told = [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "user"]
    assert [each.startswith("Refused") for each in told[1:]] == [True, True, True, False, False, True]
    assert "secret" not in told[0]
    assert "hunter2" not in str(model.requests)


def test_the_longest_file_that_a_model_is_shown(repo, model, cap):
    repo.write({"goals/fits.toml": "x" * 32_000, "goals/long.toml": "y" * 32_001})
    repo.commit()
    model.says(call("read", path="goals/fits.toml"), call("read", path="goals/long.toml"), READ, EDIT, DONE)
    assert repo.receipt("attempt")["candidate_ref"]
    told = str(model.requests)
    assert "x" * 32_000 in told and "yyy" not in told and "more than the 32000 characters" in told


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([call("replace", path="secret", old="hunter2", new="x"), DONE], Cause.NOT_PERMITTED),
        ([DONE], Cause.NO_CHANGE),
        ([READ], Cause.LOOP),
        (["I have fixed it."], Cause.MODEL_FAILED),
        ([READ, EDIT, Raw(429)], Cause.MODEL_FAILED),
    ],
)
def test_an_attempt_that_goes_wrong_publishes_nothing(repo, model, answers, cause):
    model.says(*answers)
    assert repo.receipt("attempt", status=cause)["cause"] == cause.name
    assert repo.candidates() == []


def test_an_attempt_ends_on_time_and_needs_a_model(repo, model):
    model.says(SILENCE)
    repo.receipt("attempt", "--timeout", "1", status=Cause.TIMED_OUT)
    (repo.hub_dir / "engine.toml").unlink()
    repo.receipt("attempt", status=Cause.NO_MODEL)
