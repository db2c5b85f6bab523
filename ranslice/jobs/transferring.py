"""Planning a job that starts from what another run has learnt."""

from collections.abc import Mapping
from typing import Any

from ranslice.envs.loading import Pathish, ScenarioSource
from ranslice.jobs.job import Job, Transfer, plan_job
from ranslice.jobs.saved import Saved
from ranslice.methods import all_methods
from ranslice.settings import choose
from ranslice.transfer.schemes import SCHEMES


def plan_transfer(
    run: Pathish,
    scenario: ScenarioSource | None = None,
    *,
    scheme: str | None = None,
    method: str | None = None,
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
    return plan_job(
        before.scenario if scenario is None else scenario,
        method=name,
        steps=steps,
        seed=seed,
        changes=changes,
        inherited=before.settings if chosen.settings is before.checked_method.settings else None,
        transfer=Transfer(checkpoint=str(saved.path.resolve()), scheme=scheme),
    )
