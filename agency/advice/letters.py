"""A plan as a sentence that could go in a letter."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.checks import checked_table
from agency._util.keys import Array
from agency._util.wording import odds_in_words
from agency.advice.plans import GivenPlans, as_plan, paired
from agency.advice.replay import replay
from agency.advice.words import changes_in_words, gathered, phrase, unit_of
from agency.mdp import MDP, Clauses, Step, Terms, check_mdp

_MOST_CHANGES = 2  # a sentence spells out a step's changes only if they are this few
_ODDS_DIGITS = 12  # any further digits of a probability are rounding error
_NO_PLAN = "No plan would be enough, within the actions and limits that we considered."
_NONE_FOUND = "We found no plan that would be enough, though one may exist."


class _Run(NamedTuple):
    """A step that someone takes once, or several times in a row. It becomes one clause."""

    person: int
    action: Any
    amount: int  # the units of an amount, or else the number of repeats
    start: int  # places in the plan
    stop: int


def describe(mdp: MDP, people: pd.DataFrame, plans: GivenPlans) -> pd.Series:
    """Put each person's plan into a sentence that could go in a letter. It makes no queries.

    Parameters
    ----------
    mdp : MDP
        The problem that the plans were made for. An action's `says` gives its wording.
    people : DataFrame
        The people to write to.
    plans : DataFrame, Series or list
        The table from `advise` or its `plan` column, which is matched to `people` by label, or a
        list with a plan for each person. If the whole table comes from a call with `reach`, the
        letters also say who is already approved, who has no recourse, and how likely a plan with
        steps that can fail is to succeed.

    Returns
    -------
    Series
        The text for each person, with the index of `people`.

    Notes
    -----
    Where their order makes no difference, steps come in the order of the MDP's actions, and
    repeats are counted.

    Examples
    --------
    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"debt": [4000]})
    >>> pay = ag.Action("pay down", add={"debt": -1}, cost=0.002, up_to=20_000, unit="dollars")
    >>> mdp = ag.from_table(people, lambda rows: -rows["debt"], actions=[pay])
    >>> ag.describe(mdp, people, ag.advise(mdp, people, budget=5, reach=-2761)["plan"])[0]
    'Pay down by 1,240 dollars (debt from 4,000 to 2,760).'
    """
    check_mdp(mdp)
    table = paired(checked_table(people), plans)
    ordered = gathered(mdp, people, [as_plan(plan) for plan in table["plan"]])
    graph, path, chances = replay(mdp, people, ordered)

    runs = [run for person, plan in enumerate(ordered) for run in _runs(mdp, person, plan)]
    runs_of_action: dict[Any, list[_Run]] = {}
    for run in runs:
        runs_of_action.setdefault(run.action, []).append(run)
    clause_of = {}
    for action_runs in runs_of_action.values():
        before = graph.states[[path[run.person, run.start] for run in action_runs]]
        after = graph.states[[path[run.person, run.stop] for run in action_runs]]
        worded = _worded(mdp, ordered, action_runs, before, after)
        for run, (words, changes) in zip(action_runs, worded, strict=True):
            odds = _odds_of_steps(chances[run.person, run.start + 1 : run.stop + 1].tolist())
            notes = "; ".join(note for note in (changes, odds) if note)
            clause_of[run] = f"{words} ({notes})" if notes else words
    clauses: list[list[str]] = [[] for _ in ordered]
    for run in runs:
        clauses[run.person].append(clause_of[run])

    unknown = [None] * len(ordered)
    sentences = map(_sentence, clauses, table.get("reached", unknown), table.get("proven", unknown))
    odds_of_plans = map(_odds_of_plan, table.get("probability", unknown), chances.prod(axis=1))
    letters = [sentence + odds for sentence, odds in zip(sentences, odds_of_plans, strict=True)]
    return pd.Series(letters, people.index, str)


def _runs(mdp: MDP, person: int, plan: Sequence[Step]) -> list[_Run]:
    runs = []
    start = 0
    for step, repeated in groupby(plan):
        repeats = len(list(repeated))
        action, units = mdp.split(step)
        runs.append(_Run(person, action, units * repeats, start, start + repeats))
        start += repeats
    return runs


def _worded(
    mdp: MDP, plans: list[list[Step]], runs: list[_Run], before: Array, after: Array
) -> list[tuple[str, str]]:
    """For each run of one action, its words and a note on what it changes, which may be empty."""
    action = runs[0].action
    terms = mdp.terms.get(action, Terms())
    if terms.says:
        amounts = np.array([run.amount for run in runs])
        clauses = Clauses(amounts, before, after)
        if terms.monotone:
            harmless = _may_exceed(mdp, plans, runs)
            clauses = clauses._replace(exceeded=partial(_exceeded, mdp, action, clauses, harmless))
        return [(words, "") for words in terms.says(clauses)]
    worded = []
    changed = changes_in_words(mdp, mdp.observe(before), mdp.observe(after), in_prose=True)
    for run, changes in zip(runs, changed, strict=True):
        amount = run.amount if action in mdp.amounts else None
        words = phrase(str(action), run.stop - run.start, amount, unit_of(mdp, action))
        note = " and ".join("{} from {} to {}".format(*change) for change in changes)
        worded.append((words, note if len(changes) <= _MOST_CHANGES else ""))
    return worded


def _may_exceed(mdp: MDP, plans: list[list[Step]], runs: list[_Run]) -> Array:
    """More of a monotone amount never hurts the score, but it may get in a later step's way."""
    layout = mdp.layout_of("transition", "allowed", "end")
    unaffected = layout.unaffected_by(runs[0].action) if layout else frozenset()
    later_steps = (plans[run.person][run.stop :] for run in runs)
    return np.array(
        [all(mdp.split(step)[0] in unaffected for step in rest) for rest in later_steps]
    )


