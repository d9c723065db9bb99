import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency.studies import cards

# April to June. The allowance is 600, and the new charges are 300 and 500.
PERSON = pd.DataFrame(
    [
        {"limit": 10_000}
        | {"status April": 0, "bill April": 9900, "paid April": 900}
        | {"status May": 1, "bill May": 9900, "paid May": 300}
        | {"status June": 2, "bill June": 9800, "paid June": 600}
    ]
)


def unpaid(rows):
    return rows["bill 1"] + 1e6 * rows["late 1"]


def never_late(rows):
    return np.zeros(len(rows["late"]))


@pytest.fixture(scope="module")
def people():
    return cards.load()


def test_the_file_is_whole(people):
    assert len(people) == 30_000 and people.notna().all(axis=None)
    assert round(people["default"].mean(), 3) == 0.221
    assert (people[["status September", "status August"]] == 1).sum().tolist() == [3688, 28]
    assert people["sex"].value_counts().idxmax() == "female"


def test_status_lags_payment_by_a_month(people):
    months = cards.transitions(people).query("late and band < 6")
    stays_late = months.groupby("band")["next"].mean()
    np.testing.assert_allclose(stays_late, [0.79, 0.70, 0.68, 0.47, 0.27, 0.28], atol=0.006)
    naive = months.groupby("coming band")["next"].mean()
    assert naive[0] < naive[3]


def test_fits_hold_out_other_people_and_see_no_personal_column():
    first, second = cards.fit_models(2, seed=0)
    assert first.test.index.intersection(first.train.index.union(second.test.index)).empty
    assert len(first.train) + len(first.test) == 30_000 and len(first.risky) == 1200
    seen = cards.window(first.test, cards.MONTHS[3:])
    assert {name.split()[0] for name in seen} == {"limit", "late", "bill", "paid"}


def test_three_months_worked_by_hand():
    world, seen = cards.mdp(unpaid, never_late), []
    state = world.start(PERSON)
    for action in ["pay nothing", "pay half", "pay all there is"]:
        (_, state), (_, if_late) = world.transition(state, action)
        seen.append(world.observe(state).iloc[0].tolist())
    assert seen == [
        # The limit turns away half of the 400 in new charges, and then a quarter.
        [10_000, False, True, False, 10_000, 9800, 9900, 0, 600, 300],
        [10_000, False, False, True, 10_000, 10_000, 9800, 300, 0, 600],
        [10_000, False, False, False, 8900, 10_000, 10_000, 1500, 300, 0],
    ]
    assert world.observe(if_late)["late 1"].item()


def test_a_payment_changes_the_status_of_the_month_after():
    world = cards.mdp(unpaid, lambda rows: 1.0 * (rows["band"] == 0))
    steps = ag.steps(world, PERSON, ["pay nothing", "pay the allowance", "pay nothing"])
    assert (steps["score"] > 1e6).tolist() == [True, False, True, False]


def test_nobody_pays_more_than_they_have_or_owe():
    world = cards.mdp(unpaid, never_late)
    nearly_clear = PERSON.assign(**{"bill April": 1000, "bill May": 700, "bill June": 100})
    for person, total in [(PERSON, 1800), (nearly_clear, 100)]:
        plans = ag.advise(world, person, 3, policy=cards.pay_the_most())
        assert ag.apply(world, person, plans).filter(like="paid").to_numpy().sum() == total


def test_rolling_forward_uses_the_recorded_payments():
    person = PERSON.assign(**{"paid July": 1000, "paid August": 0, "paid September": 2000})
    rolled = cards.roll_forward(person, lambda rows: 0.1 + 0.5 * rows["late"], unpaid)
    np.testing.assert_allclose(rolled["late"], [0.6, 0.4, 0.3])
    np.testing.assert_allclose(rolled["bill"], [9200, 9600, 8000])


def test_fitting_recovers_known_odds_from_simulated_months():
    rng, count = np.random.default_rng(0), 40_000
    shares, truth = np.array([0, 0.02, 0.05, 0.3, 0.7, 1]), rng.uniform(0.2, 0.8, (2, 2, 6))
    bands, late = rng.integers(0, 6, (6, count)), list(rng.integers(0, 2, (2, count)))
    for month in range(1, 5):
        late.append(1 * (rng.random(count) < truth[late[month], late[month - 1], bands[month]]))
    columns = {}
    for month, name in enumerate(cards.MONTHS):
        columns[f"status {name}"], columns[f"bill {name}"] = 2 * late[month], 1000
        columns[f"paid {name}"] = 1000 * shares[bands[month]]
    months = cards.transitions(pd.DataFrame(columns))
    cells = dict(zip(["late", "was late", "band"], np.indices(truth.shape), strict=True))
    np.testing.assert_allclose(cards.learn(months)(cells), truth, atol=0.02)
    losses = {
        name: cards.log_loss(odds, months)
        for name, odds in cards.action_models(pd.DataFrame(columns)).items()
    }
    assert losses["learned"] < losses["same month"] < losses["constant"] < losses["works at once"]


def test_an_unseen_cell_falls_back_on_a_coarser_one():
    months = pd.DataFrame({"late": [1] * 3, "band": 0, "next": [True, True, False]})
    odds = cards.learn(months, ["late", "band"])
    overall = 2.5 / 4
    if_late = (2 + overall) / 4
    asked = {"late": [0, 1, 1], "band": [0, 3, 0]}
    np.testing.assert_allclose(odds(asked), [overall, if_late, (2 + if_late) / 4])
