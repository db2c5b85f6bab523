"""Running a study: its trainings in waves, then its evaluations, each at most once.

Runs and evaluations are named by a hash of all that decides them, so studies share them.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from ranslice import api
from ranslice.envs.loading import load_scenario
from ranslice.envs.scenario import SLOTS_PER_DAY
from ranslice.errors import InputError
from ranslice.jobs.job import Job, plan_job
from ranslice.jobs.progress import Progress
from ranslice.jobs.runner import RunOptions, run_job
from ranslice.jobs.saved import Saved
from ranslice.policies.baselines import BASELINES
from ranslice.settings import choose
from ranslice.studies.definition import Study
from ranslice.studies.playing import Play, policy_class
from ranslice.studies.results import Manifest, Outcome, read_json
from ranslice.studies.workers import Call, Workers, attempt
from ranslice.trainers.loop import Engine, training_seed
from ranslice.trainers.run_folder import RunFolder
from ranslice.transfer.schemes import SCHEMES

Cell = tuple[str, str, int]
"""A scenario's label, an entry's name and a seed."""
_LABELS = ("name", "description", "methods")
"""The parts of a scenario that decide nothing once a job has its settings."""


class Plan:
    """A study whose names, settings and files have been checked, before anything runs."""

    def __init__(self, study: Study, *, quick: bool, changes: Mapping[str, Any]) -> None:
        self.study, self.quick = study, quick
        self.scenarios = {}
        for label, source in study.scenarios.items():
            with self._naming(f"scenarios.{label}"):
                self.scenarios[label] = load_scenario(source, changes)
        self._learns_on: dict[tuple[str, str], Any] = {}
        for name, entry in study.entries.items():
            with self._naming(f"entries.{name}"):
                other = entry.trained_on and load_scenario(entry.trained_on, changes)
                for label in entry.scenarios or study.scenarios:
                    self._learns_on[label, name] = other or self.scenarios[label]
                    self._check(label, name)

    @contextmanager
    def _naming(self, field: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.study.name}: {field}: {error}") from None

    def _check(self, label: str, name: str) -> None:
        entry, source = self.study.entries[name], self.study.source_of(name)
        if source and not self.study.takes_part(source, label):
            raise InputError(f"{source!r} does not take part in {label}")
        if entry.baseline:
            choose("baseline", entry.baseline, BASELINES)
        if entry.scheme:
            choose("scheme", entry.scheme, SCHEMES)
        if entry.policy:
            policy_class(entry.policy)
        if entry.run and not source:
            Saved.open(entry.run)
        if entry.learns and not source:
            self.job((label, name, self.study.first_seed), entry.transfer)

    def cells(self, names: list[str]) -> list[Cell]:
        study = self.study
        return [
            (label, name, seed)
            for seed in study.seed_range()
            for label in study.scenarios
            for name in names
            if study.takes_part(name, label)
        ]

    def job(self, cell: Cell, source: str | None) -> Job:
        """What a learning entry runs, from the checkpoint `source` if it is a transfer."""
        label, name, seed = cell
        entry, scenario = self.study.entries[name], self._learns_on[label, name]
        settings = entry.settings | (self.study.quick.settings.get(name, {}) if self.quick else {})
        if source:
            plan = partial(
                api.plan_transfer, source, scenario, scheme=entry.scheme, **entry.options
            )
        else:
            plan = partial(plan_job, scenario)
        seed = seed if entry.seed is None else entry.seed
        job = plan(method=entry.method, steps=entry.steps, seed=seed, changes=settings)
        return job.model_copy(update={"steps": self._capped(job.steps)})

    def plays(self, cell: Cell, checkpoint: str | None) -> dict[str, Play]:
        """The entry on unseen users and, if it is frozen and has `steps`, on the learners'."""
        label, name, seed = cell
        study, entry, scenario = self.study, self.study.entries[name], self.scenarios[label]
        play = partial(
            Play,
            scenario=scenario,
            baseline=entry.baseline,
            checkpoint=checkpoint,
            policy=entry.policy,
            arguments=entry.arguments,
        )
        plays = {}
        if not entry.hidden or name in self._referred_to():
            steps = study.quick.evaluation_steps if self.quick else study.evaluation_steps
            plays["evaluation"] = play(steps=steps or scenario.horizon, seed=seed)
        if entry.steps and not entry.learns:
            plays["replay"] = play(steps=self._capped(entry.steps), seed=training_seed(seed))
        return plays

    def _referred_to(self) -> set[Any]:
        study = self.study
        return {
            *(name for name, entry in study.entries.items() if entry.baseline),
            *(name for item in study.measures.values() for name in (item.against, item.target)),
            *(term.entry for claim in study.claims for term in claim.terms),
        }

    def _capped(self, steps: int) -> int:
        return min(steps, self.study.quick.steps) if self.quick else steps