def _exceeded(
    mdp: MDP, action: str, clauses: Clauses, harmless: Array, rows: Array, more_units: Array
) -> tuple[Array, Array]:
    """See `Clauses.exceeded`."""
    units = clauses.amounts[rows] + more_units
    states = clauses.before[rows]
    allowed = harmless[rows] & (units <= mdp.amounts[action])
    if allowed.any():
        allowed[allowed.copy()] = mdp.may_take(states[allowed], (action, units[allowed]))
    if not allowed.any():
        return rows[:0], states[:0]
    [(_, next_states)] = mdp.outcomes_of(states[allowed], (action, units[allowed]))
    return rows[allowed], next_states


def _odds_of_steps(chances: list[float]) -> str:
    if min(chances) == 1:
        return ""
    odds = " to ".join(dict.fromkeys(map(odds_in_words, (min(chances), max(chances)))))
    subject = "this" if len(chances) == 1 else "each try"
    return f"{subject} may fail, and works {odds} of the time"


def _sentence(clauses: list[str], reached: bool | None, proven: bool | None) -> str:
    text = ", then ".join(clauses)
    text = f"{text[:1].upper()}{text[1:]}." if text else ""
    if reached is None:
        return text or "No action is advised."
    if reached:
        return text or "No action is needed, since the score is already good enough."
    return f"{text} {_NO_PLAN if proven else _NONE_FOUND}".lstrip()


def _odds_of_plan(probability: float | None, all_succeed: float) -> str:
    """`probability` is that of the whole policy, which may go on after a step has failed."""
    if not probability or math.isnan(probability) or all_succeed == 1:
        return ""
    overall = odds_in_words(float(f"{probability:.{_ODDS_DIGITS}g}"))
    text = f" Overall, the chance of a good enough score is {overall}."
    if overall == odds_in_words(float(f"{all_succeed:.{_ODDS_DIGITS}g}")):
        return text
    return (
        f"{text} That counts on a fallback, so ask for new advice if a step fails. "
        f"The chance that none fails is {odds_in_words(all_succeed)}."
    )
