"""Random advice: what a person gets from acting with no information."""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import Array
from agency.engine.problem import STOP, Problem, Solution
from agency.policies.base import Policy, coin_flips, until_reached


@dataclass(frozen=True)
class Random(Policy):
    """Any allowed action, with equal chance, until the budget is spent. It asks the model only
    whether the person is past `reach`, if there is one.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> len(ag.advise(toys.line(), toys.LINE_START, budget=3, policy=ag.Random())["plan"][0])
    3
    """

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            allowed = problem.graph.allowed(state, budget_left)
            draw = np.where(allowed, coin_flips(problem, person, budget_left), -1)
            return np.where(allowed.any(axis=1), draw.argmax(axis=1), STOP)

        return until_reached(problem, choose)
