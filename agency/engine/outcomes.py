"""Follow a policy through every outcome of chance, to the distribution H_pi(s) of Eq. 3.

Its probabilities are exact for a proven policy. Another policy can branch without bound, so past
a limit its unlikeliest branches are sampled.
"""

from functools import cache
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array, distinct, first_of_each
from agency._util.keys import mix, uniform
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims
from agency.engine.asking import RARE
from agency.engine.cost_units import spend, total
from agency.engine.graph import LEAST_CHANCE, NONE, Graph
from agency.engine.problem import STOP, Problem, Solution
from agency.mdp import MDP, Step

_MOST_BRANCHES = 2000  # a person's live branches; past this the unlikely ones are sampled
_BRANCH_BYTES = 200
COLUMNS = {  # the dtypes of `results`
    **dict.fromkeys(
        ["before", "after", "cost", "queries", "probability", "expected cost"], "float"
    ),
    **dict.fromkeys(["proven", "reached"], "bool"),
    **dict.fromkeys(["action", "plan", "fallback"], "object"),
}

Branches = tuple[Array, Array, Array | int, Array]  # person, state, a measure of time, and chance


class Terminals(NamedTuple):
    """Where a policy leaves its people, and how it takes them there."""

    person: Array  # (terminals,)
    state: Array  # (terminals,)
    chance: Array  # (terminals,)
    plans: list[list[int]]  # each person's steps, if every try succeeds
    units: Array  # (people, actions): the expected units that are taken


def follow(problem: Problem, solution: Solution) -> Terminals:
    graph, space, count = problem.graph, problem.space, len(problem.people)
    person, state, budget_left = problem.people, problem.roots, np.full(count, problem.budget)
    chance: Array = np.ones(count)
    on_plan: Array = np.ones(count, bool)  # every try so far has succeeded
    plans: list[list[int]] = [[] for _ in range(count)]
    terminals, units = [], np.zeros((count, len(space.up_to)))
    while len(person):
        step, can_pay = np.full(len(person), STOP), space.affordable(budget_left).any(axis=1)
        if can_pay.any():
            step[can_pay] = solution.choose(person[can_pay], state[can_pay], budget_left[can_pay])
        ends = step == STOP
        terminals.append((person[ends], state[ends], chance[ends]))
        person, state, budget_left = person[~ends], state[~ends], budget_left[~ends]
        step, chance, on_plan = step[~ends], chance[~ends], on_plan[~ends]
        budget_left = spend(budget_left, space.cost(step))
        step, children = _taken(graph, state, step, budget_left)
        for who, what in zip(person[on_plan].tolist(), step[on_plan].tolist(), strict=True):
            plans[who].append(what)
        action, size = space.parts(step)
        np.add.at(units, (person, action), chance * size)

        row, outcome = np.nonzero(children != NONE)
        held = len(row) * _BRANCH_BYTES
        graph.hold(held, held if count > 1 else 0)  # a group can be split, and one person cannot
        if problem.mdp.outcomes == 1:  # each person has one branch, so there is nothing to merge
            state = children[:, 0]
            continue
        odds = np.maximum(chance[row] * graph.chances(state, step)[row, outcome], LEAST_CHANCE)
        person, state, budget_left = person[row], children[row, outcome], budget_left[row]
        merged, first = first_of_each(mix(person, state, budget_left))
        chance = np.bincount(merged, odds)
        on_plan = np.bincount(merged, on_plan[row] & (outcome == 0)) > 0
        person, state, budget_left = person[first], state[first], budget_left[first]
        spared = on_plan | np.broadcast_to(solution.proven, count)[person]
        branches = person, state, budget_left, chance
        kept, chance = thinned(problem, person, _MOST_BRANCHES, branches, spared)
        person, state, budget_left = person[kept], state[kept], budget_left[kept]
        on_plan = on_plan[kept]

    person, state, chance = map(np.concatenate, zip(*terminals, strict=True))
    return Terminals(person, state, chance / np.bincount(person, chance)[person], plans, units)


def _taken(graph: Graph, state: Array, step: Array, budget_left: Array) -> tuple[Array, Array]:
    """The steps as people really take them, and where they lead."""
    taken = graph.space.as_taken(graph.states[state], step) if graph.space.has_amounts else step
    children = graph.step(state, np.where(taken == NONE, 0, taken))
    if (forbidden := (taken == NONE) | (children[:, 0] == NONE) | (budget_left < 0)).any():
        name = graph.mdp.actions[graph.space.parts(step[forbidden])[0][0]]
        raise ValueError(f"The policy chose {name!r} where it is not allowed, or too dear.")
    return taken, children


