"""A job that starts from what another run has learnt: planning it, starting it, judging it."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ranslice.arrays import Floats
from ranslice.envs.kpis import Kpis
from ranslice.envs.loading import Pathish, ScenarioSource, scenario_keys
from ranslice.envs.world import World
from ranslice.errors import InputError
from ranslice.jobs.job import Job, plan_job, split_guard
from ranslice.jobs.progress import Progress
from ranslice.jobs.saved import Saved
from ranslice.methods import Method, all_methods
from ranslice.policies.baselines import BASELINES
from ranslice.policies.policy import Policy
from ranslice.settings import choose
from ranslice.trainers.controller import Controller
from ranslice.trainers.loop import Engine, Rollout, training_seed
from ranslice.trainers.measures import Tally, controlled_cells
from ranslice.trainers.off_policy import OffPolicy
from ranslice.trainers.some_cells import SomeCells
from ranslice.transfer.report import Outcome, transfer_report
from ranslice.transfer.schemes import SCHEMES
from ranslice.transfer.sources import (
    Transfer,
    choose_sources,
    matching_cells,
    new_or_changed_cells,
)

_log = logging.getLogger(__name__)


def plan_transfer(
    run: Pathish,
    scenario: ScenarioSource | None = None,
    *,
    scheme: str | None = None,
    method: str | None = None,
    source: str | int | None = None,
    cells: Sequence[str | int] | None = None,
    against_scratch: bool = False,
    steps: int | None = None,
    seed: int = 0,
    changes: Mapping[str, Any],
) -> Job:
    """The job of `ranslice transfer`. What is left out follows the run."""
    saved = Saved.open(run)
    before = saved.job
    name = method or before.checked_method.transfers_to or before.method
    chosen = choose("method", name, all_methods())
    scheme = scheme or chosen.scheme
    choose("scheme", scheme, SCHEMES)
    scenario = before.scenario if scenario is None else scenario
    # The shape of the state belongs to the policy, wherever it goes.
    kept = {"observe_requirements"} & before.scenario.keys() & scenario_keys(scenario)
    transfer = Transfer(
        checkpoint=str(saved.path.resolve()), scheme=scheme, against_scratch=against_scratch
    )
    job = plan_job(
        scenario,
        method=name,
        steps=steps,
        seed=seed,
        changes={key: before.scenario[key] for key in kept} | dict(changes),
        inherited=_inherited(before, chosen),
        transfer=transfer,
    )
    job = job.model_copy(update={"guard": split_guard(changes, before.guard)[1]})
    if SCHEMES[scheme].instances and before.scenario.get("reward") != job.scenario.get("reward"):
        _log.warning("the source's instances hold another reward; the scheme `model` leaves them")
    if source is None and not cells:
        return job
    aimed = transfer.model_copy(update=_aim(saved, job, source, cells))
    return Job.check(job.model_dump() | {"transfer": aimed})


def _inherited(before: Job, method: Method) -> dict[str, Any] | None:
    """The source's settings, but for those that tell the two methods apart."""
    theirs, ours = before.checked_method.defaults, method.defaults
    if method.settings is not before.checked_method.settings:
        return None
    return {
        key: value for key, value in before.settings.items() if theirs.get(key) == ours.get(key)
    }


def _aim(
    saved: Saved, job: Job, choice: str | int | None, named: Sequence[str | int] | None
) -> dict[str, Any]:
    """The `cells` that learn and their `sources`. New cells have no policy to keep."""
    source, target = saved.job.checked_scenario, job.checked_scenario
    if {source.kind, target.kind} != {"network"}:
        raise InputError("source: cells can be chosen only between networks")
    known, names = set(source.cell_names), target.cell_names
    if named:
        if not _learns_by_cell(job):
            raise InputError(
                f"cell: {job.method} cannot learn in some cells only; dirp and dqn can"
            )
        new = (index for index, name in enumerate(names) if name not in known)
        cells = sorted({*target.cell_indices([named] if isinstance(named, str) else named), *new})
    else:
        cells = new_or_changed_cells(source, target) or list(range(len(names)))
    aim: dict[str, Any] = {}
    if len(cells) < len(names) and _learns_by_cell(job):
        aim["cells"] = tuple(cells)
    if choice is not None:
        teacher = saved.policy()
        trained = (
            teacher.has_learnt() if isinstance(teacher, OffPolicy) else np.ones(len(known), bool)
        )
        aim["sources"] = choose_sources(
            source, target, choice=str(choice), cells=cells, trained=trained, seed=job.seed
        )
    return aim


