import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from jsonschema import Draft4Validator
from referencing import Registry
from referencing.jsonschema import DRAFT4

from ranslice.deploy.ratios import cell_objects, members, whole_percent
from ranslice.envs.loading import load_scenario
from ranslice.errors import InputError

SCENARIOS = {sharing: load_scenario(changes={"sharing": sharing}) for sharing in ("hard", "lend")}
PART = st.floats(0, 1)


def limits(ratio):
    return [ratio["attributes"][f"rRMPolicy{kind}Ratio"] for kind in ("Dedicated", "Min", "Max")]


def test_the_largest_remainders_are_rounded_up():
    shares = np.array([[0.335, 0.336, 0.329], [0.104, 0.204, 0.0], [0.29, 0.57, 0.14], [1, 1, 2]])
    assert whole_percent(shares).tolist() == [[33, 34, 33], [11, 20, 0], [29, 57, 14], [25, 25, 50]]


@given(arrays(float, st.tuples(st.just(2), st.integers(1, 64)), elements=PART), PART)
def test_rounding_keeps_the_sum_and_moves_no_share_a_point(shares, scale):
    shares = shares * scale
    percent = whole_percent(shares)
    exact = 100 * shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)
    assert (percent.sum(axis=1) <= 100).all()
    assert np.abs(percent.sum(axis=1) - exact.sum(axis=1)).max() <= 0.5 + 1e-9
    assert np.abs(percent - exact).max() < 1
    assert not percent[shares == 0].any()


@given(arrays(float, (12, 4), elements=PART), st.sampled_from(list(SCENARIOS)))
def test_any_shares_give_ordered_ratios_that_fit_the_cell(shares, sharing):
    for cell in cell_objects(whole_percent(shares), SCENARIOS[sharing]):
        rows = [limits(ratio) for ratio in cell["RRMPolicyRatio"]]
        assert all(type(value) is int for row in rows for value in row)
        assert all(0 <= dedicated <= least <= most <= 100 for dedicated, least, most in rows)
        assert sum(least for _, least, _ in rows) <= 100


@pytest.mark.parametrize(("sharing", "expected"), [("hard", [40, 40, 40]), ("lend", [0, 40, 100])])
def test_an_object_names_its_slice_and_follows_the_sharing_mode(sharing, expected):
    identity = {"plmn": "262-003", "sst": 2, "sd": "00beef"}
    scenario = load_scenario(SCENARIOS[sharing], {"slices.web": identity})
    cell = cell_objects(np.tile([10, 40, 20, 30], (12, 1)), scenario)[3]
    video, web, *_ = cell["RRMPolicyRatio"]
    assert (cell["id"], web["id"], limits(web)) == ("cell_3", "web", expected)
    assert web["attributes"]["rRMPolicyMemberList"] == [
        {"plmnId": {"mcc": "262", "mnc": "003"}, "snssai": {"sst": 2, "sd": "00BEEF"}}
    ]
    assert video["attributes"]["rRMPolicyMemberList"][0]["snssai"] == {"sst": 1, "sd": "000001"}


def test_two_slices_may_not_share_an_identity():
    with pytest.raises(InputError, match=r"'video' and 'stream' both .* 1-000001"):
        members(load_scenario(changes={"slices.stream.sd": "000001"}))


def test_the_objects_follow_the_3gpp_schema(real_data):
    files = {
        path.name: yaml.load(path.read_bytes(), yaml.CSafeLoader)
        for path in (real_data / "spec").glob("*.yaml")
    }
    registry = Registry().with_resources((n, DRAFT4.create_resource(c)) for n, c in files.items())
    schema = {"$ref": "TS28541_NrNrm.yaml#/components/schemas/NrCellDu-Multiple"}
    validator = Draft4Validator(schema, registry=registry)
    schemas = files["TS28541_NrNrm.yaml"]["components"]["schemas"]
    own = schemas["RRMPolicyRatio-Single"]["allOf"][1]["properties"]["attributes"]["allOf"][1]
    for scenario in SCENARIOS.values():
        cells = cell_objects(np.tile([0, 100, 0, 0], (12, 1)), scenario)
        validator.validate(cells)
        attributes = cells[0]["RRMPolicyRatio"][0]["attributes"]
        # The schema lets a misspelt name pass.
        assert attributes.keys() == {*own["properties"], *schemas["RrmPolicy_-Attr"]["properties"]}
        attributes["rRMPolicyMinRatio"] = 101
        assert not validator.is_valid(cells)
