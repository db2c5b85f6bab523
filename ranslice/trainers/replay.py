"""Each agent's recent transitions, for learning off-policy."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ranslice.arrays import Array, State
from ranslice.errors import InputError, RansliceError
from ranslice.policies.batch import Batch
from ranslice.streams import Stream

MAX_CAPACITY = 2**23
"""A uniform draw has this many values, so it could not reach every row of a longer ring."""


class Replay:
    """A ring of the last `capacity` transitions for each agent. All rings fill in step.

    The state has the fields of `Batch` as `[agent, transition, ...]`, oldest first, and the
    number `draws`. Of a longer state, loading keeps the newest transitions.
    """

    def __init__(
        self,
        *,
        agents: Sequence[int],
        capacity: int,
        observation_size: int,
        action_size: int,
        seed: int,
        device: str = "cpu",
    ) -> None:
        if not 1 <= capacity <= MAX_CAPACITY:
            raise InputError(f"replay capacity: must be 1 to {MAX_CAPACITY} (got {capacity})")
        self.capacity = capacity
        self._widths = [observation_size, action_size, 1, observation_size]
        # [transition, agent, field]: it fills from the front, so unused capacity is never touched.
        self._ring = torch.empty(capacity, len(agents), sum(self._widths), device=device)
        self._rows = np.arange(len(agents))[:, None]
        self._stream = Stream(seed, "replay", agents)
        self._oldest = self._size = self._draws = 0

    def __len__(self) -> int:
        """Transitions held for each agent."""
        return self._size

    def add(
        self, observation: Array, action: Array, reward: Array, next_observation: Array
    ) -> None:
        """Append transitions `[agent, n, ...]` in order. `reward` is `[agent, n]`."""
        fields = (observation, action, reward[..., None], next_observation)
        shapes = [field.shape for field in fields]
        expected = [(len(self._rows), reward.shape[-1], width) for width in self._widths]
        if shapes != expected:
            raise InputError(f"replay: the transitions have shapes {shapes}, not {expected}")
        packed = np.concatenate(fields, axis=-1, dtype=np.float32).swapaxes(0, 1)[-self.capacity :]
        start = (self._oldest + self._size) % self.capacity
        room = self.capacity - start
        self._ring[start : start + len(packed)] = torch.from_numpy(packed[:room])
        if len(packed) > room:
            self._ring[: len(packed) - room] = torch.from_numpy(packed[room:])
        self._size = min(self._size + len(packed), self.capacity)
        self._oldest = (start + len(packed) - self._size) % self.capacity

    def sample(self, batch_size: int) -> Batch:
        """Draw `batch_size` transitions for each agent, uniformly and with replacement."""
        if not self._size:
            raise RansliceError("the replay is empty, so there is nothing to learn from")
        draws = self._stream.uniform(self._draws, batch_size)
        self._draws += 1
        return self._gather((draws * np.float64(self._size)).astype(np.int64))

    def contents(self) -> Batch:
        """A copy on the CPU of all that is held, oldest first."""
        return Batch(*(field.cpu() for field in self._gather(np.arange(self._size))))

    def _gather(self, positions: Array) -> Batch:
        """The transitions at `positions [agent, n]`, counted from the oldest."""
        index = (positions + self._oldest) % self.capacity * len(self._rows) + self._rows
        flat = torch.from_numpy(index.ravel()).to(self._ring.device)
        rows = self._ring.flatten(0, 1).index_select(0, flat)
        packed: Tensor = rows.view(*index.shape, rows.shape[1])
        observation, action, reward, following = packed.split_with_sizes(self._widths, -1)
        return Batch(observation, action, reward.squeeze(-1), following)

    def state_dict(self) -> State:
        fields = self.contents()._asdict().items()
        return {"draws": self._draws} | {name: field.contiguous().numpy() for name, field in fields}

    def load_state_dict(self, state: State) -> None:
        self._oldest = self._size = 0
        self.add(*(state[name] for name in Batch._fields))
        self._draws = state["draws"]
