"""What thesis chapters 5 and 6 compare DIRP with: no messages, or one agent for all cells."""

from ranslice.methods import Method, Stage
from ranslice.trainers.central import Central, CentralPenalty, PenaltySettings
from ranslice.trainers.dirp import DIRP, DIRPSettings

_CENTRAL = {
    "messages": False,
    "actor_hidden": (384, 192, 64),
    "critic_hidden": (324, 144, 64),
    "exploration_slots": 500,
    "logit_penalty": 3e-4,  # about a tenth of DIRP's, as it sums over about ten cells
}

METHODS = (
    Method(
        name="independent",
        summary="TD3 in each cell, without messages",
        stages=(Stage("specialists", DIRP),),
        settings=DIRPSettings,
        steps=5_100,
        defaults={"messages": False},
    ),
    Method(
        name="central",
        summary="One TD3 agent for the whole network, with a softmax for each cell",
        stages=(Stage("central", Central),),
        settings=DIRPSettings,
        steps=5_500,
        defaults=_CENTRAL,
    ),
    Method(
        name="central-penalty",
        summary="One TD3 agent that is penalised when a cell's shares do not sum to 1",
        stages=(Stage("central", CentralPenalty),),
        settings=PenaltySettings,
        steps=5_500,
        defaults=_CENTRAL,
    ),
)
