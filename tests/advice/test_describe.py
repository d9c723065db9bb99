"""A plan as a sentence, and the same short form in its plot."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency import plots

PEOPLE = pd.DataFrame({"debt": [4000], "a": [0], "b": [0], "c": [0], "cash": [0.5]}, ["Ann"])
DAY = pd.Timestamp("2026-01-05")
ACTIONS = [
    ag.Action("pay down", add={"debt": -1}, cost=0.002, up_to=20_000, unit="dollars"),
    ag.Action("wait", add={"a": 1, "b": 1, "c": 1}, up_to=60, unit="months"),
    ag.Action("earn", add={"cash": 1000}),
    ag.Action("study", add={"a": 1}),
    ag.Action("spend all", set={"cash": 0}),
    ag.Action("resit", add={"b": 1}, when=lambda s: s["a"] == s["b"] + 1),
    ag.Action("ask {0} for $5", add={"c": 1}, chance=0.25),
]
MDP = ag.from_table(PEOPLE, lambda rows: rows["a"] - rows["debt"], actions=ACTIONS)


@pytest.mark.parametrize(
    ("plan", "sentence"),
    [
        ([], "No action is advised."),
        (
            [("pay down", 1240), ("wait", 7)],
            "Pay down by 1,240 dollars (debt from 4,000 to 2,760), then wait 7 months.",
        ),
        ([("wait", 1)], "Wait 1 month."),
        (
            ["study", "earn", "study", "earn", "study"],
            "Earn twice (cash from 0.5 to 2,000.5), then study 3 times (a from 0 to 3).",
        ),
        (  # in the listed order it would end elsewhere, but it can be gathered
            ["spend all", "study", "earn", "study"],
            "Spend all (cash from 0.5 to 0), then study twice (a from 0 to 2), "
            "then earn (cash from 0 to 1,000).",
        ),
        (  # gathered, it would end elsewhere
            ["earn", "spend all", "earn"],
            "Earn (cash from 0.5 to 1,000.5), then spend all (cash from 1,000.5 to 0), "
            "then earn (cash from 0 to 1,000).",
        ),
        (  # gathered, it would not be allowed
            ["study", "resit", "study"],
            "Study (a from 0 to 1), then resit (b from 0 to 1), then study (a from 1 to 2).",
        ),
        (
            ["study", "ask {0} for $5", "study"],
            "Study (a from 0 to 1), then ask {0} for $5 (c from 0 to 1; this may fail, and works "
            "25% of the time), then study (a from 1 to 2).",
        ),
        (
            ["ask {0} for $5"] * 2,
            "Ask {0} for $5 twice (c from 0 to 2; each try may fail, and works 25% of the time).",
        ),
    ],
)
def test_a_plan_reads_as_a_sentence(plan, sentence):
    assert ag.describe(MDP, PEOPLE, [plan]).to_dict() == {"Ann": sentence}


def test_it_describes_many_plans_or_none_and_asks_the_model_nothing():
    mdp = ag.from_table(PEOPLE, lambda rows: 1 / 0, actions=ACTIONS)
    told = ag.describe(mdp, PEOPLE.iloc[[0, 0, 0]], [["study"] * 2, [], [("wait", 2)]])
    assert told.tolist() == [
        "Study twice (a from 0 to 2).",
        "No action is advised.",
        "Wait 2 months.",
    ]
    assert ag.describe(mdp, PEOPLE.head(0), []).empty


def test_steps_has_one_row_for_an_amount():
    table = ag.steps(MDP, PEOPLE, [("pay down", 1240), "study"])
    assert table["action"].tolist() == ["start", "pay down", "study"]
    assert table["amount"][1] == 1240 and table["cost"].tolist() == pytest.approx([0, 2.48, 3.48])


def test_the_plot_has_one_row_for_each_clause():
    plan = ["study", *["earn"] * 36, *["study"] * 27, ("pay down", 40)]
    ax = plots.plan(ag.steps(MDP, PEOPLE, plan, gather=True))
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        "start",
        "pay down by 40 dollars\ndebt: 4000 → 3960",
        "earn 36 times\ncash: 0.5 → 36000.5",
        "study 28 times\na: 0 → 28",
    ]
    assert ax.lines[0].get_xdata().tolist() == [-4000, -3960, -3960, -3932]


def test_levels_are_quoted_so_that_their_words_do_not_run_into_the_sentence():
    people = pd.DataFrame({"years": pd.Categorical(["1 to 4"], ["1 to 4", "4 to 7"], True)})
    mdp = ag.from_table(people, len, actions=[ag.Action("stay", add={"years": 1})])
    assert ag.describe(mdp, people, [["stay"]])[0] == "Stay (years from “1 to 4” to “4 to 7”)."


@pytest.mark.parametrize(
    "units",
    [
        *["days,day", "inquiries,inquiry", "classes,class", "boxes,box", "courses,course"],
        *["kg,kg", "ms,ms", "bps,bps", "Mbps,Mbps", "m/s,m/s", "Celsius,Celsius", "hrs,hr"],
        *["bonuses,bonus", "statuses,status", "houses,house", "uses,use", "doses,dose"],
        *["calories,calorie", "people,person", "series,series", "tranches,tranche", "EURs,EUR"],
        *["accounts closed,account closed", "savings accounts,savings account"],
        *["hours a week,hour a week", "months of payments,month of payments"],
        *["hours/week,hour/week", "Dollars,Dollar", "buses,bus", "euros,euro", "%,%"],
    ],
)
def test_one_unit_is_singular(units):
    plural, singular = units.split(",")
    take = ag.Action("take", add={"a": 1, "b": 1, "c": 1}, up_to=5, unit=plural)
    mdp = ag.from_table(PEOPLE, len, actions=[take])
    assert ag.describe(mdp, PEOPLE, [[("take", 1)]]).item() == f"Take 1 {singular}."


@pytest.mark.parametrize("names", [(0, 1), ((1, 0), (1, 2)), (("up", 1), ("up", 2))], ids=str)
def test_a_general_mdp_may_name_its_actions_by_numbers_or_pairs(names):
    people, (first, second) = pd.DataFrame({"x": [0.0], "y": [0.0]}), names
    mdp = ag.MDP(
        actions=names,
        start=lambda table: table.to_numpy(),
        transition=lambda states, action: states + ([1, 0] if action == first else [0, 1]),
        observe=lambda states: pd.DataFrame(states, columns=["x", "y"]),
        decision=lambda rows: rows["x"].clip(upper=2) * 2 + rows["y"].clip(upper=1),
    )
    [plan] = ag.advise(mdp, people, 3, policy=ag.Curves())["plan"]
    assert plan == (first, first, second)
    assert ag.apply(mdp, people, [plan]).to_numpy().tolist() == [[2, 1]]
    table = ag.steps(mdp, people, plan)
    assert table["action"].tolist()[1:] == list(plan) and table["cost"].tolist() == [0, 1, 2, 3]
    assert ag.alternatives(mdp, people, 3, reach=4.5)["fallback"].tolist() == [()]
    assert ag.audit(mdp, people, 3, reach=4.5).actions["uses"].tolist() == [2, 1]
    assert f"{first} twice" in ag.describe(mdp, people, [plan]).item()


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ([0.9], {"set": {"x": 0.349999996}}, "from 0.9 to 0.349999996"),
        ([0.1], {"set": {"x": 0.350000004}}, "from 0.1 to 0.350000004"),
        ([1 / 3], {"set": {"x": 12_345_678.004}}, "from 0.3333333 to 12,345,678.004"),
        ([0.350000004], {"set": {"x": 0.35}}, "from 0.350000004 to 0.35"),
        (np.float32([0.1]), {"add": {"x": 0.2}}, "from 0.1 to 0.3"),
        ([np.nan], {"set": {"x": 500.0}}, "from missing to 500"),
        (pd.array([1000], "Int64"), {"set": {"x": None}}, "from 1,000 to missing"),
        (pd.Categorical([None], ["a"]), {"set": {"x": "a"}}, "from missing to “a”"),
        ([DAY], {"add": {"x": pd.Timedelta(days=7)}}, "from 2026-01-05 to 2026-01-12"),
        ([DAY], {"add": {"x": pd.Timedelta(hours=9)}}, "from 2026-01-05 to 2026-01-05 09:00:00"),
        ([DAY.tz_localize("UTC")], {"set": {"x": None}}, "from 2026-01-05 to missing"),
        ([pd.Timedelta(days=1)], {"add": {"x": pd.Timedelta(days=1)}}, "from 1 day to 2 days"),
        ([Decimal("1000.50")], {"add": {"x": 1}}, "from 1,000.50 to 1,001.50"),
        ([False], {"set": {"x": True}}, "from False to True"),
    ],
)
def test_a_change_is_written_as_it_must_be_made(column, change, words):
    people = pd.DataFrame({"x": column})
    mdp = ag.from_table(people, len, actions=[ag.Action("act", **change)])
    assert ag.describe(mdp, people, [["act"]]).item() == f"Act (x {words})."


def test_a_try_that_may_fail_does_not_work_every_time():
    mdp = ag.from_table(PEOPLE, len, actions=[ag.Action("ask", add={"a": 1}, chance=0.9999)])
    assert "works 99.99% of the time" in ag.describe(mdp, PEOPLE, [["ask"]]).item()


def test_the_report_and_the_plot_use_the_same_words():
    people = pd.DataFrame({"open": [3], "day": [DAY]})
    actions = [
        ag.Action("close", add={"open": -1}, up_to=1, unit="accounts"),
        ag.Action("wait", add={"day": pd.Timedelta(days=7)}),
        ag.Action("clear", set={"day": None}),
    ]
    mdp = ag.from_table(people, lambda r: -r["open"], actions=actions, bounds={"day": (DAY, None)})
    page = ag.audit(mdp, people, 1, reach=-3, cost_unit="hours", lime_people=0)._repr_html_()
    page += " ".join(text.get_text() for text in plots.what_if(mdp, people, 1).get_legend().texts)
    page = " ".join(re.sub('src="[^"]*"', "", page).split())
    assert "(plan: 1 account)" in page and "Close 1 account (" in page
    assert not re.search(r"\b1 (accounts|hours)|00:00|None”|\bnan\b", page)


OWN_WORDS = [
    ag.Action("pay", add={"debt": -1}, up_to=5000, says="pay ${amount:,} off your cards."),
    ag.Action("wait", add={"a": 1}, up_to=30, says=lambda months: f"wait {months / 12:g} years"),
    ag.Action("close", add={"b": 1}, says="close a {{store}} card"),
    ag.Action("open", add={"cash": 1}, says="open {amount} more"),
    ag.Action("ask", add={"c": 1}, chance=0.25, says="ask for a guarantor"),
]


@pytest.mark.parametrize(
    ("plan", "sentence"),
    [
        ([("wait", 18), ("pay", 1240)], "Pay $1,240 off your cards, then wait 1.5 years."),
        (["open", "close", "open", "close"], "Close a {store} card twice, then open 2 more."),
        (["ask"], "Ask for a guarantor (this may fail, and works 25% of the time)."),
    ],
)
def test_the_users_own_words_replace_the_names_of_columns(plan, sentence):
    assert (
        ag.describe(ag.from_table(PEOPLE, len, actions=OWN_WORDS), PEOPLE, [plan]).item()
        == sentence
    )


@pytest.mark.parametrize("says", ["pay", "pay {}", "pay {amuont}", "pay {amount", "{amount:q}", 3])
def test_words_that_cannot_give_the_amount_are_refused(says):
    with pytest.raises(ValueError, match="'pay': says must be"):
        ag.Action("pay", add={"debt": -1}, up_to=5, says=says)


def test_the_whole_table_tells_apart_those_who_have_nothing_to_do():
    people = pd.DataFrame({"debt": [100, 600, 9000]}, list("xyz"))
    mdp = ag.from_table(people, lambda rows: -rows["debt"], actions=OWN_WORDS[:1])
    exact, beam, greedy = (
        ag.describe(mdp, people, ag.advise(mdp, people, 200, reach=-500, policy=policy)).tolist()
        for policy in (None, ag.Beam(), ag.Greedy())
    )
    assert exact == [
        "No action is needed, since the score is already good enough.",
        "Pay $101 off your cards.",
        "No plan would be enough, within the actions and limits that we considered.",
    ]
    assert beam[2] == "We found no plan that would be enough, though one may exist."
    assert greedy[2] == f"Pay $200 off your cards. {beam[2]}"
    assert ag.describe(mdp, people, ag.advise(mdp, people, 0))["x"] == "No action is advised."
    assert ag.describe(mdp, people, ag.advise(mdp, people, 200, reach=-500)[::-1]).tolist() == exact


def test_a_derived_ratio_is_short_and_says_so():
    people = pd.DataFrame({"debt": [2000, 1500, 2000], "limit": 3000})
    pay = ag.Action("pay", add={"debt": -1}, up_to=2000)
    derived = {"use": lambda s: s["debt"] / s["limit"]}
    mdp = ag.from_table(people, len, actions=[pay], derived=derived, features=["use"])
    assert ag.describe(mdp, people, [[("pay", 1101)], [("pay", 600)], [("pay", 2)]]).tolist() == [
        "Pay 1,101 units (use from about 0.667 to about 0.3).",
        "Pay 600 units (use from 0.5 to 0.3).",
        "Pay 2 units (use from about 0.667 to 0.666).",
    ]


CARDS = pd.DataFrame(
    {"debt": [900.0, 450], "limit": 1000, "your bank": ["{amount}", None], 7: [0.5, None]}
)


def letters(says, plan, **terms):
    pay = ag.Action("pay", add={"debt": -50}, says=says, **terms)
    options = {"derived": {"util": lambda s: s["debt"] / s["limit"]}, "features": ["util"]}
    mdp = ag.from_table(CARDS, lambda rows: 1 / 0, actions=[pay], **options)
    return ag.describe(mdp, CARDS, [plan] * 2).tolist()


@pytest.mark.parametrize(("plan", "terms"), [([("pay", 3)], {"up_to": 9}), (["pay"] * 3, {})])
def test_a_template_shows_each_persons_own_values(plan, terms):
    says = "bring your utilisation from {before[util]:.0%} to {after[util]:.0%}"
    assert letters(says, plan, **terms) == [
        "Bring your utilisation from 90% to 75%.",
        "Bring your utilisation from 45% to 30%.",
    ]


def test_a_template_may_read_what_the_model_does_not_see_and_values_stay_text():
    assert letters("pay {before[your bank]} at {before[7]:.0%} on {before[debt]}", ["pay"] * 2) == [
        "Pay {amount} at 50% on 900 twice.",
        "Pay missing at missing on 450 twice.",
    ]


@pytest.mark.parametrize(
    ("says", "message"),
    [
        ("to {after[utl]}", "'pay': says: unknown column 'utl'. Did you mean 'util'"),
        ("at {before[your bank]:.0%}", "'pay': says: Unknown format code"),
        ("{after[debt].real}", "only braces are"),
        ("{after}", "only braces are"),
        ("{after[debt]", "only braces are"),
    ],
)
def test_a_mistake_in_a_template_is_named_before_any_query(says, message):
    with pytest.raises(ValueError, match=message):
        letters(says, [])
