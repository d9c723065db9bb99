"""The tables of an audit, each made from the people's plans."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from agency.advice.letters import describe
from agency.advice.plan_arrays import as_arrays
from agency.advice.replay import replay
from agency.advice.summary import interval, share
from agency.advice.words import unit_of
from agency.engine.graph import NONE
from agency.engine.problem import outscores
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.table.rules import declared_actions

VERDICTS = ["already past", "can get past", "no way, proven", "none found, unproven"]
_EXAMPLES = 5
_QUANTILES = {"median": 0.5, "lower quartile": 0.25, "upper quartile": 0.75, "most": 1}


def gain_of(mdp: MDP, advice: pd.DataFrame) -> pd.Series:
    return mdp.sign * (advice["after"] - advice["before"]) + 0.0


def gains(results: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for budget, group in results.groupby("budget"):
        shares = {"can gain": (group["gain"] > 0).mean(), "proven": group["proven"].mean()}
        rows[budget] = interval(group["gain"]).columns("gain") | shares
    return table_of(rows, "budget")


def verdicts(plans: pd.DataFrame) -> pd.DataFrame:
    given = {name: plans["verdict"] == name for name in VERDICTS}
    rows = {n: {"people": who.sum()} | interval(who).columns("share") for n, who in given.items()}
    return table_of(rows, "verdict")


def amounts(mdp: MDP, plans: pd.DataFrame) -> pd.DataFrame:
    """How much of each action is in the recourse plans that use it: for all, and by group."""
    ways, rows = plans[plans["verdict"] == VERDICTS[1]], []
    counts = as_arrays(mdp, ways["cheapest plan"].tolist()).units_by_action(mdp)
    groups = everyone_and_groups(plans.get("group"), plans.index)
    for (number, own), (group, members) in product(enumerate(counts.T), groups):
        if len(used := own[members[ways.index] & (own > 0)]):
            name = mdp.actions[number]
            unit = unit_of(mdp, name) or ("units" if name in mdp.amounts else "times")
            spread = np.quantile(used, list(_QUANTILES.values()))
            rows.append((name, group, unit, len(used), *spread))
    columns = ["action", "group", "unit", "ways", *_QUANTILES]
    return pd.DataFrame(rows, columns=columns).set_index(["action", "group"])


def examples(mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    """A few recourse plans, or else best plans, as sentences, the cheapest first."""
    plan, cost = ("cheapest plan", "cheapest cost") if "verdict" in plans else ("plan", "cost")
    costs = plans[cost][plans[cost] > 0].sort_values(kind="stable")
    who = costs.index[np.linspace(0, len(costs) - 1, min(len(costs), _EXAMPLES)).astype(int)]
    shown = plans.filter([plan, "probability"]).rename(columns={plan: "plan"}).loc[who]
    sentences = describe(mdp, people.loc[who], shown) if len(who) else None
    return pd.DataFrame({"cost": costs[who], "plan": sentences})


def everyone_and_groups(names: Any, people: pd.Index) -> list[tuple[str, pd.Series]]:
    """Each one's name, and who is in it. The largest comes first."""
    parts = [] if names is None else [(name, names == name) for name in largest_first(names)]
    everyone = "(everyone)"
    while everyone in dict(parts):  # a group may have any name
        everyone = f"({everyone})"
    return [(everyone, pd.Series(True, people)), *parts]


def largest_first(names: pd.Series) -> pd.Index:
    return names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index


def terms(mdp: MDP, people: pd.DataFrame) -> pd.DataFrame:
    """Each action's terms. Odds that are not a constant are those that these people start with."""
    graph, _, path, _ = replay(mdp, people, [()] * len(people))
    rows, declared = {}, declared_actions(mdp)
    for number, name in enumerate(mdp.actions):
        allowed = path[graph.step(path[:, 0], number)[:, 0] != NONE, 0]
        odds = pd.Series(graph.chances(allowed, number)[:, 0])
        action = declared.get(name)
        if mdp.outcomes == 1 or (action and not callable(action.chance)):
            odds = pd.Series([action.chance if action else 1])
        rows[name] = {"cost": mdp.costs.get(name, 1), "least": odds.min(), "most": odds.max()}
        rows[name]["declared"] = action
    return table_of(rows, "action")


def advice(mdp: MDP, plans: pd.DataFrame, local: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows = {}
    for name, advice in local.items():
        gain, best = gain_of(mdp, advice), plans["gain"][advice.index]
        before, after = mdp.sign * advice[["before", "after"]].to_numpy().T
        rows[name] = {
            "people": len(advice),
            **interval(best - gain).columns("loss"),
            **share(gain, best).columns("share of gain"),
            "worse off": outscores(as_black_box(mdp.decision), before, after).mean(),
        }
    return table_of(rows, "advice")


def table_of(rows: Mapping[Any, Mapping[str, Any]], name: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=name, tupleize_cols=False))
