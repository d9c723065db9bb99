"""What every policy has in common, and Eq. 2."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agency._engine.graph import NONE, Graph
from agency._engine.groups import Limits
from agency._engine.problem import STOP, Choose, Problem, beats
from agency._keys import Array, mix, uniform
from agency.blackbox._box import as_black_box
from agency.mdp import MDP

Judge = Callable[[Array, Array, Array], tuple[Array, Array]]
"""(person, state, child) -> the believed utility of each state, and of its child."""


@dataclass(frozen=True)
class Policy:
    """An advice policy. Each subclass is a frozen record of its settings."""

    def prepare(self, mdp: MDP, budget: float, seed: int, people: int) -> "Policy":
        """Whatever has to happen once per call, before any person is advised."""
        return self

    def limits(self) -> Limits:
        """The most people in a group, and the usual and the largest megabytes for its graph."""
        return Limits()

    def plan(self, problem: Problem) -> Choose:
        raise NotImplementedError


def coin_flips(problem: Problem, person: Array, left: Array) -> Array:
    """A number in [0, 1) for each person and action that depends on how much has been spent."""
    spent = problem.budget[person] - left
    return uniform(mix(problem.seeds[person], spent), len(problem.graph.costs))


def until_reached(problem: Problem, choose: Choose) -> Choose:
    """A policy that knows nothing of thresholds still stops once the person is past one."""
    if problem.reach is None or not problem.mdp.can_stop:
        return choose

    def choose_or_stop(person: Array, state: Array, left: Array) -> Array:
        action = np.full(len(person), STOP)
        if len(short := np.flatnonzero(~problem.is_past(problem.ask(person, state)))):
            action[short] = choose(person[short], state[short], left[short])
        return action

    return choose_or_stop


@dataclass(frozen=True)
class Local(Policy):
    """Eq. 2, with a judge standing in for D. Ties go to stopping, then to cost, then to a coin."""

    def predicted_changes(self, mdp: MDP, people: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
        """People x actions: the change in score that this policy expects. NaN if not allowed."""
        if not len(people):
            return pd.DataFrame(index=people.index, columns=list(mdp.actions), dtype=float)
        states = np.asarray(mdp.start(people), float)
        graph = Graph(mdp, as_black_box(mdp.decision), states.shape[1], np.inf)
        problem = Problem(graph, graph.add(states), np.full(len(states), graph.costs.max()), seed)
        now, expected = _outlook(
            problem, self._judge(problem), problem.people, problem.roots, problem.budget
        )
        return pd.DataFrame(
            problem.sign * (expected - now[:, None]), people.index, list(mdp.actions)
        )

    def _judge(self, problem: Problem) -> Judge:
        raise NotImplementedError

    def plan(self, problem: Problem) -> Choose:
        judge = self._judge(problem)

        def choose(person: Array, state: Array, left: Array) -> Array:
            now, expected = _outlook(problem, judge, person, state, left)
            best = np.fmax.reduce(expected, axis=1)
            tied = ~np.isnan(expected) & ~beats(best[:, None], expected)
            order = np.where(tied, problem.graph.costs + coin_flips(problem, person, left), np.inf)
            goes_on = tied.any(axis=1) & (beats(best, now) | (not problem.mdp.can_stop))
            return np.where(goes_on, order.argmin(axis=1), STOP)

        return until_reached(problem, choose)


def _outlook(
    problem: Problem, judge: Judge, person: Array, state: Array, left: Array
) -> tuple[Array, Array]:
    """The believed utility now, and its expectation after each action; NaN if not allowed."""
    children, chances = problem.graph.moves(state, left)
    possible, now, after = children != NONE, np.zeros(len(person)), np.zeros(children.shape)
    if len(who := np.nonzero(possible)[0]):
        now[who], after[possible] = judge(person[who], state[who], children[possible])
    return now, np.where(possible[:, :, 0], (chances * after).sum(axis=2), np.nan)
