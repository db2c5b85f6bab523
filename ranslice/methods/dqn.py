"""Per-cell DQN over a grid of splits, and its two variants."""

from ranslice.methods import Method, Stage
from ranslice.trainers.dqn import CellDQN, CellDQNSettings

_CHAPTER_4 = {
    "messages": False,
    "replay_slots": 100,
    "guidance": (0, 0),
    "exploration_slots": 32,
    "epsilon": 1.0,
    "epsilon_decay": 0.995,
    "final_epsilon": 0.02,
}


def _method(name: str, summary: str, **variant: bool) -> Method:
    return Method(
        name=name,
        summary=summary,
        stages=(Stage(name, CellDQN),),
        settings=CellDQNSettings,
        steps=2_000,
        defaults=_CHAPTER_4 | variant,
        scheme="model",
        kinds=("network", "packet"),
    )


METHODS = (
    _method("dqn", "A deep Q-network in each cell, choosing among discrete splits"),
    _method("double-dqn", "DQN whose next choice is made and valued apart", double=True),
    _method("dueling-dqn", "DQN that learns a state's value and advantages apart", dueling=True),
)
