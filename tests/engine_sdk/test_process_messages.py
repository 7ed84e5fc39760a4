"""What may cross to a plugin's own process, and which manifests may ask for one."""

from datetime import date, datetime, time
from pathlib import Path

import pytest

from engine_sdk import ContractError, Device, EntityV1, EvidenceGrade, ObservationV1, Role, load_static_manifest
from engine_sdk.flows import Field, FieldKind, Setting, Step
from engine_sdk.process.codec import decode, encode
from engine_sdk.properties import LEVEL

MANIFEST = (Path(__file__).parents[1] / "support/barn/engine-plugin.toml").read_text()


@pytest.mark.parametrize(
    "value",
    [
        EntityV1("a", "t", "light", "", {"b": LEVEL}, device=Device("d", "D"), limits={"b": (0, 1)}, role=Role.SETTING),
        ObservationV1("a", "b", "\ud800 é", 1.5, EvidenceGrade.INFERRED),
        Step(fields=(Field("k", "K", FieldKind.SECRET),), settings=(Setting(("k",), {"$": "EntityV1"}),)),
        {
            ("a", "b"): frozenset({1}),
            2: [b"\0", Path("/x"), date(2026, 1, 2), time(7), datetime.fromisoformat("2026-01-02")],
        },
    ],
)
def test_it_arrives_as_it_was_sent(value):
    assert repr(decode(encode(value))) == repr(value) and decode(encode(value)) == value


@pytest.mark.parametrize(
    "data", [b"", b"\xff", b'{"$":"Path"}', b'{"$":[]}', b'{"$":"Device"}', b'{"$":"Role","value":1}', b"[" * 10**5]
)
def test_nothing_else_can_be_made_from_a_message(data):
    with pytest.raises(ValueError):
        decode(data)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[process]", '[process]\nrequirements = "absent.txt"', "absent.txt"),
        ("[process]", "[process]\npython = 3.12", "python"),
        ("[process]", '[process]\npython = "latest"', "python"),
        ("[plugin]", "[plugin]\nprocess = true", "table of its own"),
        ("[declarations]", '[declarations]\nspecialists = ["vet"]', "specialists"),
    ],
)
def test_a_manifest_that_cannot_have_a_process_says_why(tmp_path, old, new, said):
    (tmp_path / "engine-plugin.toml").write_text(MANIFEST.replace(old, new))
    with pytest.raises(ContractError, match=said):
        load_static_manifest(tmp_path)