def _learns_by_cell(job: Job) -> bool:
    controller = job.stages()[-1][0].controller
    return issubclass(controller, OffPolicy) and controller.per_cell


def _learning_cells(job: Job) -> Sequence[int] | None:
    """The cells that a job is about, if not all."""
    return (job.transfer and job.transfer.cells) or controlled_cells(job.checked_scenario)


def learning_controller(job: Job, stage: int, *, device: str) -> Controller:
    """A new controller for a stage, which learns only in the job's cells."""
    controller = job.controller(stage, device=device, copies=job.copies)
    cells = _learning_cells(job)
    if cells and isinstance(controller, OffPolicy) and controller.per_cell:
        return SomeCells(controller, cells)
    return controller


def start_controller(
    job: Job, stage: int, previous: Path | None, *, engine: Engine, device: str
) -> Controller:
    """A stage's controller, started from the job's source or the `previous` stage's checkpoint."""
    controller = learning_controller(job, stage, device=device)
    scheme, chosen = job.stages()[stage][0].scheme, {}
    if transfer := job.transfer:
        previous, scheme, chosen = (
            engine.fetch(transfer.checkpoint),
            transfer.scheme,
            transfer.sources,
        )
    if previous and scheme:
        source = Saved.open(previous).controller()
        names = source.task.scenario.cell_names, job.checked_scenario.cell_names
        cells = matching_cells(*names, chosen)
        if isinstance(controller, SomeCells):
            controller.keep(source, cells)
        SCHEMES[scheme].apply(source, controller, cells, engine)
    return controller


def report_transfer(
    job: Job,
    checkpoint: Path,
    curve: Floats,
    summary: Mapping[str, Any],
    *,
    worlds: tuple[World, World],
    engine: Engine,
    device: str,
    progress: Progress,
) -> dict[str, Any]:
    """Judge a finished transfer in the cells that learnt.

    `worlds` are those of its training and its evaluation, which `summary` holds the results of.
    """
    assert job.transfer is not None
    training, evaluation = worlds
    cells = _learning_cells(job)

    def curve_of(player: Any, *, learning: bool = False) -> Floats:
        tally, rewards = Tally(training.slice_names, cells), []
        advance = progress.add("from scratch" if learning else "traffic", job.steps)

        def observe(kpis: Kpis, slot_rewards: Floats) -> None:
            rewards.append(tally.add(kpis, slot_rewards))
            advance(1, None)

        rollout = Rollout(training, training_seed(job.seed), job.guard if learning else None)
        (rollout.learn if learning else rollout.play)(player, job.steps, observe)
        return np.array(rewards)

    def reward_of(policy: Policy, *, guarded: bool = True) -> float:
        tally = Tally(evaluation.slice_names, cells)
        rollout = Rollout(evaluation, job.seed, job.guard if guarded else None)
        rollout.play(policy, summary["evaluation_steps"], tally.add)
        return tally.measures()["reward"]

    own = Outcome(curve, summary["reward"])
    traffic = Outcome(
        curve_of(BASELINES["traffic"](training, job.seed)), summary["baselines"]["traffic"]
    )
    if job.transfer.cells:
        saved = Saved.open(checkpoint)
        policy = saved.policy_for(evaluation.scenario, device=device)
        own = Outcome(saved.outline["controller"]["part"]["curve"], reward_of(policy))
        baseline = BASELINES["traffic"](evaluation, job.seed)
        traffic = traffic._replace(reward=reward_of(baseline, guarded=False))
    scratch = None
    if job.transfer.against_scratch:
        blank = job.model_copy(
            update={"transfer": job.transfer.model_copy(update={"scheme": "none"})}
        )
        controller = start_controller(blank, 0, None, engine=engine, device=device)
        scratch = Outcome(curve_of(controller, learning=True), reward_of(controller))
    names = training.cell_names
    return {
        "scheme": job.transfer.scheme,
        "cells": [names[cell] for cell in cells] if cells else None,
        "sources": job.transfer.sources,
    } | transfer_report(own, traffic=traffic, scratch=scratch)
