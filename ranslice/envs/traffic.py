"""Traffic masks: the part of each slice's users that is active, slot by slot."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ranslice.arrays import Floats
from ranslice.envs.scenario import SLOTS_PER_DAY, Scenario
from ranslice.errors import InputError
from ranslice.streams import Stream

_HOURS = (0, 4, 7, 10, 13, 16, 20, 22)
_LEVELS = (0.45, 0.2, 0.35, 0.7, 0.8, 0.75, 1.0, 0.85)


def synthetic_series(map_seed: int) -> Floats:
    """Three invented weeks: quiet nights, an evening peak, lighter weekends and slow noise."""
    slots = np.arange(21 * SLOTS_PER_DAY)
    day = np.interp(slots * 24 / SLOTS_PER_DAY, _HOURS, _LEVELS, period=24)
    week = np.where(slots // SLOTS_PER_DAY % 7 < 5, 1.0, 0.85)
    noise = 0.15 * Stream(map_seed, "traffic").normal(0, len(slots))[0]
    series = gaussian_filter1d(day * week * (1 + noise), sigma=2, mode="wrap")
    return np.asarray(series / series.max())


class Masks:
    """Each slice's series, repeated without end."""

    def __init__(self, scenario: Scenario) -> None:
        given = {name: np.array(values) for name, values in scenario.traffic.series.items()}
        series = list(given.values()) or [synthetic_series(scenario.map_seed)]
        by_name = {name.casefold(): values for name, values in given.items()}
        namesakes = all(s.series or s.name.casefold() in by_name for s in scenario.slices)
        masks = []
        for index, item in enumerate(scenario.slices):
            if item.series in given:
                masks.append(given[item.series])
            elif namesakes and given:
                masks.append(by_name[item.name.casefold()])
            elif len(series) == 1:
                masks.append(np.roll(series[0], index * scenario.traffic.shift_slots))
            elif index < len(series):
                masks.append(series[index])
            else:
                raise InputError(
                    f"slices.{index}.series: the traffic has {len(series)} series for "
                    f"{len(scenario.slices)} slices; name this slice's, one of {', '.join(given)}"
                )
        self._values = np.concatenate(masks)
        self._lengths = np.array([len(mask) for mask in masks])
        self._starts = np.cumsum(self._lengths) - self._lengths

    def at(self, time: int) -> Floats:
        """The `[slice]` mask of a slot, counted from the start of the first episode."""
        return self._values[self._starts + time % self._lengths]
