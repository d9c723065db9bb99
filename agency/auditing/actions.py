"""What the model makes of each action: which plans use it, and whom it helps or hurts alone."""

from functools import partial

import numpy as np
import pandas as pd

from agency._util.arrays import Array, StateIds
from agency.advice.summary import interval
from agency.auditing.tables import HAS_RECOURSE, table_of
from agency.engine.action_space import ActionSpace
from agency.engine.graph import NONE, Graph
from agency.engine.groups import GroupLimits, by_action
from agency.engine.problem import Problem, outscores
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.policies.curves import Curves
from agency.policies.greedy import Greedy

# The measures of `_use_of` that are also given for the recourse plans, and their names there.
_RECOURSE_COLUMNS = {
    "first": "first in cheapest plan",
    "in plan": "in cheapest plan",
    "in plan low": "in cheapest plan low",
    "in plan high": "in cheapest plan high",
    "in fallback": "in cheapest fallback",
}


def actions_table(
    mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame, budget: float
) -> pd.DataFrame:
    """`Report.actions`: a row for each action, the most used first."""
    space = ActionSpace(mdp, budget, Curves.grid_size)
    is_affordable = space.affordable(np.array(space.integer_budget(budget))) > 0
    utility = mdp.sign * plans["before"].to_numpy()
    # Both are (people, actions). A gain is NaN where the action is not allowed.
    one_step_gains = mdp.sign * Greedy().best_changes(space, people, seed=0).to_numpy()
    drops = by_action(ActionSpace(mdp), people, _drops, GroupLimits(), n_jobs=1).to_numpy()

    action_names = partial(_action_names, mdp)
    best_plans = plans["plan"].map(action_names)
    has_threshold = "verdict" in plans
    if has_threshold:
        has_recourse = plans["verdict"] == HAS_RECOURSE
        recourse_plans = plans["cheapest plan"][has_recourse].map(action_names)
        recourse_fallbacks = plans["cheapest fallback"][has_recourse]

    rows = {}
    for number, name in enumerate(mdp.actions):
        gains = one_step_gains[:, number]
        allowed = ~np.isnan(gains) & is_affordable[number]
        helps = outscores(as_black_box(mdp.decision), utility + gains, utility)
        use = _use_of(name, best_plans, plans["fallback"])
        is_used = _is_used(use)
        recourse_columns = {}
        if has_threshold:
            recourse_use = _use_of(name, recourse_plans, recourse_fallbacks)
            is_used = is_used or _is_used(recourse_use)
            recourse_columns = {new: recourse_use[old] for old, new in _RECOURSE_COLUMNS.items()}
        # An action that only loses to a better one is in no plan, but the model still rewards it.
        is_rewarded = is_used or helps.any()
        # Of an action that nobody may take, or can afford, the audit has learned nothing.
        was_tested = bool(allowed.any())
        rows[name] = {
            **use,
            "helps alone": interval(helps).mean,
            "hurts": interval(drops[:, number] > 0).mean,
            "worst drop": drops[:, number].max(initial=0),
            "never": was_tested and not is_rewarded,
            "allowed": interval(allowed).mean,
            **recourse_columns,
        }
    return table_of(rows, "action").sort_values("in plan", ascending=False, kind="stable")


def _action_names(mdp: MDP, plan: tuple[object, ...]) -> tuple[object, ...]:
    """The plan without its amounts."""
    return tuple(mdp.split(step)[0] for step in plan)


def _use_of(name: object, plans: pd.Series, fallbacks: pd.Series) -> dict[str, float]:
    """How often these plans, which hold only names, use one action."""
    uses = np.array([plan.count(name) for plan in plans])
    return {
        "first": interval([plan[:1] == (name,) for plan in plans]).mean,
        **interval(uses > 0).columns("in plan"),
        "in fallback": interval([name in fallback for fallback in fallbacks]).mean,
        "uses": interval(uses).mean,
    }


def _is_used(use: dict[str, float]) -> bool:
    return use["in plan"] > 0 or use["in fallback"] > 0


def _drops(graph: Graph, roots: StateIds) -> Array:
    """(people, actions): how much worse one step, or one unit, can make the score.

    It is 0 unless the step makes the score worse in expectation. Otherwise it is the drop after the
    step's worst outcome, so that a step which often fails does not look milder for that.
    """
    problem = Problem(graph, roots, graph.costs.max(), seed=0)
    budgets = np.full(len(problem.start_states), problem.budget)
    next_states, chances = graph.moves(problem.start_states, budgets)  # (people, actions, outcomes)
    is_possible = next_states != NONE
    person = np.nonzero(is_possible)[0]
    before = problem.ask(problem.people, problem.start_states)[:, None]  # utilities, as (people, 1)
    after = np.broadcast_to(before[:, :, None], is_possible.shape).copy()
    after[is_possible] = problem.ask(person, next_states[is_possible])
    expected_change = (chances * (after - before[:, :, None])).sum(axis=2)
    hurts = problem.outscores(before, before + expected_change)
    drops = np.where(hurts, before - after.min(axis=2), 0)
    return drops[problem.person_of_start]