def results(problem: Problem, solution: Solution) -> pd.DataFrame:
    """Every column of the calls' tables, with a row for each start.

    Scores that only this evaluation needs are not counted as queries.
    """
    space = problem.space
    count = len(problem.people)
    person, state, chance, plans, units = follow(problem, solution)
    scores = problem.queries.uncounted(np.concatenate([problem.roots, state]))
    problem.queries.check_ties()
    described = _described(space, plans)
    columns: dict[str, Any] = {
        "before": scores[:count],
        "after": _expected(person, chance, scores[count:]),
        "action": pd.Series([plan.first_action for plan in described], dtype=object),
        "plan": pd.Series([plan.steps for plan in described], dtype=object),
        "cost": [plan.cost for plan in described],
        "proven": solution.proven,
        "queries": problem.queries.counts if solution.queries is None else solution.queries,
    }
    columns["fallback"] = _fallbacks(problem.mdp, units, described)
    _note_claims(problem, person, state, problem.sign * scores, np.array(columns["cost"]))
    if problem.reach is not None:
        past = 1.0 * problem.is_approved(problem.sign * scores[count:])
        summed = np.bincount(person, chance * past)
        probability = np.where(summed < RARE, summed, _expected(person, chance, past))
        # Ways that are all too rare for floats cannot be ranked.
        columns["proven"] = solution.proven & ((summed == 0) | (summed >= np.finfo(float).tiny))
        columns |= {"reached": probability > 0, "probability": probability}
        columns["expected cost"] = (units * space.unit_prices).sum(axis=1)
    return pd.DataFrame(columns).take(problem.person_of_start).reset_index(drop=True)


class _Plan(NamedTuple):
    """A plan as a table of results shows it."""

    first_action: Any
    steps: tuple[Step, ...]
    cost: float


def _described(space: ActionSpace, plans: list[list[int]]) -> list[_Plan]:
    """Each distinct step and each distinct plan is worked on once."""
    numbers = list(set(chain.from_iterable(plans)))
    actions, units = space.parts(np.array(numbers, int))
    step_of = dict(zip(numbers, map(space.named, actions.tolist(), units.tolist()), strict=True))
    cost_of = dict(zip(numbers, (units * space.unit_prices[actions]).tolist(), strict=True))

    @cache
    def described(plan: tuple[int, ...]) -> _Plan:
        steps = tuple([step_of[number] for number in plan])
        first_action = space.mdp.split(steps[0])[0] if steps else None
        return _Plan(first_action, steps, total([cost_of[number] for number in plan]))

    return [described(tuple(plan)) for plan in plans]


def _fallbacks(mdp: MDP, units: Array, plans: list[_Plan]) -> pd.Series:
    """For each person, the actions that their policy takes only after some step has failed."""
    fallbacks: list[tuple[Any, ...]] = [()] * len(plans)
    if mdp.outcomes > 1:
        for person, is_used in enumerate((units > 0).tolist()):
            planned = {mdp.split(step)[0] for step in plans[person].steps}
            fallbacks[person] = tuple(
                sorted(set(compress(mdp.actions, is_used)) - planned, key=str)
            )
    return pd.Series(fallbacks, dtype=object)


def _note_claims(problem: Problem, person: Array, end: Array, utility: Array, cost: Array) -> None:
    """`utility` is that of each person's start, and then that of each end."""
    states, (before, after) = problem.graph.states, np.split(utility, [len(cost)])
    gained = np.flatnonzero(after > before[person])
    promise = after[gained] - before[person[gained]]
    if problem.reach is not None:
        promise /= cost[person[gained]]
    order = np.argsort(-promise, kind="stable")
    order = order[first_of_each(person[gained[order]])[1]]
    starts, ends = states[problem.roots[person[gained[order]]]], states[end[gained[order]]]
    ways_in = states[distinct(end[problem.is_approved(after)])]
    problem.graph.claims.append(Claims(promise[order], starts, ends, ways_in))


def _expected(person: Array, chance: Array, values: Array) -> Array:
    """Taken as offsets from one of them, so that equal values give exactly that value."""
    base = np.empty(person.max() + 1)
    base[person] = values
    return base + np.bincount(person, chance * (values - base[person]))


def thinned(
    problem: Problem, crowd: Array, most: int, branches: Branches, spared: Array | bool = False
) -> tuple[Array, Array]:
    """Which branches to keep, so that each `crowd` has about `most`, and their new chances.

    It is Russian roulette. A draw depends on the branch alone, so policies share their draws.
    """
    person, state, time, chance = branches
    crowded = (np.bincount(crowd) > most)[crowd] & np.logical_not(spared)
    survival = np.ones(len(crowd))
    survival[crowded] = np.minimum(1, chance * most / np.bincount(crowd, chance)[crowd])[crowded]
    seeds, rows = problem.seeds[person[crowded]], problem.graph.row_keys(state[crowded])
    times = np.broadcast_to(time, len(crowd))[crowded]
    keys = mix(seeds, rows, times, chance[crowded].view(np.uint64))
    kept = ~crowded
    kept[crowded] = uniform(keys, 1)[:, 0] < survival[crowded]
    return kept, (chance / survival)[kept]
