"""The sentences with which an audit's report opens. `findings_of` lists the findings.

A finding says no more than was measured. Probabilities and costs are those of each person's whole
policy, with its fallbacks. A number that supposes that every step succeeds says so.
"""

import math
from collections.abc import Iterable
from typing import Any

from agency._util.wording import counted, in_words, odds_in_words
from agency.auditing.formatting import readable, typical
from agency.auditing.groups import FEWEST_TO_JUDGE
from agency.auditing.results import Results
from agency.auditing.tables import ALREADY_APPROVED, HAS_RECOURSE

_MOST_NAMED = 3  # actions or groups in one finding. The tables have the rest.
_ENOUGH = 0.95  # of the optimal gain
_CERTAIN = 1 - 1e-9  # a probability above this differs from 1 by rounding


def findings_of(results: Results) -> list[str]:
    if not len(results.plans):
        return ["The audit was given 0 people, so it found nothing."]
    findings = [
        _scope(results),
        _gains(results) if results.reach is None else _recourse(results),
        [*_incentive(results), *_without_gaming(results)],
        _penalties(results),
        _groups(results),
        _second_models(results),
        _simpler_advice(results),
    ]
    texts = (" ".join(sentences) for sentences in findings)
    return [text for text in texts if text]


def _scope(results: Results) -> Iterable[str]:
    """What was audited, and whom it denies."""
    plans = results.plans
    budget = "no budget" if results.budget == math.inf else f"a budget of {results.spent} each"
    yield (
        f"This audit tried {counted(len(results.actions), 'actions')} for "
        f"{counted(len(plans), 'people')}, with {budget}."
    )
    yield f"The model: {results.about['model'].removesuffix('.')}."
    if results.reach is None:
        yield f"A {'higher' if results.maximize else 'lower'} score is better."
        return
    denied = plans["verdict"] != ALREADY_APPROVED
    yield (
        f"A score {'above' if results.maximize else 'below'} {in_words(results.reach)} counts as "
        f"approved, so {_count(denied.sum(), len(plans))} of these people "
        f"{_verb(denied.sum(), 'counts', 'count')} as denied."
    )
    predicted = results.about["approved_by_predict"]
    if predicted is None:
        return
    if (denied & predicted).any():
        yield (
            "That is stricter than the classifier’s own decision: its predict approves "
            f"{(denied & predicted).sum():,} of those {denied.sum():,}."
        )
    if (~denied & ~predicted).any():
        yield (
            f"The classifier’s own predict denies {(~denied & ~predicted).sum():,} of the "
            f"{(~denied).sum():,} who count as approved."
        )


def _gains(results: Results) -> Iterable[str]:
    """How much people can gain, where there is no threshold."""
    gains = results.plans["gain"]
    at_least = "" if results.plans["proven"].all() else "at least "
    expected = "expected " if results.about["has_chance"] else ""
    yield (
        f"Of these people, {at_least}{_count((gains > 0).sum(), len(gains))} can improve their "
        f"{expected}score {results.budgeted}. Over everyone, the plans that were found give a mean "
        f"{expected}gain of {readable(results.gains)['gain'].iloc[-1]}."
    )


def _recourse(results: Results) -> Iterable[str]:
    """Who can be approved, how surely, and at what cost."""
    about = results.about
    _, with_recourse, locked_out, undecided = results.verdicts["people"].tolist()
    denied = with_recourse + locked_out + undecided
    if not denied:
        return
    opening = (
        f"Of the {denied:,} who {_verb(denied, 'is', 'are')} denied, "
        f"{_count(with_recourse, denied)} {_verb(with_recourse, 'has', 'have')} recourse"
    )
    if undecided:
        yield (
            f"{opening}, and between {_count(locked_out, denied)} and "
            f"{_count(locked_out + undecided, denied)} are locked out {results.budgeted}. "
            f"The case of {_count(undecided, denied)} is undecided: the planner found no recourse "
            "for them, and did not prove that there is none."
        )
        if about["why_unused"]:
            yield about["why_unused"]
    else:
        yield (
            f"{opening}, and {_count(locked_out, denied)} {_verb(locked_out, 'is', 'are')} "
            f"locked out {results.budgeted}: "
            "it is proven that they have none."
        )
    if locked_out and (about["bounds"] or about.get("max_actions")):
        limits = " and bounds" if about["bounds"] else ""
        if about.get("max_actions"):
            limits += (
                f", and at most {counted(about['max_actions'], 'different actions')} in a plan"
            )
        yield f"That is with the listed actions{limits}."
    yield from _missing_values(results)
    if with_recourse:
        yield from _odds_and_cost(results)
    if about["monotone"]:
        yield (
            "The proofs assume, as the auditor declared, that more of "
            f"{_quoted(about['monotone'], ' or of ')} never makes a score worse. That was tested "
            "on a sample, and nothing contradicted it."
        )


