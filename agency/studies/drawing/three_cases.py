"""Three people for the figure on the front page, who each need another kind of advice."""

import re
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import agency as ag
from agency.studies import figures
from agency.studies.experiments import planner_needed

_ADVICE = {
    "greedy": ag.Greedy(),
    "LIME": ag.Lime(samples=2000, levels="each"),
    "curves": ag.Curves(),
    "best plan": ag.Exact(),
}
_LOOKS: dict[str, dict[str, Any]] = {
    "best plan": {"color": "black", "marker": "", "linewidth": 6, "alpha": 0.25, "zorder": 1},
    "LIME": {"linestyle": ":"},
    "greedy": {"linestyle": "--"},
}
_CHANGES = re.compile(r" \(.*?\)")  # they are in the census's codes, and too long for a phone
# Each case's world and model, the advice that should be enough, and the advice that should not.
_CASES = {
    "One step is enough": ("Adult", "logistic regression", "greedy", ["no advice"]),
    "Curves are enough": ("Adult", "boosted trees", "curves", ["greedy", "LIME"]),
    "One action unlocks another": (
        "prerequisites",
        "logistic regression",
        "best plan",
        ["greedy", "LIME", "curves"],
    ),
}
_MODELS = {
    ("Adult", "logistic regression"): "The model is a logistic regression, the usual linear one.",
    ("Adult", "boosted trees"): "The model is boosted trees, so its score moves in jumps.",
    ("prerequisites", "logistic regression"): (
        "The model is a logistic regression, but four "
        "occupations are open only from education level 10 or 13."
    ),
}


def table(budget: int, seed: int, candidates: int) -> pd.DataFrame:
    """A row for each case, budget, advice and step. The people are chosen at this `budget`."""
    tables = {}
    for case, (world, model, enough, rivals) in _CASES.items():
        mdp, people, _ = planner_needed.fit(world, model, seed, candidates)
        ends = ag.compare(mdp, people, _ADVICE, [budget], seed=seed)
        after = ends.pivot_table("after", "person", "policy")
        after["no advice"] = ends.groupby("person")["before"].first()
        lead = after[enough] - after[rivals].max(axis=1)
        person = people.loc[[(lead - (after["best plan"] - after[enough])).idxmax()]]
        budgets = range(1, budget + 2)
        plans = ag.compare(mdp, person, _ADVICE, budgets, seed=seed, plans=True)
        about = "This person is {age}, has education level {education} of 16, and works {hours} "
        about = f"{about}hours a week. {_MODELS[world, model]}".format(**person.iloc[0])
        for advice, steps, plan in plans[["policy", "budget", "plan"]].to_numpy():
            path = ag.steps(mdp, person, plan, gather=True)[["action", "score"]]
            sentence = _CHANGES.sub("", ag.describe(mdp, person, [plan]).item())
            tables[case, steps, advice] = path.assign(plan=sentence, about=about)
    return pd.concat(tables, names=["case", "budget", "advice"]).reset_index()


def draw(paths: pd.DataFrame, title: str) -> Figure:
    """One budget of that table."""
    figure, axes = figures.panels(title, len(_CASES), height=2.1, sharex=True)
    for ax, (case, own) in zip(axes, paths.groupby("case", sort=False), strict=True):
        figures.lines(ax, own, "step", "score", by="advice", looks=_LOOKS)
        ax.set(title=case, xlabel="steps taken", ylabel="chance of a\nhigh income")
        figures.percent(ax.yaxis, ticks=4)
    figures.label_ends(*axes)
    return figure
