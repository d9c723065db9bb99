import base64
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from worlds import Spy

import agency as ag
from agency import plots
from agency.advice.summary import interval, share
from agency.auditing.formatting import readable

ODD_ACTION, ODD_GROUP = "<b>x</b>", "$5 & up_$"
# The score is x. Anyone may gain 1 a step, up to 10; the odd group starts near that bound.
PEOPLE = pd.DataFrame(
    {"x": [0, 1, 2, 3, 8, 9, 9], "group": ["a"] * 4 + [ODD_GROUP] * 2 + [None]},
    index=list("ppqrstu"),
)
ACTIONS = [ag.Action(ODD_ACTION, add={"x": 1}), ag.Action("down", add={"x": -1})]
MDP = ag.from_table(
    PEOPLE, lambda rows: rows["x"], actions=ACTIONS, bounds={"x": (0, 10)}, features=["x"]
)


@pytest.fixture(scope="module")
def report():
    return ag.audit(
        MDP,
        PEOPLE,
        3,
        by="group",
        reach=4,
        models={"stricter": lambda rows: rows["x"] - 1, "kinder": lambda rows: rows["x"] + 1},
    )


def test_gains_verdicts_and_actions(report):
    np.testing.assert_allclose(report.gains["gain"], [1, 12 / 7, 16 / 7])
    assert report.verdicts["people"].tolist() == [3, 2, 2, 0]
    assert report.actions[["first", "never"]].to_dict("index") == {
        ODD_ACTION: {"first": 1, "never": False},
        "down": {"first": 0, "never": True},
    }
    assert report.plans.index.equals(PEOPLE.index)
    assert report.advice["loss"].to_dict() == {"greedy": 0, "LIME": 0, "curves": 0}


def test_groups_that_the_model_does_not_see(report):
    assert report.groups["people"].to_dict() == {"a": 4, ODD_GROUP: 2, "(missing)": 1}
    assert report.groups.loc[ODD_GROUP, "gain gap"] == 1.5 - 3
    assert report.groups.loc["a", "can get past"] == 0.5


def test_checks(report):
    # Those at 2 and 3 can get past 4. The kinder model puts them at 3 and 4, so neither is past.
    assert report.checks["plans"].tolist() == [0, 0, 0, 0, 0, 2, 0]
    assert report.checks["of"].tolist() == [2, 2, 2, 3, 2, 2, 3]
    assert (
        ag.audit(MDP, PEOPLE, 3, lime_people=0).checks.loc["leaves the range of the data", "plans"]
        == 3
    )


def test_another_classifier_is_scored_on_the_same_label():
    model = LogisticRegression().fit(PEOPLE[["x"]], np.where(PEOPLE["x"] > 4, "approve", "refuse"))
    mdp = ag.from_table(PEOPLE, model, target="approve", actions=ACTIONS)
    assert (
        ag.audit(mdp, PEOPLE, 3, reach=0.5, models={"itself": model}, lime_people=0).checks.loc[
            "still works under itself", "share"
        ]
        == 1
    )


def test_gains_are_falls_when_lower_is_better():
    mdp = ag.from_table(PEOPLE, lambda rows: rows["x"], actions=ACTIONS, maximize=False)
    report = ag.audit(mdp, PEOPLE, 2.5, reach=1, lime_people=0)
    assert report.gains["gain"].to_dict() == {1: 1, 2: 2, 2.5: 2}
    assert report.verdicts["people"].tolist() == [1, 2, 4, 0]


