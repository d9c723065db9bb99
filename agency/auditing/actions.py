"""What the model makes of each action: which plans use it, and whom it helps or hurts alone."""

from functools import partial

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency.advice.summary import interval
from agency.auditing.tables import VERDICTS, table_of
from agency.engine.action_space import ActionSpace
from agency.engine.graph import NONE, Graph
from agency.engine.groups import GroupLimits, by_action
from agency.engine.problem import Problem, outscores
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.policies.curves import Curves
from agency.policies.greedy import Greedy


def actions_table(
    mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame, budget: float
) -> pd.DataFrame:
    """A row for each action. docs/auditing.md explains the columns.

    An action that only loses to a better one is in no plan, but the model still rewards it. Of an
    action that nobody may take, or can afford, the audit has learned nothing.
    """
    space = ActionSpace(mdp, budget, Curves.grid_size)
    is_affordable = space.affordable(np.array(space.integer_budget(budget))) > 0
    utility = mdp.sign * plans["before"].to_numpy()
    best_gains = mdp.sign * Greedy().best_changes(space, people, seed=0).to_numpy()
    drops = by_action(ActionSpace(mdp), people, _drops, GroupLimits(), n_jobs=1).to_numpy()
    action_names = partial(_action_names, mdp)
    best_plans = plans["plan"].map(action_names)
    has_recourse = plans["verdict"] == VERDICTS[1] if "verdict" in plans else None
    if has_recourse is not None:
        cheapest_plans = plans["cheapest plan"][has_recourse].map(action_names)
        cheapest_fallbacks = plans["cheapest fallback"][has_recourse]

    rows = {}
    for number, name in enumerate(mdp.actions):
        allowed = ~np.isnan(best_gains[:, number]) & is_affordable[number]
        helps = outscores(as_black_box(mdp.decision), utility + best_gains[:, number], utility)
        row = _use_of(name, best_plans, plans["fallback"])
        is_used = row["in plan"] > 0 or row["in fallback"] > 0
        cheapest = {}
        if has_recourse is not None:
            use = _use_of(name, cheapest_plans, cheapest_fallbacks)
            is_used = is_used or use["in plan"] > 0 or use["in fallback"] > 0
            cheapest = {new: use[old] for old, new in _OF_CHEAPEST_PLANS.items()}
        rows[name] = {
            **row,
            "helps alone": interval(helps).mean,
            "hurts": interval(drops[:, number] > 0).mean,
            "worst drop": drops[:, number].max(initial=0),
            "never": bool(allowed.any()) and not (is_used or helps.any()),
            "allowed": interval(allowed).mean,
            **cheapest,
        }
    return table_of(rows, "action").sort_values("in plan", ascending=False, kind="stable")


_OF_CHEAPEST_PLANS = {
    "first": "first in cheapest plan",
    "in plan": "in cheapest plan",
    "in plan low": "in cheapest plan low",
    "in plan high": "in cheapest plan high",
    "in fallback": "in cheapest fallback",
}


def _action_names(mdp: MDP, plan: tuple[object, ...]) -> tuple[object, ...]:
    return tuple(mdp.split(step)[0] for step in plan)


def _use_of(name: object, plans: pd.Series, fallbacks: pd.Series) -> dict[str, float]:
    uses = np.array([plan.count(name) for plan in plans])
    return {
        "first": interval([plan[:1] == (name,) for plan in plans]).mean,
        **interval(uses > 0).columns("in plan"),
        "in fallback": interval([name in fallback for fallback in fallbacks]).mean,
        "uses": interval(uses).mean,
    }


def _drops(graph: Graph, roots: Array) -> Array:
    """(people, actions): how much worse one step, or one unit, can make the score.

    It is 0 unless the step makes the score worse in expectation. Otherwise it is the drop after the
    step's worst outcome, so that a step which often fails does not look milder for that.
    """
    problem = Problem(graph, roots, graph.costs.max(), seed=0)
    next_states, chances = graph.moves(problem.roots, np.full(len(problem.roots), problem.budget))
    possible = next_states != NONE
    before = problem.ask(problem.people, problem.roots)[:, None]
    after = np.broadcast_to(before[:, :, None], possible.shape).copy()
    after[possible] = problem.ask(np.nonzero(possible)[0], next_states[possible])
    expected = before + (chances * (after - before[:, :, None])).sum(axis=2)
    drops = np.where(problem.outscores(before, expected), before - after.min(axis=2), 0)
    return drops[problem.person_of_start]
