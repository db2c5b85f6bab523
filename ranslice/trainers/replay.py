"""Each agent's recent transitions, for learning off-policy."""

from collections.abc import Sequence

import numpy as np
import torch
from numba import njit

from ranslice.arrays import Array, State
from ranslice.errors import InputError, RansliceError
from ranslice.policies.batch import Batch
from ranslice.policies.stacked.network import zeros
from ranslice.streams import Stream

MAX_CAPACITY = 2**23
"""A uniform draw has this many values, so it could not reach every row of a longer ring."""


@njit(cache=True)
def _ring_rows(positions: Array, oldest: int, capacity: int) -> Array:
    rows = np.empty(positions.shape, np.int64)
    for agent, sample in np.ndindex(positions.shape):
        slot = oldest + int(positions[agent, sample])
        rows[agent, sample] = (slot if slot < capacity else slot - capacity) * len(rows) + agent
    return rows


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
        # [transition * agent, field] fills from the front, so unused capacity is never touched.
        self._ring = torch.from_numpy(zeros(capacity * len(agents), sum(self._widths))).to(device)
        self._agents = len(agents)
        self._stream = Stream(seed, "replay", agents)
        self._oldest = self._size = self._draws = 0

    def __len__(self) -> int:
        """Transitions held for each agent."""
        return self._size

    def add(
        self, observation: Array, action: Array, reward: Array, next_observation: Array
    ) -> None:
        """Append transitions `[agent, n, ...]` in order. `reward` is `[agent, n]`."""
        self._append(self._pack(observation, action, reward, next_observation))

    def _pack(self, observation: Array, action: Array, reward: Array, following: Array) -> Array:
        """The newest transitions that fit, as `[transition, agent, field]`."""
        fields = (observation, action, reward[..., None], following)
        shapes = [field.shape for field in fields]
        expected = [(self._agents, reward.shape[-1], width) for width in self._widths]
        if shapes != expected:
            raise InputError(f"replay: the transitions have shapes {shapes}, not {expected}")
        return np.concatenate(fields, axis=-1, dtype=np.float32).swapaxes(0, 1)[-self.capacity :]

    def _append(self, packed: Array) -> None:
        start = (self._oldest + self._size) % self.capacity
        self._size = min(self._size + len(packed), self.capacity)
        self._oldest = (start + len(packed) - self._size) % self.capacity

        rows, first = packed.reshape(-1, packed.shape[-1]), start * self._agents
        room = len(self._ring) - first
        self._ring[first : first + len(rows)] = torch.from_numpy(rows[:room])
        if len(rows) > room:
            self._ring[: len(rows) - room] = torch.from_numpy(rows[room:])

    def sample(self, batch_size: int) -> Batch:
        """Draw `batch_size` transitions for each agent, uniformly and with replacement."""
        if not self._size:
            raise RansliceError("the replay is empty, so there is nothing to learn from")
        draws = self._stream.uniform(self._draws, batch_size)
        self._draws += 1
        return self._gather(draws * np.float64(self._size))

    def contents(self) -> Batch:
        """A copy on the CPU of all that is held, oldest first."""
        positions = np.tile(np.arange(self._size, dtype=np.float64), (self._agents, 1))
        return Batch(*(field.cpu() for field in self._gather(positions)))

    def _gather(self, positions: Array) -> Batch:
        """The transitions at `positions [agent, n]`, counted from the oldest and rounded down."""
        index = torch.from_numpy(_ring_rows(positions, self._oldest, self.capacity))
        packed = torch.embedding(self._ring, index.to(self._ring.device))
        observation, action, reward, following = packed.split_with_sizes(self._widths, -1)
        return Batch(observation, action, reward.squeeze(-1), following)

    def state_dict(self) -> State:
        fields = self.contents()._asdict().items()
        return {"draws": self._draws} | {name: field.contiguous().numpy() for name, field in fields}

    def load_state_dict(self, state: State) -> None:
        packed = self._pack(*(state[name] for name in Batch._fields))
        self._oldest = self._size = 0
        self._append(packed)
        self._draws = state["draws"]
