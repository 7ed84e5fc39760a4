"""The records that are made quickly, and the request that remembers its hash, behave as plain ones do."""

import copy
import dataclasses
import pickle

import pytest

from engine_sdk import ActionRequestV1, Move, artifact_sha256, canonical_data
from engine_sdk.frozen import quick_init


def request(parameters):
    return ActionRequestV1("r", "p", "g", "plugin", "t", "e", "c", "f", parameters, "s", 1, 1, (), "k", "")


def test_a_quick_record_is_still_frozen_and_has_defaults_of_its_own():
    one, other = Move("lamp", "home.light", {}), Move(entity_id="lamp", capability_family="home.light", parameters={})
    assert one == other and one.on_release == {} and one.on_release is not other.on_release
    assert dataclasses.replace(one, on_release={"on": False}).on_release == {"on": False}
    with pytest.raises(dataclasses.FrozenInstanceError):
        one.entity_id = "heater"
    with pytest.raises(TypeError, match="parameters"):
        Move("lamp", "home.light")


def test_a_class_that_checks_itself_keeps_its_own_init():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Checked:
        def __post_init__(self):
            pass

    with pytest.raises(TypeError):
        quick_init(Checked)


@pytest.mark.parametrize("altered", [{"level": 2}, {"level": True}, {"level": 1.0}, {"on": True}, {"level": [1]}])
def test_a_change_to_the_parameters_changes_the_hash(altered):
    asked = request({"level": 1})
    before = asked.sha256
    asked.parameters.update(altered)
    assert before != asked.sha256 == artifact_sha256(asked)


def test_a_change_deep_in_the_parameters_changes_the_hash():
    asked = request({"levels": [1]})
    before = asked.sha256
    asked.parameters["levels"].append(2)
    assert asked.sha256 != before


def test_the_remembered_hash_is_in_no_copy_and_no_json():
    asked = request({"level": 1})
    before = asked.sha256
    assert dataclasses.replace(asked, entity_id="other").sha256 != before
    assert copy.deepcopy(asked) == pickle.loads(pickle.dumps(asked)) == asked
    assert canonical_data(asked).keys() == {field.name for field in dataclasses.fields(asked)}
