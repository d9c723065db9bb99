"""Greedy advice: Eq. 2 on the model itself."""

from dataclasses import dataclass

import numpy as np

from agency._engine.problem import Problem
from agency._keys import Array
from agency.policy import Judge, Local


@dataclass(frozen=True)
class Greedy(Local):
    """Eq. 2: argmax over a of E[D(s')]. Stops, where it may, when no single step helps.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=Greedy())["plan"][0]
    ('left', 'left')
    """

    def _judge(self, problem: Problem) -> Judge:
        def judge(person: Array, state: Array, child: Array) -> tuple[Array, Array]:
            utility = problem.ask(np.tile(person, 2), np.concatenate([state, child]))
            return utility[: len(state)], utility[len(state) :]

        return judge