def test_the_file_stands_alone_and_keeps_text_as_text(report, tmp_path):
    report.save(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "$5 &amp; up_$" in page and ODD_ACTION not in page
    assert re.findall('(?:src|href)="(?!#)(.{10})', page) == ["data:image"] * 3
    assert ODD_GROUP in repr(report)


def test_plots_keep_text_as_text():
    mdp = ag.from_table(
        PEOPLE, lambda rows: rows["x"], actions=[ag.Action(ODD_GROUP, add={"x": 1})]
    )
    plan = plots.plan(ag.steps(mdp, PEOPLE.head(1), [ODD_GROUP]))
    curves = plots.curves(
        ag.summarize(ag.compare(mdp, PEOPLE, {f"_{ODD_GROUP}": ag.Greedy()}, [1, 2]))
    )
    for ax in (plan, curves):
        ax.figure.canvas.draw()  # as mathematics, the name would not parse
    assert plan.get_yticklabels()[1].get_text().startswith(r"\$5 & up_\$")
    assert curves.get_legend().get_texts()[0].get_text() == r"_\$5 & up_\$"


@pytest.mark.parametrize("count", [0, 1])
def test_nobody_or_one_person(count):
    report = ag.audit(MDP, PEOPLE.head(count), 2, by="group", reach=99)
    assert len(report.plans) == count and f"{count} people" in report._repr_html_()


def test_a_misspelt_group_is_named():
    with pytest.raises(ValueError, match="Did you mean 'group'"):
        ag.audit(MDP, PEOPLE, 1, by="grop")


def test_intervals_equal_scipys():
    values = np.random.default_rng(0).normal(size=9)
    np.testing.assert_allclose(
        interval(values)[1:], stats.ttest_1samp(values, 0).confidence_interval()
    )
    wilson = stats.binomtest(int((values > 0).sum()), 9).proportion_ci(method="wilson")
    np.testing.assert_allclose(interval(values > 0)[1:], wilson, rtol=1e-6)


def test_share_and_gap_intervals_cover_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        best = rng.exponential(size=200)
        ratio = share(best * rng.uniform(0.4, 1, 200), best)
        gap = interval(rng.normal(1, 1, 80)).minus(interval(rng.normal(0, 3, 40)))
        covered.append([ratio.low < 0.7 < ratio.high, gap.low < 1 < gap.high])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.025)


def test_an_action_that_only_loses_to_a_better_one_is_still_rewarded():
    people = pd.DataFrame({"x": [0.3], "y": [0], "z": [0]})
    actions = [ag.Action(name, add={name: 1}, chance=0.7) for name in people]
    mdp = ag.from_table(people, lambda rows: 10 * rows["x"] + 9 * rows["y"], actions=actions)
    table = ag.audit(mdp, people, 3, lime_people=0).actions.loc[list(people)]
    assert table["in plan"].tolist() == [1, 0, 0]
    assert table["never"].tolist() == [False, False, True]


def test_another_model_is_judged_in_its_own_direction():
    mirrored = {"mirrored": replace(MDP, decision=lambda rows: -rows["x"], maximize=False)}
    checks = ag.audit(MDP, PEOPLE, 1, models=mirrored, lime_people=0).checks
    assert checks.loc["still works under mirrored", "share"] == 1
    with pytest.raises(ValueError, match="the same `maximize`"):
        ag.audit(MDP, PEOPLE, 1, models=mirrored, reach=4)


def test_the_opening_says_who_needs_luck_and_large_numbers_keep_their_digits():
    people = pd.DataFrame({"x": [0]})
    lottery = ag.Action("play", add={"x": 1_234_568}, chance=0.5)
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=[lottery])
    text = repr(ag.audit(mdp, people, 2, reach=2_000_001, lime_people=0))
    assert "above 2,000,001 counts" in text and "1,234,568" in text
    assert "For 1 of them approval is not certain, and its mean probability is 25%" in text


@pytest.mark.parametrize(
    ("groups", "sizes"),
    [
        ({"g": [1, "1", "1", "a"]}, {"'1'": 2, "1": 1, "a": 1}),
        ({"g": [None, np.nan, "(missing)"]}, {"(missing)": 2, "'(missing)'": 1}),
        ({"g": [1, 1.0, True]}, {"1": 3}),
        ({"g": ["a, b", "a"], "h": ["c", "b, c"]}, {"'a, b', 'c'": 1, "'a', 'b, c'": 1}),
    ],
)
def test_groups_are_told_apart_by_value_and_not_by_how_they_print(groups, sizes):
    people = pd.DataFrame(groups, dtype=object).assign(x=0)
    report = ag.audit(MDP, people, 1, by=list(groups), lime_people=0)
    assert report.groups["people"].to_dict() == sizes


@pytest.mark.parametrize(
    ("bonus", "already", "works"), [(1.5, [1, 2], [1, 1]), (9, [2, 2], [0, 0])]
)
def test_a_plan_gets_no_credit_for_someone_whom_a_rival_already_approves(bonus, already, works):
    rivals = {"rival": lambda rows: rows["x"] + bonus}
    report = ag.audit(MDP, PEOPLE, 3, reach=4, models=rivals, lime_people=0)
    counts = report.checks[["plans", "of"]]
    assert counts.loc["already past under rival"].tolist() == already
    assert counts.loc["still works under rival"].tolist() == works
    assert "counted apart" in report._repr_html_()


