"""A trained Q-network as a policy, and what that network is shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, IntegerCosts, Mask, PersonIds, StateIds, StepIds
from agency.engine.action_space import ActionSpace
from agency.engine.features import Features, background
from agency.engine.graph import Graph
from agency.engine.problem import STOP, Problem, Solution
from agency.policies.base import Policy
from agency.policies.choosing import until_reached

_LEVELS = 12  # in the thermometer code of a column, and of the budget
_MOST_STANDARD_SCORE = 5


class Encoder:
    """Turns a state and a budget into the network's inputs.

    Each column is shown as a standard score, and in a thermometer code: a 0 or 1 for each of its
    quantiles, which says whether it is above that. The budget is shown in a thermometer code too.
    """

    def __init__(self, space: ActionSpace, budget: float) -> None:
        self.grid = space.grid()
        self._budget = budget
        self._features = Features(space.mdp, space.mdp.observe(background(space.mdp, "DQN")))
        population = _finite(self._features.sample)
        self._mean = population.mean(axis=0)
        self._deviation = np.where(np.ptp(population, axis=0), population.std(axis=0), 1)
        cuts_by_column = [_cuts(column) for column in population.T]
        self._cuts = np.concatenate(cuts_by_column)
        cut_counts = [len(cuts) for cuts in cuts_by_column]
        self._column_of_cut = np.repeat(np.arange(len(cut_counts)), cut_counts)
        self.size = len(self._mean) + len(self._cuts) + _LEVELS

    def encode(self, graph: Graph, state: StateIds, budget_left: IntegerCosts) -> Array:
        """(states, `size`), as float32."""
        points = _finite(self._features.encode(graph.observe(state)))
        standard_scores = (points - self._mean) / self._deviation
        standard_scores = standard_scores.clip(-_MOST_STANDARD_SCORE, _MOST_STANDARD_SCORE)
        is_above_cut = points[:, self._column_of_cut] > self._cuts
        share_left = budget_left / max(1, graph.space.integer_budget(self._budget))
        budget_code = (_LEVELS * share_left[:, None] - np.arange(_LEVELS)).clip(0, 1)
        return np.column_stack([standard_scores, is_above_cut, budget_code]).astype("f4")


def _cuts(column: Array) -> Array:
    """The quantiles of a column and of its distinct values, so that rare values are told apart."""
    shares = np.linspace(0, 1, _LEVELS)
    of_rows = np.quantile(column, shares, method="lower")
    of_values = np.quantile(np.unique(column), shares, method="lower")
    return np.union1d(of_values, of_rows)[:-1]  # no row is above the largest


def _finite(points: Array) -> Array:
    return np.nan_to_num(points, nan=-1, posinf=0, neginf=0)


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Policy):
    """A network from `DQN.train`, which takes the allowed step with the highest Q."""

    network: Any
    encoder: Encoder
    budget: float  # the largest that it was trained for
    queries: int = 0  # those of its training
    queries_a_person: float = 0  # charged to each person who is advised

    def prepare(self, space: ActionSpace, people: pd.DataFrame, seed: int) -> Policy:
        if space.budget > self.budget or space.grid() != self.encoder.grid:
            raise ValueError(
                f"This network was trained for other actions, or budgets up to {self.budget}."
            )
        return self

    def plan(self, problem: Problem) -> Solution:
        graph = problem.graph
        problem.queries.add(problem.people, np.full(len(problem.people), self.queries_a_person))

        def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            inputs = self.encoder.encode(graph, state, budget_left)
            return self.best_step(inputs, graph.allowed(state, budget_left), graph.mdp.can_stop)

        return until_reached(problem, choose)

    def best_step(self, inputs: Array, allowed: Mask, can_stop: bool) -> StepIds:
        """The step with the highest Q, or STOP. `allowed` is (states, steps)."""
        import torch

        with torch.no_grad():
            outputs = self.network(torch.as_tensor(inputs)).numpy()
        step_values, stop_value = split_outputs(outputs, allowed.shape[1])
        step_values = np.where(allowed, step_values, -np.inf)
        to_beat = np.ravel(stop_value) if can_stop else -np.inf
        return np.where(step_values.max(axis=1) > to_beat, step_values.argmax(axis=1), STOP)


def split_outputs(outputs: Any, step_count: int) -> tuple[Any, Any]:
    """Q for each step, and the value of stopping, which is 0 if the network has no such output."""
    if outputs.shape[1] == step_count:
        return outputs, 0
    return outputs[:, :step_count], outputs[:, step_count:]
