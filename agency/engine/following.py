"""Follows a policy through every outcome of chance, to the distribution H_pi(s) of Eq. 3.

A *branch* is one situation that a person may be in, with its probability. For a proven policy the
probabilities are exact. Another policy can branch without bound, so beyond a limit its unlikeliest
branches are sampled.
"""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    Array,
    IntegerCosts,
    Mask,
    PersonIds,
    Positions,
    Probabilities,
    StateIds,
    StepIds,
    first_of_each,
)
from agency._util.keys import mix, uniform
from agency.engine.cost_units import spend
from agency.engine.graph import LEAST_CHANCE, NONE, Graph
from agency.engine.problem import STOP, Problem, Solution

_MOST_BRANCHES = 2000  # of one person after any step
_BRANCH_BYTES = 200


class Terminals(NamedTuple):
    """Where a policy leaves its people, and how it takes them there."""

    person: PersonIds  # of each branch that has ended
    state: StateIds
    chance: Probabilities
    plans: list[list[int]]  # each person's steps, if every step succeeds
    units: Array  # (people, actions): the expected units that are taken


class _Branches(NamedTuple):
    person: PersonIds
    state: StateIds
    budget_left: IntegerCosts
    chance: Probabilities
    is_on_plan: Mask  # every step so far has succeeded

    def take(self, which: Mask | Positions) -> "_Branches":
        return _Branches(*(field[which] for field in self))


def follow(problem: Problem, solution: Solution) -> Terminals:
    """Take everyone one step at a time, until every branch has stopped."""
    space = problem.space
    people = len(problem.people)
    certain = np.ones(people)
    branches = _Branches(
        problem.people, problem.start_states, problem.full_budgets(), certain, certain > 0
    )
    plans: list[list[int]] = [[] for _ in range(people)]
    units = np.zeros((people, len(space.up_to)))
    ended = []
    while len(branches.person):
        step = _chosen_steps(problem, solution, branches)
        stops = step == STOP
        ended.append(branches.take(stops))
        branches = branches.take(~stops)
        branches = branches._replace(
            budget_left=spend(branches.budget_left, space.cost(step[~stops]))
        )
        step, children = _taken(problem.graph, branches, step[~stops])

        planners = branches.person[branches.is_on_plan].tolist()
        for person, planned in zip(planners, step[branches.is_on_plan].tolist(), strict=True):
            plans[person].append(planned)
        action, size = space.parts(step)
        np.add.at(units, (branches.person, action), branches.chance * size)

        branch_count = int(np.count_nonzero(children != NONE))
        problem.graph.hold_for_group(branch_count * _BRANCH_BYTES, people)
        if problem.mdp.outcomes == 1:  # each person has one branch, so there is nothing to merge
            branches = branches._replace(state=children[:, 0])
        else:
            branches = _branched(problem, solution, branches, step, children)

    person, state, _, chance, _ = map(np.concatenate, zip(*ended, strict=True))
    return Terminals(person, state, chance / np.bincount(person, chance)[person], plans, units)


def _chosen_steps(problem: Problem, solution: Solution, branches: _Branches) -> StepIds:
    """The policy's step in each branch. It is not asked where nothing is affordable."""
    step = np.full(len(branches.person), STOP)
    can_pay = problem.space.affordable(branches.budget_left).any(axis=1)
    if can_pay.any():
        person, state, budget_left, _, _ = branches
        step[can_pay] = solution.choose(person[can_pay], state[can_pay], budget_left[can_pay])
    return step


def _taken(graph: Graph, branches: _Branches, step: StepIds) -> tuple[StepIds, StateIds]:
    """The steps as people really take them, and their children. They have been paid for."""
    taken = step
    if graph.space.has_amounts:
        taken = graph.space.as_taken(graph.states[branches.state], step)
    children = graph.step(branches.state, np.where(taken == NONE, 0, taken))
    is_forbidden = (taken == NONE) | (children[:, 0] == NONE) | (branches.budget_left < 0)
    if is_forbidden.any():
        actions, _ = graph.space.parts(step[is_forbidden])
        name = graph.mdp.actions[actions[0]]
        raise ValueError(f"The policy chose {name!r} where it is not allowed, or too expensive.")
    return taken, children


def _branched(
    problem: Problem, solution: Solution, before: _Branches, step: StepIds, children: StateIds
) -> _Branches:
    """A branch for each outcome of each step. Those that meet again are merged."""
    parent, outcome = np.nonzero(children != NONE)
    step_chance = problem.graph.chances(before.state, step)[parent, outcome]
    chance = np.maximum(before.chance[parent] * step_chance, LEAST_CHANCE)
    is_on_plan = before.is_on_plan[parent] & (outcome == 0)
    after = before.take(parent)._replace(state=children[parent, outcome])

    merged, first = first_of_each(mix(after.person, after.state, after.budget_left))
    after = after.take(first)._replace(
        chance=np.bincount(merged, chance), is_on_plan=np.bincount(merged, is_on_plan) > 0
    )
    is_proven = np.broadcast_to(solution.proven, len(problem.people))[after.person]
    is_kept, kept_chances = thinned(
        problem,
        group=after.person,
        most=_MOST_BRANCHES,
        branches=(after.person, after.state, after.budget_left, after.chance),
        is_spared=after.is_on_plan | is_proven,
    )
    return after.take(is_kept)._replace(chance=kept_chances)


def thinned(
    problem: Problem,
    group: Positions,
    most: int,
    branches: tuple[PersonIds, StateIds, Array | int, Probabilities],
    is_spared: Mask | bool = False,
) -> tuple[Mask, Probabilities]:
    """Which branches to keep, so that each `group` has about `most`, and their new probabilities.

    `branches` has each one's person, state, some measure of time, and probability. This is Russian
    roulette: a branch survives in proportion to its probability, which is then scaled up to keep
    the expectation. A draw depends on the branch alone, so policies share their draws.
    """
    person, state, time, chance = branches
    is_at_risk = (np.bincount(group) > most)[group] & np.logical_not(is_spared)
    survival = np.minimum(1, chance * most / np.bincount(group, chance)[group])
    survival[~is_at_risk] = 1
    keys = mix(
        problem.seeds[person[is_at_risk]],
        problem.graph.row_keys(state[is_at_risk]),
        np.broadcast_to(time, len(group))[is_at_risk],
        chance[is_at_risk].view(np.uint64),
    )
    is_kept = ~is_at_risk
    is_kept[is_at_risk] = uniform(keys, 1)[:, 0] < survival[is_at_risk]
    return is_kept, (chance / survival)[is_kept]
