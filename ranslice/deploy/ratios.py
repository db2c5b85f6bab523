"""Shares as the `RRMPolicyRatio` objects of 3GPP TS 28.541."""

from typing import Any

import numpy as np

from ranslice.arrays import Array, Floats
from ranslice.envs.scenario import Scenario
from ranslice.errors import InputError
from ranslice.jobs.logs import snssais


def whole_percent(shares: Floats) -> Array:
    """`[cell, slice]` shares as whole percentages that sum to at most 100 in each cell.

    By largest remainders: each is rounded down, and those that lost most get a point back until
    the cell's total is its rounded total. Every value thus moves by less than one point.
    """
    exact = 100 * shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)
    lower = np.floor(exact)
    spare = np.rint(exact.sum(axis=1, keepdims=True)) - lower.sum(axis=1, keepdims=True)
    rank = np.argsort(lower - exact, axis=1, kind="stable").argsort(axis=1)
    return (lower + (rank < spare)).astype(np.int64)


def members(scenario: Scenario) -> list[dict[str, Any]]:
    """Each slice as an `RrmPolicyMember`: its PLMN and its S-NSSAI."""
    found: list[dict[str, Any]] = []
    for item, (sst, sd) in zip(scenario.slices, snssais(scenario), strict=True):
        mcc, mnc = item.plmn.split("-")
        member = {"plmnId": {"mcc": mcc, "mnc": mnc}, "snssai": {"sst": sst, "sd": sd}}
        if member in found:
            raise InputError(
                f"slices: {scenario.slice_names[found.index(member)]!r} and {item.name!r} both "
                f"have the PLMN {item.plmn} and the S-NSSAI {sst}-{sd}; give one another `sd`"
            )
        found.append(member)
    return found


def cell_objects(percent: Array, scenario: Scenario) -> list[dict[str, Any]]:
    """An `NrCellDu` for each cell, holding an `RRMPolicyRatio` for each slice.

    A hard budget is dedicated = min = max. One that lends is dedicated 0, min = budget, max 100.
    A slice that is not active is listed with 0, so that an earlier budget does not stay in force.
    """
    hard = scenario.sharing == "hard"
    slices = list(zip(scenario.slice_names, members(scenario), strict=True))

    def ratio(name: str, member: dict[str, Any], budget: int) -> dict[str, Any]:
        attributes = {
            "resourceType": "PRB_DL",
            "rRMPolicyMemberList": [member],
            "rRMPolicyDedicatedRatio": budget if hard else 0,
            "rRMPolicyMinRatio": budget,
            "rRMPolicyMaxRatio": budget if hard else 100,
        }
        return {"id": name, "objectClass": "RRMPolicyRatio", "attributes": attributes}

    return [
        {
            "id": cell,
            "objectClass": "NrCellDu",
            "RRMPolicyRatio": [
                ratio(*item, budget) for item, budget in zip(slices, budgets, strict=True)
            ],
        }
        for cell, budgets in zip(scenario.cell_names, percent.tolist(), strict=True)
    ]
