"""A picture of the distances between cells."""

import numpy as np
from matplotlib.figure import Figure

from ranslice.transfer.cells import Similarity

_MAX_LABELS = 40


def heat_map(similarity: Similarity) -> Figure:
    """Sources in rows and targets in columns, with a dot on each target's nearest source."""
    figure = Figure(figsize=(7, 6), dpi=120, layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(similarity.distances, cmap="viridis_r", aspect="auto")
    figure.colorbar(image, label="Distance")
    for axis, names in ((axes.xaxis, similarity.targets), (axes.yaxis, similarity.sources)):
        stride = -(-len(names) // _MAX_LABELS)
        axis.set_ticks(range(0, len(names), stride), names[::stride], parse_math=False)
    rows = {name: row for row, name in enumerate(similarity.sources)}
    nearest = [rows[name] for name, _ in similarity.nearest().values()]
    size = min(30, 1500 / len(nearest))
    axes.scatter(np.arange(len(nearest)), nearest, size, color="white", edgecolor="black")
    axes.tick_params(axis="x", labelrotation=90)
    axes.set(xlabel="Target", ylabel="Source", title="Distance between cells (dot: nearest source)")
    return figure
