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
_PIECE = 100_000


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
        self._ring = torch.empty(0, sum(self._widths), device=device)
        """`[transition * agent, field]`. It grows as it fills."""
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
        self._extend(self._checked(observation, action, reward, next_observation))

    def _checked(
        self, observation: Array, action: Array, reward: Array, following: Array
    ) -> Sequence[Array]:
        fields = (observation, action, reward[..., None], following)
        shapes = [field.shape for field in fields]
        expected = [(self._agents, reward.shape[-1], width) for width in self._widths]
        if shapes != expected:
            raise InputError(f"replay: the transitions have shapes {shapes}, not {expected}")
        return fields

    def _extend(self, fields: Sequence[Array]) -> None:
        count = fields[0].shape[1]
        self._reserve(self._size + count)
        piece = max(_PIECE // self._agents, 1)  # so that a long history is not copied whole
        for start in range(0, count, piece):
            self._append([field[:, start : start + piece] for field in fields])

    def bytes_for(self, transitions: int) -> int:
        """The memory that it holds after `transitions` more for each agent."""
        return min(self._size + transitions, self.capacity) * self._agents * sum(self._widths) * 4

    def _reserve(self, transitions: int) -> None:
        rows, most = transitions * self._agents, self.capacity * self._agents
        if len(self._ring) < min(rows, most):
            grown = zeros(min(2 * rows, most), self._ring.shape[1])
            held, self._ring = self._ring, torch.from_numpy(grown).to(self._ring.device)
            self._ring[: self._size * self._agents] = held[: self._size * self._agents]

    def _append(self, fields: Sequence[Array]) -> None:
        packed = np.concatenate(fields, axis=-1, dtype=np.float32).swapaxes(0, 1)[-self.capacity :]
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
        rows = _ring_rows(draws * np.float64(self._size), self._oldest, self.capacity)
        packed = torch.embedding(self._ring, torch.from_numpy(rows).to(self._ring.device))
        observation, action, reward, following = packed.split_with_sizes(self._widths, -1)
        return Batch(observation, action, reward.squeeze(-1), following)

    def contents(self) -> Batch:
        """A copy on the CPU of all that is held, oldest first."""
        held = self._ring[: self._size * self._agents].cpu()
        held = held.unflatten(0, (self._size, self._agents)).transpose(0, 1)
        observation, action, reward, following = (
            torch.cat([field[:, self._oldest :], field[:, : self._oldest]], dim=1).contiguous()
            for field in held.split_with_sizes(self._widths, -1)
        )
        return Batch(observation, action, reward.squeeze(-1), following)

    def state_dict(self) -> State:
        fields = self.contents()._asdict().items()
        return {"draws": self._draws} | {name: field.numpy() for name, field in fields}

    def load_state_dict(self, state: State) -> None:
        fields = self._checked(*(state[name] for name in Batch._fields))
        self._oldest = self._size = 0
        self._extend(fields)
        self._draws = state["draws"]
