"""Thesis Tables 9.1 and 9.2 on our simulator, as Markdown.

python benchmarks/idla_adaptation.py [--seeds 5] [--epochs 200]
"""

import timing  # noqa: F401  (one thread)

# isort: split
import argparse

import numpy as np
from scipy import stats

from ranslice.transfer import adaptation
from ranslice.transfer.adaptation import MODELS, PAIRS, AdaptationSettings


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def main(seeds, settings):
    columns = [f"{percent}%" for percent in settings.target_percents] + ["Target only"]
    header("Pair", "Model", *columns)
    summaries = []
    for name, pair in PAIRS.items():
        distances, errors = [], []
        for seed in range(seeds):
            source, target = adaptation.domains(pair, settings, seed=seed)
            distances.append(adaptation.domain_distances(source, target, seed=seed))
            entries = adaptation.sweep(source, target, settings, seed=seed)
            errors.append([(entry.target, entry.source) for entry in entries])
        # [seed, model, column, (target, source)], in hundredths
        errors = 100 * np.reshape(errors, (seeds, len(MODELS), len(columns), 2))
        for model, means in zip(MODELS, errors.mean(axis=0), strict=True):
            row(
                name,
                model.upper(),
                *(f"{on_target:.2f} ({on_source:.2f})" for on_target, on_source in means),
            )
        vib, mlp = (errors[:, MODELS.index(model), :-1, 0].mean(axis=1) for model in ("vib", "mlp"))
        interval = stats.ttest_rel(vib, mlp).confidence_interval()
        summaries.append(
            (
                name,
                *(f"{value:.2f}" for value in np.mean(distances, axis=0)),
                f"{np.mean(vib - mlp):+.2f} ({interval.low:+.2f} to {interval.high:+.2f})",
            )
        )
    print()
    header("Pair", "Distance", "Source to itself", "VIB less MLP on the target (95% interval)")
    for summary in summaries:
        row(*summary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=AdaptationSettings().epochs)
    arguments = parser.parse_args()
    main(arguments.seeds, AdaptationSettings(epochs=arguments.epochs))