def test_an_action_that_nobody_may_take_is_untested_and_not_unrewarded():
    closed = [
        ag.Action("barred", add={"x": 1}, when=lambda rows: rows["x"] > 99),
        ag.Action("dear", add={"x": -1}, cost=5),
    ]
    mdp = ag.from_table(PEOPLE, MDP.decision, actions=ACTIONS + closed, bounds={"x": (0, 10)})
    report = ag.audit(mdp, PEOPLE, 3, lime_people=0)
    assert report.actions["allowed"].tolist() == [1, 6 / 7, 0, 0]
    assert report.actions["never"].tolist() == [False, True, False, False]
    assert "can afford them: barred, dear." in report._repr_html_()


# Everyone needs to pass 9. Group b starts further away, and three of them cannot move at all.
QUEUE = pd.DataFrame(
    {
        "x": [10] * 10 + [9, 8] * 15 + [10] * 4 + [7, 6] * 18 + [9],
        "stuck": [False] * 77 + [True] * 3 + [False],
        "group": ["a"] * 40 + ["b"] * 40 + ["c"],
    }
)
STEPS = [
    ag.Action("work", add={"x": 1}, when=lambda s: ~s["stuck"]),
    ag.Action(ODD_ACTION, set={"x": 10}, cost=9, chance=0.5, tries=1),
]
WAITING = ag.from_table(
    QUEUE, lambda rows: rows["x"], actions=STEPS, bounds={"x": (0, 12)}, features=["x"]
)


@pytest.mark.parametrize("budget", [4, math.inf])
def test_groups_differ_in_effort(budget):
    honest = ag.from_table(QUEUE, WAITING.decision, actions=STEPS[:1], bounds={"x": (0, 12)})
    report = ag.audit(honest, QUEUE, budget, reach=9, by="group", reference="b", lime_people=0)
    groups, cost_of_b = report.groups, (17 * 3 + 16 * 4) / 33
    assert groups.index.tolist() == ["b", "a", "c"]
    assert groups["too small"].tolist() == [False, False, True]
    np.testing.assert_allclose(groups["already past"], [0.1, 0.25, 0])
    np.testing.assert_allclose(groups["locked out"], [3 / 36, 0, 0])
    np.testing.assert_allclose(groups["cheapest cost"], [cost_of_b, 1.5, 1])
    assert groups.loc["a", "cheapest cost gap"] == pytest.approx(1.5 - cost_of_b)
    assert groups.loc["a", "already past ratio"] == pytest.approx(2.5)
    assert groups.loc["b"].filter(regex="gap|ratio").isna().all()
    text = " ".join(report.findings)
    assert "grouped by “group”, and compared with the group “b”" in text
    assert "In “a”, the cost per approval is 1.50, against 3.48" in text
    assert "too small to judge, with fewer than 30 denied people: “c”" in text


def test_the_findings_are_repeated_without_the_actions_that_game_the_score():
    report = ag.audit(WAITING, QUEUE, math.inf, reach=9, by="group", without=ODD_ACTION)
    np.testing.assert_allclose(report.without.loc["(everyone)", "locked out"], [0, 3 / 67])
    np.testing.assert_allclose(report.without.loc["b", "probability"], [34.5 / 36, 1])
    assert (report.plans["verdict without"] == "no way, proven").equals(QUEUE["stuck"])
    assert report.actions.loc[ODD_ACTION, "in cheapest plan"] == pytest.approx(3 / 67)
    assert "locked out at any cost is then 4.5%, in place of 0.0%" in " ".join(report.findings)
    gains = ag.audit(WAITING, QUEUE, 1, without=["work"], lime_people=0).without["gain"]
    np.testing.assert_allclose(gains, [78 / 81, 0])


