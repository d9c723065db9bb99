"""The states met so far, numbered, with their transitions worked out on demand."""

from math import inf
from typing import Any

import numpy as np
import pandas as pd

from agency._util.keys import Array, KeyTable, distinct, grown, row_keys, state_keys
from agency.engine.action_space import NONE as NONE
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims
from agency.engine.ticks import UNLIMITED
from agency.models.black_box import BlackBox, check_columns, rows_at_once

RARE = 1e-6  # a smaller chance loses its digits if it is worked out as 1 less the others
LEAST = np.finfo(float).smallest_subnormal  # stands for any chance that is too small for floats
_UNCHECKED, _ALLOWED = -2, -3  # a move that has not been worked out, and one that is known to exist
_BLOCK = 50_000  # states worked on at once: keeps temporaries small and in the processor's cache


class TooLargeError(ValueError):
    """The reachable states do not fit in the memory that the policy may use."""


class Graph:
    """Shared by a group of people. It remembers where the steps of the ladder lead."""

    def __init__(
        self, space: ActionSpace, box: BlackBox, width: int, megabytes: float = inf
    ) -> None:
        self.space, self.mdp, self.box, self.costs = space, space.mdp, box, space.costs
        steps, outcomes = len(space.costs), space.mdp.outcomes
        self.states = np.zeros((0, width))
        self.memo: dict[object, Any] = {}  # what a policy worked out and can reuse
        self.claims: list[Claims] = []  # of each solution that has been followed
        self._table = KeyTable()
        self._row_keys = np.zeros(0, np.uint64)
        self._children = np.zeros((0, steps, outcomes), np.int32)
        self._chances = np.zeros((0, steps, outcomes if outcomes > 1 else 0))
        self.state_bytes = 8 * width + 48 + steps * (12 * outcomes - 8)
        self._most_megabytes, self._extra_bytes, self._charged_bytes = megabytes, 0, 0

    def __len__(self) -> int:
        return self._table.size

    def empty_twin(self) -> "Graph":
        return Graph(self.space, self.box, self.states.shape[1], self._most_megabytes)

    def hold(self, used_bytes: int = 0, charged_bytes: int = 0) -> None:
        """Note what a planner holds beside the states, and refuse if it is charged too much."""
        self._extra_bytes = max(self._extra_bytes, used_bytes)
        self._charged_bytes = max(self._charged_bytes, charged_bytes)
        if len(self) * self.state_bytes + self._charged_bytes > self._most_megabytes * 2**20:
            raise TooLargeError(
                f"One person's reachable states ({len(self):,} so far) do not fit in "
                f"{self._most_megabytes:g} MB. Use MCTS(), lower the budget, "
                "or raise Exact(megabytes=)."
            )

    @property
    def megabytes(self) -> float:
        return (len(self) * self.state_bytes + self._extra_bytes) / 2**20

    def add(self, states: Array) -> Array:
        """The states' numbers; equal states get the same one."""
        states = np.ascontiguousarray(states, float)
        ids, new = self._table.add(state_keys(states))
        if len(self) > len(self.states):
            self.hold()
            self.states = grown(self.states, len(self), 0)
            self._row_keys = grown(self._row_keys, len(self), 0)
            self._children = grown(self._children, len(self), _UNCHECKED)
            self._chances = grown(self._chances, len(self), 0)
        self.states[len(self) - len(new) : len(self)] = states.take(new, axis=0)
        return ids

    def step(self, ids: Array, steps: Array | int) -> Array:
        """The next states, (n, outcomes). NONE where a step of the ladder is not allowed.

        The caller knows that any other amount is allowed.
        """
        if not self.space.has_amounts:
            return self._on_ladder(ids, steps)
        steps = np.broadcast_to(steps, len(ids))
        children = np.full((len(ids), self.mdp.outcomes), NONE, np.int32)
        is_rung, (action, units) = steps < len(self.costs), self.space.parts(steps)
        children[is_rung] = self._on_ladder(ids[is_rung], steps[is_rung])
        for amount in np.flatnonzero(np.bincount(action[~is_rung])).tolist():
            own = np.flatnonzero(~is_rung & (action == amount))
            after = self.space.advance(self.states[ids[own]], amount, units[own])
            children[own, 0] = self.add(after)
        return children

    def _on_ladder(self, ids: Array, steps: Array | int) -> Array:
        edges = ids.astype(np.int64) * len(self.costs) + steps
        children = self._children.reshape(-1, self.mdp.outcomes).take(edges, axis=0)
        if not len(unexplored := edges[children[:, 0] < NONE]):
            return children
        ids, steps = np.divmod(unexplored, len(self.costs))
        steps, ids = np.divmod(distinct(steps * len(self) + ids), len(self))
        for start in range(0, len(ids), _BLOCK):
            self._explore(ids[start : start + _BLOCK], steps[start : start + _BLOCK])
        return self._children.reshape(-1, self.mdp.outcomes).take(edges, axis=0)

    def chances(self, ids: Array, steps: Array | int) -> Array:
        """The probabilities of the next states that `step` has given, (n, outcomes)."""
        if self.mdp.outcomes == 1:
            return np.ones((len(ids), 1))
        edges = ids.astype(np.int64) * len(self.costs) + np.minimum(steps, len(self.costs) - 1)
        chances = self._chances.reshape(-1, self.mdp.outcomes).take(edges, axis=0)
        if self.space.has_amounts:  # those are sure
            chances[np.greater_equal(steps, len(self.costs))] = 0
        is_rare = (chances[:, 0] > 0) & (chances[:, 0] < RARE)
        chances[:, 0] = np.where(is_rare, chances[:, 0], 1 - chances[:, 1:].sum(axis=1))
        return chances

    def moves(self, ids: Array, budget_left: Array) -> tuple[Array, Array]:
        """`step` and `chances` for the ladder, as far as the budget pays: (n, steps, outcomes)."""
        children = np.full((len(ids), len(self.costs), self.mdp.outcomes), NONE)
        chances = np.zeros(children.shape)
        who, step = np.nonzero(self.costs <= budget_left[:, None])
        children[who, step] = self.step(ids[who], step)
        chances[who, step] = self.chances(ids[who], step)
        return children, np.where(children == NONE, 0, chances)

    def allowed(self, ids: Array, budget_left: Array) -> Array:
        """(n, steps) bool: what `moves` would permit, without working out where it leads."""
        once = distinct(ids)
        for step in range(len(self.costs)):
            self._check(once, step)
        return (self._children[ids, :, 0] != NONE) & (self.costs <= budget_left[:, None])

    def can_act(self, ids: Array, budget_left: Array) -> Array:
        """(n,) bool: at least one unit of some action is allowed, and paid for."""
        is_paid = self.space.affordable(budget_left)[:, self.space.action] > 0
        return np.asarray((self.allowed(ids, np.full(len(ids), UNLIMITED)) & is_paid).any(axis=1))

    def _check(self, ids: Array, step: int) -> None:
        """Note in which of these states the step may be taken, unless that is known."""
        if len(ids := ids[self._children[ids, step, 0] == _UNCHECKED]):
            one_unit = self.space.named(self.space.action[step], 1)
            allowed = self.mdp.may_take(self.states.take(ids, axis=0), one_unit)
            self._children[ids, step] = NONE
            self._children[ids[allowed], step, 0] = _ALLOWED

    def _explore(self, ids: Array, steps: Array) -> None:
        """`steps` is sorted."""
        edges, arrivals, space = [], [], self.space
        for step in np.flatnonzero(np.bincount(steps)).tolist():
            sources = ids[slice(*steps.searchsorted([step, step + 1]))]
            action, units = space.action[step], space.units[step]
            self._check(sources, step)
            if not len(sources := sources[self._children[sources, step, 0] == _ALLOWED]):
                continue
            states = self.states.take(sources, axis=0)
            if space.is_amount[action]:
                units = space.most(states, action, np.full(len(states), units))
            slot = np.zeros(len(sources), int)  # possible outcomes are packed to the front
            for chance, after in self.mdp.outcomes_of(states, space.named(action, units)):
                possible = np.flatnonzero(chance > 0)
                edge = sources[possible] * len(self.costs) + step
                edges.append((edge, slot[possible], chance[possible]))
                arrivals.append(after if len(possible) == len(after) else after[possible])
                slot[possible] += 1
        if arrivals:
            edge, slot, chance = map(np.concatenate, zip(*edges, strict=True))
            children = self.add(np.concatenate(arrivals))
            self._children.reshape(-1, self.mdp.outcomes)[edge, slot] = children
            if self.mdp.outcomes > 1:
                self._chances.reshape(-1, self.mdp.outcomes)[edge, slot] = chance

    def observe(self, ids: Array) -> pd.DataFrame:
        rows = self.mdp.observe(self.states.take(ids, axis=0))
        if not isinstance(rows, pd.DataFrame) or len(rows) != len(ids):
            raise ValueError("observe must return a DataFrame with one row for each state.")
        return rows

    def row_keys(self, ids: Array) -> Array:
        """What the model would see, as keys. Nothing is scored."""
        unseen = distinct(ids[self._row_keys[ids] == 0])
        size = min(_BLOCK, rows_at_once(self.box))
        for start in range(0, len(unseen), size):
            rows = self.observe(block := unseen[start : start + size])
            check_columns(self.box, rows)
            self._row_keys[block] = row_keys(rows)
        return self._row_keys[ids]


def draw_outcomes(children: Array, weights: Array, draws: Array) -> Array:
    """One child from each row, in proportion to `weights`. `draws` is uniform on [0, 1)."""
    totals = weights.cumsum(axis=1)
    drawn = (totals[:, :-1] <= draws[:, None] * totals[:, -1:]).sum(axis=1)
    return children[np.arange(len(children)), drawn]
