"""Our TD3 as an RLlib `Algorithm`, and our env for RLlib's own algorithms.

Importing this package imports Ray and registers the env as `ranslice/multi-cell-v0`.
"""

from ranslice.trainers.rllib.algorithm import DIRPAlgorithm
from ranslice.trainers.rllib.config import DIRPConfig
from ranslice.trainers.rllib.env import ENV_ID, RLlibMultiCellEnv

__all__ = ["ENV_ID", "DIRPAlgorithm", "DIRPConfig", "RLlibMultiCellEnv"]
