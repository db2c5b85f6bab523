"""Time the packet-level cell against a plain-Python event loop that gives the same results."""

from timing import compare, report  # isort: skip

from packet_event_loop import EventLoop

from ranslice.envs.loading import load_scenario
from ranslice.envs.packet import PacketCell


def contenders(scenario):
    """Both go through all the splits in turn, so that slices are starved as well as idle."""
    cell, loop = PacketCell(scenario), EventLoop(scenario, seed=0)
    cell.reset(0)
    loop.step(cell.default_shares[0].tolist())

    def kernel():
        for split in cell.splits[:, None]:
            cell.step(split)
        return len(cell.splits)

    def event_loop():
        for split in cell.splits.tolist():
            event_loop.last = loop.step(split)
        return len(cell.splits)

    kernel(), event_loop()
    for delays, service in zip(cell.window.delays_ms(), event_loop.last, strict=True):
        assert sorted(delays) == sorted(service["delays_ms"])
    return {"ranslice": kernel, "Python event loop": event_loop}


if __name__ == "__main__":
    for name in ("packet-cell", "packet-balanced"):
        print(name)
        report(compare(contenders(load_scenario(name))), unit="windows/s")
