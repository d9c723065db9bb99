"""What every call does: check its arguments, and follow each policy for each group of people."""

import math
from functools import partial
from itertools import islice, product
from numbers import Real
from typing import Any

import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import check_count, checked_table, is_number, shown
from agency._util.row_independence import check_row_independence, effects
from agency.advice.proofs import upheld
from agency.engine.action_space import ActionSpace
from agency.engine.exact.monotone import monotone_amounts
from agency.engine.graph import Graph
from agency.engine.groups import Job, run
from agency.engine.outcomes import COLUMNS, results
from agency.engine.problem import Problem
from agency.mdp import MDP, check_mdp
from agency.models.classifiers import classifier_of
from agency.policies.base import Policy, check_policy
from agency.policies.default import Default

_TRIED_TOGETHER, _TRIED_ALONE = 100, 2  # people
_SURELY_NO_CHANCE = 2  # a threshold plus a safety margin may pass 1


def result_tables(
    mdp: MDP,
    people: pd.DataFrame,
    policies: list[Any],
    budgets: list[float],
    reach: float | None,
    seed: int,
    n_jobs: int,
) -> list[pd.DataFrame]:
    """A table for each policy, by position in `people`, with every column that is worked out."""
    check_count("seed", seed, least=0)
    policies = checked(mdp, people, policies, budgets, reach)
    if not len(people):
        empty = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS).assign(budget=0.0)
        return [empty] * len(policies)
    # Budgets share their work, unless each has its own ladder.
    sharing = [[budget] for budget in budgets] if mdp.amounts else [budgets]
    jobs = []
    for policy, own in product(policies, sharing):
        space = ActionSpace(mdp, max(own), policy.grid_size)
        ready = policy.prepare(space, people, seed)
        # Only a search needs small groups. Large ones share their calls to the model.
        wide = ready.group_limits()._replace(people=len(people), states=1)
        limits = (wide if min(own) == math.inf else ready.group_limits()).on(space)
        if ready.tries_to_prove and monotone_amounts(mdp, reach):
            limits = wide
        jobs.append(Job(partial(_group_table, ready, own, reach, seed), limits, space))
    parts = iter(run(mdp.states_of(people), jobs, n_jobs))
    tables = [pd.concat(islice(parts, len(sharing))).sort_index(kind="stable") for _ in policies]
    if reach is None or len(policies) == len(budgets) == 1:
        return tables
    return [upheld(mdp, own, pd.concat(tables)) if own["proven"].any() else own for own in tables]


def _group_table(
    policy: Policy, budgets: list[float], reach: float | None, seed: int, graph: Graph, roots: Array
) -> pd.DataFrame:
    tables = []
    for budget in sorted(budgets, reverse=True):  # the largest scores most rows, or refuses, first
        problem = Problem(graph, roots, graph.space.integer_budget(budget), seed, reach)
        table = results(problem, policy.plan(problem))
        # A total is rounded in its last digit, which must not lift it over the budget.
        tables.append(table.assign(budget=budget, cost=table["cost"].clip(upper=float(budget))))
    return pd.concat(tables)


def checked(
    mdp: MDP, people: pd.DataFrame, policies: list[Any], budgets: list[float], reach: float | None
) -> list[Policy]:
    """Refuse any mistake before a query. Gives the policies, with the default in place of None."""
    check_mdp(mdp)
    if reach is not None:
        _check_reach(mdp, reach)
    for policy in policies:
        check_policy(policy)
    policies = [policy or Default() for policy in policies]
    for budget in budgets:
        if isinstance(budget, Real) and budget == math.inf:
            _check_unlimited(mdp, policies, reach)
        elif not is_number(budget) or budget < 0:
            raise ValueError(
                f"A budget must be an int or a float, at least 0, not {shown(budget)}."
            )
    # `from_table` has checked its own functions.
    if len(checked_table(people)) and not mdp.layout_of("transition", "allowed", "end"):
        states = mdp.states_of(people.head(_TRIED_TOGETHER))
        check_row_independence(mdp, states, effects(mdp, mdp.actions), _TRIED_ALONE)
    return policies


def _check_reach(mdp: MDP, reach: float) -> None:
    if not is_number(reach):
        raise ValueError(f"reach must be a finite int or float, not {shown(reach)}.")
    classifier = classifier_of(mdp.decision)
    if classifier and classifier.gives_probability and abs(reach) >= _SURELY_NO_CHANCE:
        raise ValueError(f"The score is a probability from 0 to 1, so reach cannot be {reach}.")


def _check_unlimited(mdp: MDP, policies: list[Policy], reach: float | None) -> None:
    if reach is None:
        raise ValueError("An infinite budget needs reach, since a score may rise without end.")
    if not mdp.can_stop:
        raise ValueError("An infinite budget needs people who may stop, but can_stop is False.")
    if not all(policy.tries_to_prove for policy in policies):
        raise ValueError(
            "An infinite budget needs the default policy or Exact. Others may not end."
        )
