"""What all work on other processes shares: where it runs, and how its failures are told."""

import math
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ranslice.errors import InputError, RansliceError

MAX_RESTARTS = 3
"""How often work whose process was lost is started again."""


def placement(index: int, total: int, device: str) -> dict[str, Any]:
    """Ray's options for the `index`-th of `total` processes that must all run at once.

    They are dealt out to the live nodes in proportion to their CPUs, or GPUs. They reserve no
    CPU, because one that waited for a free CPU would stop all the others.
    """
    resource = "GPU" if device == "cuda" else "CPU"
    seats = sorted(
        (seat, node["NodeID"])
        for node in ray.nodes()
        if node["Alive"]
        for seat in range(math.ceil(node["Resources"].get(resource, 0)))
    )
    if not seats:
        raise InputError(f"ray: no node of the cluster offers a {resource}")
    return {
        "num_cpus": 0,
        "memory": 2**20,  # Ray puts an actor that asks for nothing on a random node
        "num_gpus": 1 / math.ceil(total / len(seats)) if device == "cuda" else 0,
        "scheduling_strategy": NodeAffinitySchedulingStrategy(
            seats[index % len(seats)][1], soft=True
        ),
    }


def failure(where: str, error: BaseException) -> RansliceError:
    """One line on an error in another process, with its first cause."""
    while isinstance(error, ray.exceptions.RayTaskError):
        error = error.cause
    if isinstance(error, RansliceError):
        kind = InputError if isinstance(error, InputError) else RansliceError
        return kind(str(error) if str(error).startswith(where) else f"{where}: {error}")
    return RansliceError(f"{where}: {type(error).__name__}: {' '.join(str(error).split())}")