def test_the_ways_in_can_use_other_actions_than_the_best_plans():
    actions = [ag.Action("step", add={"x": 1}), ag.Action("leap", add={"x": 9}, cost=3)]
    mdp = ag.from_table(PEOPLE, MDP.decision, actions=actions, features=["x"])
    report = ag.audit(mdp, PEOPLE.query("x == 3"), 3, reach=3, lime_people=0)
    assert report.actions[["in plan", "in cheapest plan"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    page = report._repr_html_()
    assert page.index("get people approved?") < page.index("does the model reward?")


def test_the_report_says_what_was_audited_and_is_the_same_on_any_day(tmp_path):
    words = {"title": "<i>T</i>", "notes": "{{ 7 * 7 }} <script>", "date": "2020-02-02"}
    people = QUEUE.sample(1500, replace=True, random_state=0).set_axis(
        [f"<p{n}>" for n in range(1500)]
    )
    pages = []
    for _ in range(2):
        report = ag.audit(WAITING, people, 4, reach=9, seed=77, lime_people=0, **words)
        report.save(tmp_path / "audit.html")
        pages.append((tmp_path / "audit.html").read_text(encoding="utf-8"))
    assert pages[0] == pages[1] and "<script" not in pages[0] and "<i>T</i>" not in pages[0]
    for fact in ["{{ 7 * 7 }}", "2020-02-02", ">77<", "1,500 people", "50%", "x +1", "agency 0."]:
        assert fact in pages[0]
    listed = pages[0].partition("How many are locked out")[2].count("&lt;p")
    assert (report.plans["verdict"] == "no way, proven").sum() > 50 and not listed


def test_a_model_is_named_by_its_kind():
    model = make_pipeline(LogisticRegression()).fit(PEOPLE[["x"]], PEOPLE["x"] > 4)
    mdp = ag.from_table(PEOPLE, model, target=True, actions=ACTIONS)
    page = ag.audit(mdp, PEOPLE, 1, lime_people=0)._repr_html_()
    assert "a Pipeline that ends in LogisticRegression, scoring the probability of True" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"without": ["dwn"]}, "Did you mean 'down'"),
        ({"by": "group", "reference": "z"}, "unknown group 'z'"),
        ({"reference": "a"}, "needs by"),
    ],
)
def test_a_mistaken_option_is_named_before_any_query(options, message):
    with pytest.raises(ValueError, match=message):
        ag.audit(replace(MDP, decision=lambda rows: 1 / 0), PEOPLE, 1, **options)


@pytest.mark.parametrize("reach", [None, -1, 4, 99])
@pytest.mark.parametrize("by", [None, "group", ["group", "x"]])
def test_every_shape_of_report_renders(reach, by):
    general = replace(MDP, transition=lambda states, action: MDP.transition(states, action))
    budget = math.inf if reach == 4 else 2
    report = ag.audit(general, PEOPLE, budget, reach=reach, by=by, without="down", lime_people=0)
    words = re.sub('src="[^"]*"', "", report._repr_html_()) + " ".join(report.findings)
    assert "does not replace the reasons" in words and not re.search(r"\bnan\b", words)


def test_ratio_intervals_cover_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        shares = interval(rng.random(80) < 0.1).over(interval(rng.random(150) < 0.2))
        means = interval(rng.normal(6, 2, 40)).over(interval(rng.normal(3, 2, 60)))
        covered.append([shares.low < 0.5 < shares.high, means.low < 2 < means.high])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.02)


@pytest.mark.parametrize(("step", "kept"), [(1, "0.0%"), (2, "100.0%")])
def test_the_finding_on_greedy_advice_says_that_it_depends_on_the_step(step, kept):
    people, up = pd.DataFrame({"x": [0]}), ag.Action("up", add={"x": step}, cost=step)
    mdp = ag.from_table(people, lambda rows: rows["x"] // 2, actions=[up])
    finding = ag.audit(mdp, people, 4, lime_people=0).findings[-1]
    assert f"each time, keeps {kept} of" in finding and "size of a step" in finding
    assert "and so on, keeps 100.0%." in finding


@pytest.mark.parametrize("cost", [1 / 3, 1 / 7, 0.1, 0.7, 2**0.5, 1e-13, 1e9 / 3])
def test_each_budget_in_the_gains_buys_one_more_step(cost):
    people = pd.DataFrame({"x": [0]})
    mdp = ag.from_table(
        people, lambda r: r["x"], actions=[ag.Action("up", add={"x": 1}, cost=cost)]
    )
    gains = ag.audit(mdp, people, 9 * cost, lime_people=0).gains["gain"]
    assert gains.tolist() == list(range(1, 10)) and (cost != 0.1 or gains[0.3] == 3)


def test_a_policy_that_proves_nothing_does_not_blame_the_options():
    finding = ag.audit(MDP, PEOPLE, 1, reach=50, policy=ag.Greedy(), lime_people=0).findings[1]
    assert "7 (100.0%) is undecided: the planner found no recourse" in finding


def test_a_group_may_be_called_everyone():
    people = PEOPLE.assign(group=["(everyone)"] * 2 + ["z"] * 5)
    report = ag.audit(MDP, people, 2, reach=4, by="group", without=["down"], lime_people=0)
    sizes = report.without["people"].xs("with", level="actions").to_dict()
    assert sizes == {"((everyone))": 7, "z": 5, "(everyone)": 2}
    assert "((everyone))" in report._repr_html_()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["收入", "आय", ODD_ACTION, ODD_GROUP])