def _missing_values(results: Results) -> Iterable[str]:
    """Someone may lack recourse only because their record is incomplete."""
    lacks_recourse = ~results.plans["verdict"].isin([ALREADY_APPROVED, HAS_RECOURSE]).to_numpy()
    count = (lacks_recourse & results.about["adds_to_missing"]).sum()
    if count:
        yield (
            f"Of those with no recourse found, {count:,} {_verb(count, 'has', 'have')} a missing "
            "value in a column that an action adds to. Adding cannot change a missing value, so "
            "filling it in might give them recourse."
        )


def _odds_and_cost(results: Results) -> Iterable[str]:
    plans = results.plans[results.plans["verdict"] == HAS_RECOURSE]
    cost = counted(typical(plans["expected cost"].mean()), results.about["cost_unit"].strip())
    failures = ", counting failed steps and fallbacks" if results.about["has_chance"] else ""
    yield f"Those with recourse spend {cost} on average{failures}."
    uncertain = plans["probability"][plans["probability"] < _CERTAIN]
    if len(uncertain):
        yield (
            f"For {len(uncertain):,} of them approval is not certain, and its mean probability is "
            f"{odds_in_words(uncertain.mean())}."
        )


def _incentive(results: Results) -> Iterable[str]:
    """What the model rewards."""
    actions = results.actions
    if actions["first"].any():
        kind = "recourse plans" if results.budget == math.inf else "plans with the best score"
        found = "" if results.plans["proven"].all() else " that were found"
        has_two_goals = results.reach is not None and results.budget < math.inf
        opening = "For people who want more than approval, the" if has_two_goals else "The"
        yield (
            f"{opening} model’s incentive is “{actions['first'].idxmax()}”. It is the most common "
            f"first action of the {kind}{found}, and comes first for {actions['first'].max():.1%} "
            "of all the people."
        )
    if results.reach is None or not results.verdicts["people"].iloc[1]:
        return
    used = actions["in cheapest plan"] + actions["in cheapest fallback"]
    fallbacks = ", counting their fallbacks" if actions["in cheapest fallback"].any() else ""
    yield (
        f"The action that most recourse plans use is “{used.idxmax()}”, which is in "
        f"{used.max():.1%} of them{fallbacks}."
    )


def _without_gaming(results: Results) -> Iterable[str]:
    """What is left if nobody takes the actions that only game the score."""
    if not len(results.without):
        return
    everyone = results.without.head(2)  # with those actions, and without
    opening = (
        f"Without {_quoted(results.about['left_out'])}, which the auditor marked as only gaming "
        "the score,"
    )
    shown = readable(everyone.filter(["gain", "approved", "locked out", "locked out at most"]))
    before, after = shown.to_dict("records")
    if results.reach is None:
        yield f"{opening} the mean gain goes from {before['gain']} to {after['gain']}."
    elif everyone["not past yet"].iloc[0]:
        yield (
            f"{opening} the {_approved(results)} goes from {before['approved']} to "
            f"{after['approved']}. The share who are locked out {results.budgeted} is then "
            f"{after['locked out']}, in place of {before['locked out']}."
        )


def _approved(results: Results) -> str:
    """The column `approved` in words."""
    if results.about["has_chance"]:
        return "share of denied people whose plans would end in approval"
    return "share of denied people for whom recourse was found"


def _penalties(results: Results) -> Iterable[str]:
    """What the model punishes."""
    actions = results.actions
    punished = actions[actions["hurts"] > 0].sort_values("hurts", ascending=False, kind="stable")
    if not len(punished):
        return
    people = len(results.plans)
    yield f"The model punishes {counted(len(punished), 'actions')} for some people."
    for name, action in punished.head(_MOST_NAMED).iterrows():
        yield (
            f"The next step of “{name}” makes the score worse for "
            f"{_count(round(action['hurts'] * people), people)} of all the people, "
            f"by up to {in_words(typical(action['worst drop']))}."
        )
    if len(punished) > _MOST_NAMED:
        yield "The table of actions has the others."


def _groups(results: Results) -> Iterable[str]:
    """Which groups differ clearly from the reference group."""
    groups = results.groups
    if len(groups) < 2:
        return
    reference = groups.index[0]
    small = groups.index[groups["too small"]].tolist()
    judged = [] if reference in small else [name for name in groups.index[1:] if name not in small]
    yield f"People are grouped by “{groups.index.name}”, and compared with the group “{reference}”."
    if judged:
        yield "A gap is named only if it is clear, which is when its interval leaves out zero."

    gaps = {name: _clear_gaps(results, name) for name in judged}
    differing = [name for name in judged if gaps[name]]
    for name in differing[:_MOST_NAMED]:
        yield f"In “{name}”, {'; '.join(gaps[name])}."
    if differing[_MOST_NAMED:]:
        yield f"The tables show clear gaps for {_quoted(differing[_MOST_NAMED:])} too."
    alike = [name for name in judged if not gaps[name]]
    if alike:
        yield f"There is no clear gap for {_quoted(alike)}, which does not show that there is none."
    if judged and results.reach is not None and groups["undecided"].any():
        yield "Some people are undecided, so a better search could change these comparisons."
    if small:
        who = "people" if results.reach is None else "denied people"
        yield (
            f"These groups are too small to judge, with fewer than {FEWEST_TO_JUDGE} {who}: "
            f"{_quoted(small)}."
        )
    if reference in small:
        yield "The reference is among them, so no gap is judged."


