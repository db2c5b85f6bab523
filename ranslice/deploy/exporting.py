"""A run's actor as an ONNX model, with a card that describes it and vectors that test it."""

import logging
import warnings
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ranslice.arrays import Array
from ranslice.deploy.actors import Actor, actor_of
from ranslice.deploy.card import describe
from ranslice.deploy.deciding import open_for_network
from ranslice.deploy.files import write_json
from ranslice.envs.kpis import FIELDS
from ranslice.envs.loading import Pathish, build_world
from ranslice.errors import InputError, RansliceError
from ranslice.trainers.controller import Controller
from ranslice.trainers.threads import one_thread

OPSET = 18
TOLERANCE = 1e-5
"""The most that a share of the model may differ from the policy's."""
TEST_SLOTS = 8
MODEL, CARD, VECTORS = "policy.onnx", "card.json", "test_vectors.npz"


def export(run: Pathish, out: Pathish) -> dict[str, Any]:
    """Write the model, its card and its test vectors into the new folder `out`; return the card.

    Nothing is written unless onnxruntime gives the policy's own shares on the test vectors.
    """
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already; choose another --out")
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise RansliceError("export needs the onnx extra: pip install 'ranslice[onnx]'")
    saved = open_for_network(run)
    scenario = saved.job.checked_scenario
    policy = saved.policy_for(scenario)
    if (actor := actor_of(policy)) is None:
        raise InputError(
            f"{run}: {saved.job.method} searches for its shares, so it has no actor to export; "
            "use `ranslice decide`"
        )
    with one_thread():
        inputs, shares = _test_vectors(policy, actor)
        model = _trace(actor, {name: values[0] for name, values in inputs.items()})
        error = float(np.abs(_replay(model, inputs) - shares).max())
    if not error <= TOLERANCE:
        raise RansliceError(f"{run}: the ONNX model differs from the policy by {error:.1e}")

    card = describe(saved, actor, model) | {
        "onnx_opset": OPSET,
        "versions": {name: version(name) for name in ("ranslice", "torch", "onnxruntime")},
        "test": {"vectors": VECTORS, "tolerance": TOLERANCE, "largest_error": error},
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / MODEL).write_bytes(model.SerializeToString())
    np.savez_compressed(out / VECTORS, allow_pickle=False, shares=shares, **inputs)
    write_json(card, out / CARD)
    return card


def _test_vectors(policy: Controller, actor: Actor) -> tuple[dict[str, Array], Array]:
    """Some simulated slots as the model's inputs, and the policy's shares: each `[slot, ...]`."""
    world = build_world(policy.task.scenario.lasting(TEST_SLOTS))
    kpis, tables, shares = world.reset(0), [], []
    for _ in range(TEST_SLOTS):
        tables.append(kpis.table.astype(np.float32))
        shares.append(policy.decide(kpis))
        kpis = world.step(shares[-1])
    inputs = {FIELDS[field]: np.stack(tables)[:, field] for field in actor.fields}
    if actor.cells == "own":
        inputs["cell"] = np.tile(np.arange(len(world.cell_names)), (TEST_SLOTS, 1))
    return inputs, np.array(shares, np.float32)


class _ByName(torch.nn.Module):
    """Gives an actor one input for each KPI that it reads, in place of the whole table."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = actor

    def forward(self, *inputs: Tensor) -> Tensor:
        given = dict(zip(self.actor.fields, inputs, strict=False))
        table = torch.stack([given.get(field, inputs[0]) for field in range(len(FIELDS))])
        return self.actor(table, *inputs[len(given) :])


def _trace(actor: Actor, example: dict[str, Array]) -> Any:
    """The `onnx.ModelProto` of `actor`, for inputs like `example` with any number of cells."""
    tensors = tuple(torch.from_numpy(values) for values in example.values())
    axes = None
    if actor.cells != "all":
        # The tracer takes an axis of length 1 to be fixed.
        tensors = tuple(torch.cat([tensor, tensor]) for tensor in tensors)
        axes = (tuple({0: "cells"} for _ in tensors),)
    exporter_log = logging.getLogger("torch.onnx")
    level = exporter_log.level
    exporter_log.setLevel(logging.ERROR)  # it lists the torchvision operators that it lacks
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _ByName(actor).eval(),
                tensors,
                input_names=list(example),
                output_names=["shares"],
                dynamic_shapes=axes,
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        exporter_log.setLevel(level)
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of this machine.
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    return model


def _replay(model: Any, inputs: dict[str, Array]) -> Array:
    """The model's shares in each slot of `inputs`."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    slots = ({name: values[slot] for name, values in inputs.items()} for slot in range(TEST_SLOTS))
    return np.array([session.run(["shares"], given)[0] for given in slots])