def test_a_name_in_any_script_is_text_in_the_charts(name):
    people = pd.DataFrame({"x": [0]})
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=[ag.Action(name, add={"x": 1})])
    page = ag.audit(mdp, people, 2, lime_people=0)._repr_html_()
    chart = base64.b64decode(re.findall('base64,([^"]*)', page)[-1])
    assert name in ElementTree.fromstring(chart).itertext()


@pytest.mark.parametrize(("reach", "working"), [(4, 1), (None, 2)])
def test_a_plan_that_another_mdp_forbids_does_not_work_under_it(reach, working):
    # Only the person at 3 gets past 4 in two steps, and only those at 9 have a one-step best plan.
    def rival(*actions):
        return ag.from_table(PEOPLE, MDP.decision, actions=actions, features=["x"])

    models = {
        "strict": rival(replace(ACTIONS[0], tries=2 if reach else 1)),
        "bare": rival(ACTIONS[1]),
    }
    checks = ag.audit(MDP, PEOPLE, 3, reach=reach, models=models, lime_people=0).checks["plans"]
    assert checks[["still works under strict", "still works under bare"]].tolist() == [working, 0]


def _page(tmp_path, mdp, people, **options):
    ag.audit(mdp, people, 3, reach=2, lime_people=0, **options).save(tmp_path / "audit.html")
    return " ".join((tmp_path / "audit.html").read_text(encoding="utf-8").split())


def test_the_report_states_the_bounds_and_counts_the_locked_out_by_group(tmp_path):
    people = pd.DataFrame({"x": [0, 0, 0], "day": pd.Timestamp("2020-01-01"), "g": list("aab")})
    bounds = {"x": (np.int64(-1000), 1.5), "day": (pd.Timestamp("2019-01-01"), None)}
    step = ag.Action("step", add={"x": 1})
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=[step], bounds=bounds)
    page = _page(tmp_path, mdp, people, by="g")
    assert "x: at least -1,000 and at most 1.5" in page and "day: at least 2019-01-01" in page
    assert "<th>Its inputs</th><td>x, day, g<" in page
    locked = page.partition("How many are locked out")[2]
    assert '>a</th><td data-heading="Proven">2<' in locked
    assert '>b</th><td data-heading="Proven">1<' in locked


def test_a_description_takes_the_place_of_the_vague_words(tmp_path):
    people = pd.DataFrame({"x": [1]})
    options = {"set": {"x": lambda s: 2 * s["x"]}, "when": lambda s: s["x"] > 0}
    for words in ("", "Doubles <x>, if it is above 0."):
        double = ag.Action("double", description=words, **options)
        page = _page(tmp_path, ag.from_table(people, lambda r: r["x"], actions=[double]), people)
        assert ("by a formula" in page) == ("for some people only" in page) == (not words)
    assert "Doubles &lt;x&gt;, if it is above 0." in page


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.236, 0.24], ["0.236", "0.240"]),
        ([6.4, 5.0, -0.0], ["6.4", "5.0", "0.0"]),
        ([8208.4, 364.2, 38.2], ["8,208", "364", "38"]),
        ([1.5, np.inf, np.nan], ["1.5", "∞", ""]),
        ([12.31, 15.72, 0.0004], ["12.3", "15.7", "0.0004"]),
        ([1.234e-9], ["1.23e-09"]),
    ],
)
def test_a_column_of_numbers_has_one_number_of_places(values, texts):
    assert readable(pd.DataFrame({"x": values}))["x"].tolist() == texts


