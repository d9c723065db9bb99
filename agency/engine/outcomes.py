"""The table of results: where a policy leaves each person, by which plan, and at what cost."""

from functools import cache
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Costs, Utilities, distinct, first_positions
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims
from agency.engine.asking import RARE
from agency.engine.cost_units import total
from agency.engine.following import Terminals, follow
from agency.engine.problem import Problem, Solution
from agency.mdp import MDP, Step

COLUMNS = {  # of `results`, with their dtypes
    "before": "float",
    "after": "float",
    "cost": "float",
    "queries": "float",
    "probability": "float",
    "expected cost": "float",
    "proven": "bool",
    "reached": "bool",
    "action": "object",
    "plan": "object",
    "fallback": "object",
}


class _Plan(NamedTuple):
    """A plan as a table of results shows it."""

    first_action: Any
    steps: tuple[Step, ...]
    cost: float


def results(problem: Problem, solution: Solution) -> pd.DataFrame:
    """Every column of the calls' tables, with a row for each of the problem's starts.

    Scores that only this evaluation needs are not counted as queries.
    """
    terminals = follow(problem, solution)
    scores = problem.queries.uncounted(np.concatenate([problem.start_states, terminals.state]))
    problem.queries.check_ties()
    before, at_ends = np.split(scores, [len(problem.people)])
    plans = _described(problem.space, terminals.plans)
    costs = np.array([plan.cost for plan in plans])
    columns: dict[str, Any] = {
        "before": before,
        "after": _expected(terminals, at_ends),
        "action": pd.Series([plan.first_action for plan in plans], dtype=object),
        "plan": pd.Series([plan.steps for plan in plans], dtype=object),
        "cost": costs,
        "proven": solution.proven,
        "queries": problem.queries.counts if solution.queries is None else solution.queries,
        "fallback": _fallbacks(problem.mdp, terminals.units, plans),
    }
    end_utility = problem.sign * at_ends
    claims = _claims(problem, terminals, problem.sign * before, end_utility, costs)
    problem.graph.claims.append(claims)
    if problem.reach is not None:
        is_approved = problem.is_approved(end_utility).astype(float)
        summed = np.bincount(terminals.person, terminals.chance * is_approved)
        probability = np.where(summed < RARE, summed, _expected(terminals, is_approved))
        # Plans that are all too unlikely for floats cannot be ranked.
        is_rankable = (summed == 0) | (summed >= np.finfo(float).tiny)
        columns["proven"] = solution.proven & is_rankable
        columns["reached"] = probability > 0
        columns["probability"] = probability
        columns["expected cost"] = (terminals.units * problem.space.unit_prices).sum(axis=1)
    return pd.DataFrame(columns).take(problem.person_of_start).reset_index(drop=True)


def _expected(terminals: Terminals, values: Array) -> Array:
    """Each person's mean value. It averages offsets, so that equal values have no rounding."""
    person = terminals.person
    reference = np.empty(person.max() + 1)
    reference[person] = values
    return reference + np.bincount(person, terminals.chance * (values - reference[person]))


def _described(space: ActionSpace, plans: list[list[int]]) -> list[_Plan]:
    """Turn steps' numbers into names. Each distinct step and distinct plan is worked on once."""
    numbers = list(set(chain.from_iterable(plans)))
    actions, units = space.parts(np.array(numbers, int))
    named = map(space.named, actions.tolist(), units.tolist())
    step_of = dict(zip(numbers, named, strict=True))
    prices = units * space.unit_prices[actions]
    price_of = dict(zip(numbers, prices.tolist(), strict=True))

    @cache
    def described(plan: tuple[int, ...]) -> _Plan:
        steps = tuple([step_of[number] for number in plan])
        first_action = space.mdp.split(steps[0])[0] if steps else None
        return _Plan(first_action, steps, total([price_of[number] for number in plan]))

    return [described(tuple(plan)) for plan in plans]


def _fallbacks(mdp: MDP, units: Array, plans: list[_Plan]) -> pd.Series:
    """For each person, the actions that their policy takes only after some step has failed."""
    fallbacks: list[tuple[Any, ...]] = [()] * len(plans)
    if mdp.outcomes > 1:
        for person, is_used in enumerate((units > 0).tolist()):
            used = set(compress(mdp.actions, is_used))
            planned = {mdp.split(step)[0] for step in plans[person].steps}
            fallbacks[person] = tuple(sorted(used - planned, key=str))
    return pd.Series(fallbacks, dtype=object)


def _claims(
    problem: Problem, terminals: Terminals, start: Utilities, end: Utilities, costs: Costs
) -> Claims:
    """Each person's most promising end, and every end that counts as approved."""
    gaining = np.flatnonzero(end > start[terminals.person])
    person = terminals.person[gaining]
    promise = end[gaining] - start[person]
    if problem.reach is not None:
        promise /= costs[person]
    best_first = np.argsort(-promise, kind="stable")
    best = best_first[first_positions(person[best_first])]
    states = problem.graph.states
    return Claims(
        promise=promise[best],
        start=states[problem.start_states[person[best]]],
        end=states[terminals.state[gaining[best]]],
        approved=states[distinct(terminals.state[problem.is_approved(end)])],
    )
