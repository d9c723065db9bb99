"""Random advice: what a person gets from acting with no information."""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import IntegerCosts, PersonIds, StateIds, StepIds
from agency.engine.problem import STOP, Problem, Solution
from agency.policies.base import Policy
from agency.policies.choosing import coin_flips, until_reached


@dataclass(frozen=True)
class Random(Policy):
    """Advice that takes any allowed action, with equal chance, until the budget is spent.

    It makes no queries, except to see whether the person is approved if there is a `reach`.

    Examples
    --------
    >>> import agency as ag
    >>> from agency.studies import toys
    >>> len(ag.advise(toys.line(), toys.LINE_START, budget=3, policy=ag.Random())["plan"][0])
    3
    """

    def plan(self, problem: Problem) -> Solution:
        def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            allowed = problem.graph.allowed(state, budget_left)
            draws = np.where(allowed, coin_flips(problem, person, budget_left), -1)
            return np.where(allowed.any(axis=1), draws.argmax(axis=1), STOP)

        return until_reached(problem, choose)