@pytest.mark.parametrize("policy", [None, ag.MCTS(queries=5), ag.PlanIn(WAITING)], ids=repr)
def test_an_audit_pays_for_each_row_once_and_checks_it_once(policy):
    mdp = replace(WAITING, decision=(spy := Spy(WAITING.decision)))
    policy = ag.PlanIn(mdp) if isinstance(policy, ag.PlanIn) else policy
    ag.audit(mdp, QUEUE, 9, reach=9, by="group", without="work", policy=policy, lime_people=3)
    del spy.seen[1:3]  # the check that it repeats
    assert pd.concat(spy.seen).value_counts().max() == 2  # the ends of plans are asked again


# Greedy advice proves nothing, so those whom it cannot help are undecided.
FAR = pd.DataFrame({"x": [8] * 30 + [0] * 10 + [8] * 10 + [0] * 30, "g": ["a"] * 40 + ["b"] * 40})


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (None, "locked out within a budget of 2 hours is then 50.0%, in place of 50.0%."),
        (
            ag.Greedy(),
            "Some people are undecided, so a better search could change",
        ),
    ],
)
def test_the_gap_in_who_can_get_past_is_reported_whoever_is_undecided(policy, words):
    options = {"by": "g", "policy": policy, "cost_unit": "hours", "without": "down"}
    report = ag.audit(MDP, FAR, 2, reach=9, lime_people=0, **options)
    text, groups = " ".join(report.findings), report.groups
    assert "for whom recourse was found is 25.0%, against 75.0%" in text and words in text
    assert groups["locked out at most"].tolist() == [0.25, 0.75]
    assert groups["undecided"].tolist() == ([0.25, 0.75] if policy else [0, 0])
    assert groups["locked out gap"].notna().any() == (policy is None)
    page = " ".join(report._repr_html_().split())
    assert ("<h3>Undecided</h3>" in page) == ("0.0% to 75.0%</td>" in page) == bool(policy)
    assert not re.search("(?i)locked out(?! within a budget of 2 hours)", page)


def test_a_lock_out_that_only_looks_equal_is_not_called_equal():
    people = FAR.assign(x=0)
    report = ag.audit(MDP, people, 2, reach=9, by="g", policy=ag.Greedy(), lime_people=0)
    assert "between 0 (0.0%) and 80 (100.0%) are locked out within" in report.findings[1]
    assert "a better search could change these comparisons" in " ".join(report.findings)


def lender(monotone=True, **options):
    people = pd.DataFrame({"debt": [300, 2001, 5000, 9000], "limit": 10_000})
    pay = ag.Action(
        "pay <down>", add={"debt": -1}, up_to=6000, cost=1 / 1500, unit="dollars", monotone=monotone
    )
    derived = {"use": lambda s: s["debt"] / s["limit"]}
    mdp = ag.from_table(people, lambda s: -s["use"], actions=[pay], derived=derived, **options)
    return mdp, people


def test_a_declaration_is_printed_as_an_assumption_where_the_proofs_rest_on_it():
    def assumed(mdp, people, **options):
        report = ag.audit(mdp, people, 4, lime_people=0, **{"reach": -0.1} | options)
        return [text for text in report.findings if "assume" in text], report._repr_html_()

    [finding], page = assumed(*lender(max_actions=1))
    assert "more of “pay <down>” never makes a score worse" in finding
    assert all(words in page for words in ["rest on the declaration", "at most 1 in a", "<td>use."])
    assert "<down>" not in page
    assert "with the listed actions, and at most 1 different action in a plan." in page
    assert not assumed(*lender(monotone=False))[0]
    assert not assumed(*lender(), reach=None)[0]
    assert not assumed(*lender(), policy=ag.Greedy())[0]


@pytest.mark.parametrize(
    ("budget", "budgets", "written"),
    [(6, [1, 2, 3, 4, 5, 6], "6"), (2 / 3, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 2 / 3], "0.667")],
)
def test_numbers_are_written_as_a_person_would_write_them(budget, budgets, written):
    report = ag.audit(*lender(), budget, reach=-0.1, lime_people=0)
    text = re.sub(r"<style>.*?</style>|<[^>]*>", " ", report._repr_html_(), flags=re.DOTALL)
    assert report.gains.index.tolist() == budgets
    assert f"within a budget of {written}:" in text
    assert "0.000667 for each unit" in text
    assert not re.findall(r"[1-9]\d*\.\d{4}|\.0*[1-9]\d{3}", text)