class Runner:
    """Computes what plans need and `out` lacks."""

    def __init__(self, out: Path, workers: Workers, progress: Progress, *, device: str) -> None:
        self._out, self._workers, self._progress, self._device = out, workers, progress, device

    def complete(self, plan: Plan) -> Manifest:
        """Run all that can run. A failure is noted, and stops only what depends on it."""
        study = plan.study
        found: dict[Cell, dict[str, str]] = {cell: {} for cell in plan.cells(list(study.entries))}
        for wave in study.waves():
            self._train(plan, plan.cells([n for n in wave if study.entries[n].learns]), found)
        self._evaluate(plan, found)
        return Manifest(
            study=study,
            quick=plan.quick,
            scenarios={label: s.model_dump(mode="json") for label, s in plan.scenarios.items()},
            outcomes=tuple(
                Outcome(scenario=label, entry=name, seed=seed, **files)
                for (label, name, seed), files in found.items()
            ),
        )

    def _train(self, plan: Plan, cells: list[Cell], found: dict[Cell, dict[str, str]]) -> None:
        jobs: dict[Path, Job] = {}
        folders: dict[Cell, Path] = {}

        def prepare(cell: Cell) -> None:
            job = plan.job(cell, self._source(plan.study, cell, found))
            folders[cell] = folder = self._out / "runs" / _run_name(job)
            if not RunFolder(folder).summary.exists():
                jobs[folder] = _as_begun(job, RunFolder(folder))

        for cell in cells:
            if error := attempt(partial(prepare, cell)):
                found[cell] = {"error": error}
        # The study scores each policy itself, so a run's own evaluation is kept short.
        steps = plan.study.quick.evaluation_steps if plan.quick else SLOTS_PER_DAY
        options = RunOptions(resume=True, evaluation_steps=steps, device=self._device)
        longest_first = sorted(jobs, key=lambda folder: -jobs[folder].steps)
        calls = {path: partial(_train, jobs[path], path, options) for path in longest_first}
        errors = self._run(f"{plan.study.name}: runs", calls)
        for cell, folder in folders.items():
            self._note(found[cell], "run", folder, errors)

    def _evaluate(self, plan: Plan, found: dict[Cell, dict[str, str]]) -> None:
        calls: dict[Path, Call] = {}
        files: list[tuple[Cell, str, Path]] = []

        def prepare(cell: Cell) -> None:
            run = found[cell].get("run")
            checkpoint = _newest(self._out / run) if run else self._source(plan.study, cell, found)
            for field, play in plan.plays(cell, checkpoint).items():
                path = self._out / "evaluations" / f"{_play_name(play)}.json"
                files.append((cell, field, path))
                if play.policy or not path.exists():  # a user's class may have changed
                    calls[path] = partial(_play, play, path)

        for cell, known in found.items():
            if "error" not in known and (error := attempt(partial(prepare, cell))):
                known["error"] = error
        errors = self._run(f"{plan.study.name}: evaluations", calls)
        for cell, field, path in files:
            self._note(found[cell], field, path, errors)

    def _source(self, study: Study, cell: Cell, found: dict[Cell, dict[str, str]]) -> str | None:
        """The checkpoint that an entry starts from or plays, if any."""
        label, name, seed = cell
        if source := study.source_of(name):
            if "run" not in found[label, source, seed]:
                raise InputError(f"its source, {source}, failed")
            return _newest(self._out / found[label, source, seed]["run"])
        run = study.entries[name].transfer or study.entries[name].run
        return run and str(Saved.open(run).path)

    def _run(self, label: str, calls: Mapping[Path, Call]) -> dict[Path, str | None]:
        errors = {}
        if calls:
            advance = self._progress.add(label, len(calls))
            for path, error in self._workers.run(calls):
                errors[path] = error
                advance(1, None)
        return errors

    def _note(
        self, known: dict[str, str], field: str, path: Path, errors: Mapping[Path, str | None]
    ) -> None:
        if error := errors.get(path):
            known["error"] = error
        else:
            known[field] = path.relative_to(self._out).as_posix()


def _train(job: Job, folder: Path, options: RunOptions) -> None:
    with _turn(folder):
        run_job(job, folder, options, Engine())


def _play(play: Play, path: Path) -> None:
    with _turn(path):
        if play.policy or not path.exists():
            RunFolder(path.parent).write_json(path, play.perform())


def _turn(path: Path) -> FileLock:
    """Makes a second study that needs the same work wait for it."""
    return FileLock(path.parent / ".locks" / path.name)


def _newest(run: Path) -> str:
    if not (checkpoints := RunFolder(run).checkpoints()):
        raise InputError(f"{run}: holds no checkpoint; remove the folder to train it again")
    return str(checkpoints[-1])


def _as_begun(job: Job, folder: RunFolder) -> Job:
    """The job with the labels and paths under which an unfinished run of it began."""
    if not folder.settings.exists():
        return job
    stored = read_json(folder.settings)
    return Job.check({key: stored.get(key) for key in Job.model_fields}, str(folder.settings))


def _run_name(job: Job) -> str:
    content = job.model_dump(mode="json")
    if job.transfer:
        content["transfer"]["checkpoint"] = _file_hash(job.transfer.checkpoint)
    what = f"{job.method}-{job.transfer.scheme}" if job.transfer else job.method
    return _name(what, content)


def _play_name(play: Play) -> str:
    content = vars(play) | {"scenario": play.scenario.model_dump(mode="json")}
    content["checkpoint"] = play.checkpoint and _file_hash(play.checkpoint)
    return _name(play.baseline or "policy", content)


def _name(what: str, content: dict[str, Any]) -> str:
    scenario = {key: value for key, value in content["scenario"].items() if key not in _LABELS}
    text = json.dumps([_release(), content | {"scenario": scenario}], default=str)
    return f"{what}-seed{content['seed']}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


@cache
def _release() -> str:
    return version("ranslice")


def _file_hash(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
