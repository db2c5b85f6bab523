"""The method that forecasts each slice and searches for the best split."""

from ranslice.methods import Method, Stage
from ranslice.trainers.sliceset import SliceSet, SliceSetSettings

METHODS = (
    Method(
        name="sliceset",
        summary="One forecaster for any cell and any set of slices; learns in a day",
        stages=(Stage("sliceset", SliceSet),),
        settings=SliceSetSettings,
        steps=480,
        scheme="full",
    ),
)