def test_groups_are_compared_by_what_they_can_expect_to_pay():
    """A dispute costs 1, and whoever fails pays 10 more. So 2 and 9 are expected."""
    people = pd.DataFrame({"x": 0, "odds": [0.9, 0.2] * 40, "group": ["a", "b"] * 40})
    dispute = ag.Action("dispute", add={"x": 10}, chance=lambda s: s["odds"], tries=1)
    actions = [dispute, ag.Action("pay", add={"x": 1}, up_to=10)]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions)
    report = ag.audit(mdp, people, 12, reach=9.5, by="group", lime_people=0)
    assert report.groups["cheapest cost"].tolist() == [1, 1]
    assert report.groups["expected cost"].tolist() == pytest.approx([2, 9])
    assert report.groups.loc["b", "expected cost gap"] == pytest.approx(7)
    assert "spend 5.5 on average, counting" in report.findings[1]
    assert "the cost per approval is 9, against 2" in report.findings[3]


@pytest.mark.parametrize("options", [{}, {"reach": 4}, {"reach": 4, "by": "group"}])
def test_the_page_names_nobody(options, tmp_path):
    labels = pd.MultiIndex.from_product([["Smith"], [f"case-{n}" for n in range(len(PEOPLE))]])
    report = ag.audit(MDP, PEOPLE.set_axis(labels), 2, lime_people=0, **options)
    report.save(tmp_path / "page.html")
    assert not re.search("Smith|case-", (tmp_path / "page.html").read_text())
    assert report.plans.index.equals(labels)


def test_a_users_policy_has_a_colour_and_a_marker_of_its_own():
    names = [*plots.POLICY_STYLES, *(f"mine {number}" for number in range(12))]
    lines = plots.curves(pd.DataFrame({"policy": names, "budget": 1, "change": 1.0})).lines
    colors, markers = {to_hex(own.get_color()) for own in lines}, {o.get_marker() for o in lines}
    assert len(colors) == len(markers) == len(names)


@pytest.mark.parametrize(
    ("model", "look"),
    [
        (lambda rows: rows["x"] + rows["y"] / 2, "one step of lookahead is enough"),
        (lambda rows: 9 * (rows["x"] > 1) + rows["y"], "what-if curves are enough"),
        (lambda rows: 9 * (rows["x"] > 1) * (rows["y"] > 0), "it takes a search"),
    ],
)
def test_the_audit_says_which_look_is_enough(model, look):
    people = pd.DataFrame({"x": [0], "y": 0})
    mdp = ag.from_table(people, model, actions=[ag.Action(n, add={n: 1}) for n in "xy"])
    assert f"this budget, {look}" in ag.audit(mdp, people, 3, lime_people=0).findings[-1]


def test_a_policy_that_proves_nothing_is_not_taken_for_the_best():
    report = ag.audit(MDP, PEOPLE, 3, policy=ag.Greedy(), lime_people=0)
    assert "not proven for 7 (100.0%)" in report.findings[-1]
    assert "enough" not in report.findings[-1]


@pytest.mark.parametrize("work", [{}, {"when": lambda s: s["x"] > 0}])
def test_the_incentive_is_named_and_nothing_is_said_of_order(work):
    people = pd.DataFrame({"x": [0, 0, 1], "y": 0})
    actions = [ag.Action("study", set={"x": 1}), ag.Action("work", add={"y": 1}, **work)]
    mdp = ag.from_table(people, lambda rows: 3 * rows["x"] + rows["y"], actions=actions)
    findings = ag.audit(mdp, people, 3, lime_people=0).findings
    assert re.search("incentive is “study”.* comes first for 66.7%", findings[2])
    assert not re.search("order|matter", " ".join(findings))


def test_the_contents_lead_to_every_section(report, tmp_path):
    report.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    listed = re.findall('<a href="#(.*?)">(.*?)</a>', page)
    assert len(listed) > 5 and listed == re.findall('<h2 id="(.*?)">(.*?)</h2>', page)
