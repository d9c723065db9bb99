"""Rules that are simpler than `Curves` or a search, to see whether those are needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.keys import mix, uniform
from agency.engine.exact.known import best_policy
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.outcomes import results
from agency.engine.problem import Problem, Solution
from agency.engine.what_if import what_if
from agency.policies.base import Policy
from agency.policies.choosing import best_step, until_reached
from agency.policies.greedy import Greedy
from agency.policies.rule import Rule

_CLIMBS = 20  # looks at all the neighbours of a plan, over all of the restarts


@dataclass(frozen=True)
class ThriftyGreedy(Greedy):
    """Takes the step with the largest gain for each unit of its cost."""

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            now, after = self._look_ahead(problem, person, state, budget_left)
            rates = (after - now[:, None]) / problem.space.prices
            return best_step(problem, person, budget_left, rates, to_beat=0)

        return until_reached(problem, choose)


@dataclass(frozen=True)
class LongStep(Policy):
    """Takes a step of the action that would do best with all of the budget, and looks again."""

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            curves = what_if(problem, (person, state, budget_left))
            merit = np.where(problem.graph.allowed(state, budget_left), curves[:, :, -1], np.nan)
            return best_step(problem, person, budget_left, merit, to_beat=curves[:, 0, 0])

        return until_reached(problem, choose)


@dataclass(frozen=True)
class Pairs(Policy):
    """Tries one action some times and then another, in every way. Actions are sure, and cost 1.

    If it `looks_again`, it takes one step of the best such plan, and starts afresh.
    """

    looks_again: bool = True

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            rest = problem.among(person)  # all have taken as many steps, so as much is left
            rest.start_states, rest.budget = state, budget_left[0]
            return self._one_look(rest).choose(rest.people, state, budget_left)

        return Solution(choose) if self.looks_again else self._one_look(problem)

    def _one_look(self, problem: Problem) -> Solution:
        steps, actions = problem.budget // problem.graph.costs[0], range(len(problem.graph.costs))
        splits = product(actions, actions, range(1, steps + 1))
        plans = np.array([[a] * n + [b] * (steps - n) for a, b, n in splits], int)
        return _best_of(problem, np.tile(plans, (len(problem.people), 1, 1)))


@dataclass(frozen=True)
class HillClimb(Policy):
    """The simplest search. It swaps one step of a random plan while that helps, and starts again.

    It scores at most so many `rows`. Actions are sure, and cost 1.
    """

    rows: int = 1000

    def plan(self, problem: Problem) -> Solution:
        steps, actions = problem.budget // problem.graph.costs[0], len(problem.graph.costs)
        people, limit = problem.people, np.full(len(problem.people), self.rows)
        swap, (place, action) = np.arange(steps * actions), np.indices((steps, actions))
        tops, height = [np.zeros((len(people), steps), int)], np.full(len(people), np.inf)
        for climb in range(_CLIMBS):
            fresh = (uniform(mix(problem.seeds, climb), steps) * actions).astype(int)
            near = np.where(height[:, None] < np.inf, tops[-1], fresh)[:, None].repeat(len(swap), 1)
            near[:, swap, place.ravel()] = action.ravel()
            ends = _played(nodes := Nodes(problem), near)[0][-1]
            utility = problem.ask(*nodes.situations(ends)[:2], limit).reshape(len(people), -1)
            utility = np.nan_to_num(utility, nan=-np.inf)
            tops.append(near[people, utility.argmax(axis=1)])
            is_stuck = (height < np.inf) & (utility.max(axis=1) <= height)
            height = np.where(is_stuck, np.inf, utility.max(axis=1))  # infinite: start again
        return _best_of(problem, np.stack(tops[1:], axis=1), limit)


def _played(nodes: Nodes, plans: Array) -> tuple[list[Array], list[Transitions]]:
    """The nodes after each step of `plans`: (people, plans, steps). A forbidden step is skipped."""
    path, layers = [nodes.add_roots().repeat(plans.shape[1])], []
    for step in plans.reshape(-1, plans.shape[2]).T:
        able = np.flatnonzero(nodes.graph.step(nodes.state[path[-1]], step)[:, 0] != NONE)
        grown, node = nodes.grow(path[-1][able], step[able]), path[-1].copy()
        node[able] = grown.child[:, 0]
        path.append(node)
        layers.append(grown.take(np.argsort(grown.parent, kind="stable")))
    return path, layers


def _best_of(problem: Problem, plans: Array, limit: Array | None = None) -> Solution:
    """The best of these plans, or of their beginnings."""
    path, layers = _played(nodes := Nodes(problem), plans)
    in_turn, utility = pd.unique(np.column_stack(path).ravel()), np.full(len(nodes), np.nan)
    utility[in_turn] = problem.ask(*nodes.situations(in_turn)[:2], limit)
    return Solution(best_policy(nodes, layers, utility))


@dataclass(frozen=True)
class OnceThenHabit(Policy):
    """Tries each action once and then a fixed habit to the end, takes the best, and looks again.

    The habit is the first allowed action of `preferred`, or else of all. Every action must cost 1.
    """

    preferred: Sequence[str]

    def plan(self, problem: Problem) -> Solution:
        graph, order = problem.graph, list(dict.fromkeys([*self.preferred, *problem.mdp.actions]))
        habit = Rule(lambda rows, left, allowed: allowed[order].idxmax(axis=1))

        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            children, chances = graph.moves(state, budget_left)
            possible, after = children != NONE, np.zeros(children.shape)
            if possible.any():  # everyone has taken as many steps, so they have as much left
                budget = budget_left[0] - graph.costs[0]
                rest = Problem(graph, children[possible], budget, problem.seed)
                after[possible] = problem.sign * results(rest, habit.plan(rest))["after"]
            merit = np.where(possible[:, :, 0], (chances * after).sum(axis=2), np.nan)
            return best_step(problem, person, budget_left, merit, problem.ask(person, state))

        return Solution(choose)
