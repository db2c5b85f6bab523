"""Many agents' networks on one leading axis, trained by one call and independent of each other."""

from ranslice.policies.stacked.network import StackedMLP
from ranslice.policies.stacked.torch_backend import TorchMLP

__all__ = ["StackedMLP", "backend"]


def backend(device: str) -> type[StackedMLP]:
    """The fastest implementation for a torch `device`."""
    return TorchMLP
