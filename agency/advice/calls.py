"""Advice for each person, comparisons of policies, and the value of each first step."""

from collections.abc import Iterable, Mapping

import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import check_count
from agency.advice.pipeline import checked, result_tables
from agency.advice.plans import numbered
from agency.advice.proofs import warn_if_undecided
from agency.engine.action_space import ActionSpace
from agency.engine.graph import Graph
from agency.engine.groups import by_action
from agency.engine.problem import Problem
from agency.mdp import MDP
from agency.policies.base import Policy

_ADVICE = ["before", "after", "action", "plan", "cost", "proven", "queries"]
_REACH = ["reached", "probability"]


def advise(
    mdp: MDP,
    people: pd.DataFrame,
    budget: float,
    *,
    policy: Policy | None = None,
    reach: float | None = None,
    seed: int = 0,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """What each person should do with `budget`, and where it takes them.

    Columns: `before`; `after`, the expected final score; `action`, the first step, missing when
    nothing helps; `plan`, under chance the path on which every try succeeds; its `cost`;
    `proven`, that no better plan exists; and `queries`. `policy=None` solves exactly where that
    is affordable, and searches where it is not. In a plan, an action with an amount is the pair
    (name, units).

    With `reach`, the plan is the likeliest, then the cheapest, way strictly past that score.
    `probability` is the chance of getting there and `reached` says that it is above zero.
    `proven` and not `reached` means that no plan within the budget gets there. The budget may
    then be `math.inf`, to ask whether there is any way at all.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> advice = ag.advise(toys.line(), toys.LINE_START, budget=4, reach=4)
    >>> advice[["plan", "reached", "proven"]]
               plan  reached  proven
    0  (left, left)     True    True
    """
    [table] = result_tables(mdp, people, [policy], [budget], reach, seed, n_jobs)
    warn_if_undecided(mdp, table)
    return table[[*_ADVICE, *([] if reach is None else _REACH)]].set_axis(people.index)


def compare(
    mdp: MDP,
    people: pd.DataFrame,
    policies: Mapping[str, Policy | None],
    budgets: Iterable[float],
    *,
    seed: int = 0,
    n_jobs: int = 1,
    plans: bool = False,
    reach: float | None = None,
) -> pd.DataFrame:
    """Every policy on the same people: `policy`, `budget`, `person`, `before`, `after`, `queries`.

    With `reach`, every policy aims to get past that score, and the table adds `cost`, `reached` and
    `probability`. `plans=True` adds the other columns of `advise`.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> policies = {"greedy": ag.Greedy(), "best": ag.Exact()}
    >>> ag.compare(toys.line(), toys.LINE_START, policies, [4])["after"].round(1).tolist()
    [5.0, 9.0]
    """
    if not isinstance(policies, Mapping) or not policies:
        raise TypeError("policies must map names to policies, as in {'greedy': ag.Greedy()}.")
    if not isinstance(budgets, Iterable) or not (budgets := list(dict.fromkeys(budgets))):
        raise TypeError("budgets must be a list of at least one number, as in [6] or range(1, 7).")
    tables = result_tables(mdp, people, list(policies.values()), budgets, reach, seed, n_jobs)
    warn_if_undecided(mdp, pd.concat(tables))
    labels, named = people.index.to_flat_index(), []
    for name, table in zip(policies, tables, strict=True):
        table = table.assign(policy=[name] * len(table), person=labels.take(table.index))
        named.append(table.sort_values("budget", kind="stable"))
    columns = [*_ADVICE] if plans else ["before", "after", "queries"]
    if reach is not None:
        columns = list(dict.fromkeys([*columns, "cost", *_REACH]))
    return numbered(pd.concat(named, ignore_index=True)[["policy", "budget", "person", *columns]])


def incentives(
    mdp: MDP,
    people: pd.DataFrame,
    budget: float,
    *,
    policy: Policy | None = None,
    seed: int = 0,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """People x actions: the expected final score if that action comes first (Eq. 3).

    `policy` plans the rest; by default the best plan, as in `advise`. NaN where the action is
    not allowed or costs more than the budget.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.incentives(toys.line(), toys.LINE_START, budget=4).round(1)
       left  right
    0   5.0    9.0
    """
    check_count("seed", seed, least=0)
    [policy] = checked(mdp, people, [policy], [budget], None)
    space = ActionSpace(mdp, budget, policy.grid_size)
    ready = policy.prepare(space, people, seed) if len(people) else policy

    def first_step_values(graph: Graph, roots: Array) -> Array:
        problem = Problem(graph, roots, space.integer_budget(budget), seed)
        return problem.sign * ready.first_step_values(problem)[problem.person_of_start]

    return by_action(space, people, first_step_values, ready.group_limits(), n_jobs)
