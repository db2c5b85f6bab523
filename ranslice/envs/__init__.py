"""The network simulator and its PettingZoo and Gymnasium faces."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gymnasium import Env

    from ranslice.envs.central import CentralEnv
    from ranslice.envs.loading import ScenarioSource
    from ranslice.envs.parallel import MultiCellEnv


def parallel_env(scenario: "ScenarioSource" = "urban-12", **settings: Any) -> "MultiCellEnv":
    """A PettingZoo parallel env with one agent per cell. `settings` change the scenario."""
    from ranslice.envs.parallel import MultiCellEnv

    return MultiCellEnv(scenario, **settings)


def central_env(scenario: "ScenarioSource" = "urban-12", **settings: Any) -> "CentralEnv":
    """A Gymnasium env in which one agent splits every cell. `settings` change the scenario."""
    from gymnasium.envs.registration import EnvSpec

    from ranslice.envs.central import CentralEnv

    env = CentralEnv(scenario, **settings)
    arguments = {"scenario": scenario, **settings}
    env.spec = EnvSpec("ranslice/central-v0", "ranslice.envs:central_env", kwargs=arguments)
    return env


def packet_env(scenario: "ScenarioSource" = "packet-cell", **settings: Any) -> "Env[Any, Any]":
    """A Gymnasium env of the packet-level cell. `settings` change the scenario."""
    from gymnasium import make

    name = "ranslice.envs.packet.env:ranslice/packet-cell-v0"
    return make(name, scenario=scenario, **settings).unwrapped
