"""The distributed TD3 methods of thesis chapter 6."""

from ranslice.methods import Method, Stage
from ranslice.trainers.dirp import DIRP, DIRPSettings, Generalist

METHODS = (
    Method(
        name="tl-dirp",
        summary="A generalist for half the slots, then a specialist in each cell",
        stages=(Stage("generalist", Generalist), Stage("specialists", DIRP, "full-offline")),
        settings=DIRPSettings,
        steps=10_200,
        transfers_to="dirp",
    ),
    Method(
        name="generalist",
        summary="One TD3 policy that learns from all cells",
        stages=(Stage("generalist", Generalist),),
        settings=DIRPSettings,
        steps=5_100,
        transfers_to="dirp",
    ),
    Method(
        name="dirp",
        summary="TD3 in each cell, with load messages from its neighbours",
        stages=(Stage("specialists", DIRP),),
        settings=DIRPSettings,
        steps=5_100,
    ),
)
