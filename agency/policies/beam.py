"""Beam search: greedy advice that keeps several candidates alive."""

from dataclasses import dataclass

import numpy as np

from agency._checks import check_count
from agency._engine.graph import NONE
from agency._engine.groups import Limits
from agency._engine.problem import Choose, Problem
from agency._keys import Array, rank_within
from agency.policies._explored import Explored, Visits
from agency.policies.exact import UNKNOWN
from agency.policies.greedy import Greedy
from agency.policy import Policy


@dataclass(frozen=True)
class Beam(Policy):
    """At each depth, keeps the `width` new moves with the best expected score (Eq. 2).

    The plan is the best one among the kept states. If chance leads outside them, it turns greedy.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=Beam(width=2))["action"][0]
    'right'
    """

    width: int = 16

    def __post_init__(self) -> None:
        check_count("width", self.width)

    def limits(self) -> Limits:
        return Limits(int(np.clip(16_000 // self.width, 1, 500)), 400, 400)

    def plan(self, problem: Problem) -> Choose:
        explored = Explored(problem)
        problem.ask(problem.people, problem.roots)
        sweep(problem, explored, (problem.people, problem.roots, problem.budget), self.width)
        planned, greedy = explored.policy(cautious=problem.mdp.can_stop), Greedy().plan(problem)

        def choose(person: Array, state: Array, left: Array) -> Array:
            action = planned(person, state, left)
            lost = action == UNKNOWN
            action[lost] = greedy(person[lost], state[lost], left[lost])
            return action

        return choose


def sweep(
    problem: Problem,
    explored: Explored,
    start: tuple[Array, Array, Array],
    width: int,
    rows: float = np.inf,
) -> None:
    """Add the beam from `start` (person, state, left) to `explored`, within `rows` a person."""
    visits, (person, state, left) = Visits(problem), start
    visits.new(person, state, left)
    while len(person):
        children, chances = problem.graph.moves(state, left)
        who, action = np.nonzero(children[:, :, 0] != NONE)
        room = rows - problem.queries.counts[person[who]]
        fits = (rank_within(person[who]) + 1) * problem.mdp.outcomes <= room
        who, action = who[fits], action[fits]
        person, left = person[who], left[who] - problem.graph.costs[action]
        children, chances = children[who, action], chances[who, action]
        move, outcome = np.nonzero(children != NONE)
        state = children[move, outcome]
        expected = np.bincount(move, chances[move, outcome] * problem.ask(person[move], state))
        novel = np.unique(move[visits.new(person[move], state, left[move])])
        novel = novel[np.lexsort((-left[novel], -expected[novel], person[novel]))]
        kept = np.isin(move, novel[rank_within(person[novel]) < width])
        person, state, left = person[move[kept]], state[kept], left[move[kept]]
        explored.keep(person, state)