def _clear_gaps(results: Results, name: str) -> list[str]:
    """Each measure whose gap to the reference group has an interval that leaves out zero."""
    group = results.groups.loc[name]
    measures = {"gain": "mean gain"}
    if results.reach is not None:
        measures = {
            "already past": "share who are already approved",
            "approved": _approved(results),
        }
        if results.about["has_chance"]:  # otherwise it is only the rest of `approved`
            measures["locked out"] = f"share of denied people who are locked out {results.budgeted}"
        # A group with worse odds may spend less only because its harder cases are left out.
        if group["approved gap"] * group["cost per approval gap"] <= 0:
            measures["cost per approval"] = "cost per approval"
    clauses = []
    for measure, words in measures.items():
        if group[f"{measure} gap low"] > 0 or group[f"{measure} gap high"] < 0:
            values = readable(results.groups[[measure]])[measure]
            clauses.append(f"the {words} is {values[name]}, against {values.iloc[0]}")
    return clauses


def _second_models(results: Results) -> Iterable[str]:
    """How the plans fare under all the other models together."""
    pooled = results.about["pooled"]
    names = pooled["models"]
    if not names:
        return
    checks = results.checks
    under = f"“{names[0]}”" if len(names) == 1 else f"the {len(names)} other models"
    condition = ", if every step succeeds" if results.about["has_chance"] else ""
    if not pooled["people"]:
        yield f"Nobody needs a plan that could be tried under {under}."
    elif len(names) == 1:
        check = checks.loc[f"still works under {names[0]}"]
        yield (
            f"Under {under}, {_count(check['plans'], check['of'])} of {check['of']:,.0f} plans "
            f"still work{condition}."
        )
    else:
        yield (
            f"Under {under}, a plan still works {pooled['share']:.1%} of the time{condition}. "
            f"That is a mean over {counted(pooled['people'], 'people')}{_interval_of(pooled)}."
        )
    if pooled["people"] and results.about["has_chance"]:
        yield "What people would do after a failed step was not tried."
    if results.reach is None:
        return
    if checks.loc[[f"already past under {name}" for name in names], "plans"].any():
        yield "A plan is not counted under a model that approves its person as they are."
    newly_denied = checks.loc[[f"newly refused under {name}" for name in names]]
    approved = newly_denied["of"].iloc[0]
    if approved:
        counts = dict.fromkeys(
            f"{count:,.0f}" for count in newly_denied["plans"].agg(["min", "max"])
        )
        yield (
            f"{'That' if len(names) == 1 else 'Each'} model denies {' to '.join(counts)} of the "
            f"{approved:,.0f} who are approved today."
        )


def _interval_of(pooled: dict[str, Any]) -> str:
    if pooled["people"] < 2:
        return ""
    return f", with a 95% interval of {pooled['share low']:.1%} to {pooled['share high']:.1%}"


def _simpler_advice(results: Results) -> Iterable[str]:
    """How far advice must look ahead."""
    if not len(results.advice) or results.advice["share of gain"].isna().all():
        return
    greedy, curves = results.advice.loc[["greedy", "curves"], "share of gain"]
    yield (
        f"Greedy advice, which takes the best single step each time, keeps {greedy:.1%} of the "
        "best plans’ gain in score. That depends on the size of a step, and not only on the model. "
        "Advice from what-if curves, which try each action once, twice and so on, keeps "
        f"{curves:.1%}."
    )
    unproven = ~results.plans["proven"]
    if unproven.any():
        yield (
            f"The best plan is not proven for {_count(unproven.sum(), len(unproven))} of the "
            "people, so both may keep less of the true optimum."
        )
        return
    if greedy >= _ENOUGH:
        verdict = "one step of lookahead is enough"
    elif curves >= _ENOUGH:
        verdict = "what-if curves are enough"
    else:
        verdict = "it takes a search"
    yield (
        f"So with these actions and this budget, {verdict} to keep at least {_ENOUGH:.0%} of that "
        "gain."
    )


def _count(count: float, total: float) -> str:
    return f"{count:,.0f} ({count / total:.1%})"


def _verb(count: float, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def _quoted(names: Iterable[object], separator: str = ", ") -> str:
    return separator.join(f"“{name}”" for name in names)
