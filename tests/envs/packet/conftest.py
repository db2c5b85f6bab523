import pytest

from ranslice.envs.packet import PacketScenario


@pytest.fixture
def single_slice():
    """Builds a cell of one slice, by default one user who sends 1,000 bytes every 10 ms."""

    def build(*, capacity_mbps, window_slots=2000, **service):
        service = {
            "name": "only",
            "users": {"mean": 1, "max": 1},
            "gap_ms": {"kind": "constant", "value": 10},
            "packet_bytes": {"kind": "constant", "value": 1000},
            "required_delay_ms": 10,
            "buffer_bytes": 10**7,
        } | service
        cell = {"kind": "packet", "capacity_mbps": capacity_mbps, "window_slots": window_slots}
        return PacketScenario.check(cell | {"slices": [service]})

    return build
