"""The monthly household (Figures 4, 6 and 7). Money is in whole dollars and ages in months.

Each month interest is charged, income arrives, spending is paid (a part by card), the action is
taken, and everything ages. The scorer sees only the answers that follow from this state.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import agency as ag
from agency.studies.credit import questions, score
from agency.studies.credit.questions import NEVER

Array = NDArray[Any]
File = dict[str, Array]

# National figures for 2018-2019; data/README.md gives the sources.
AVERAGE = {
    "cash": 5300,
    "income": 5603,
    "spending": 5102,
    "cards": 4,
    "card_limit": 22_589,
    "card_age": 86,
    # A clean file with no debt.
    "card_balance": 0,
    "loan_balance": 0,
    "loan_payment": 0,
    "loan_age": NEVER,
    "newest_account": 7,
    "inquiries": 0,  # bit i: one was made i months ago
    "since_missed": NEVER,
    "worst_missed": 0,
    "months_behind": 0,
    "arrears": 0,
    "since_bankruptcy": NEVER,
}
CARD_RATE, MINIMUM_SHARE, MINIMUM_PAYMENT, LATE_FEES = 0.1686 / 12, 0.01, 25, (28, 39)
# Our assumptions.
CARD_SHARE, NEW_CARD_LIMIT, LIMIT_RISE = 0.25, 5000, 0.25
LOAN_RATE, LOAN_MONTHS, LOAN_FEE, SMALLEST_LOAN = 0.11 / 12, 36, 0.03, 1000
FILING_COST = 1800
LATE_REPORTED, BANKRUPTCY_REPORTED = 84, 120

_INQUIRY_COUNT = np.array([bits.bit_count() for bits in range(1 << 12)])


def _open_month(states: Array) -> File:
    """Interest, income, spending and ageing, and the bill that is now due."""
    f = _file(states)
    card_interest = np.round(f["card_balance"] * CARD_RATE)
    f["loan_balance"] += np.round(f["loan_balance"] * LOAN_RATE)
    f["card_balance"] += card_interest
    charged = np.clip(f["card_limit"] - f["card_balance"], 0, np.round(CARD_SHARE * f["spending"]))
    f["card_balance"] += charged
    f["cash"] += f["income"] - (f["spending"] - charged)
    minimum = np.maximum(
        MINIMUM_PAYMENT, np.round(MINIMUM_SHARE * f["card_balance"]) + card_interest
    )
    f["card_due"] = np.minimum(minimum, f["card_balance"])
    f["loan_due"] = np.minimum(f["loan_payment"], f["loan_balance"])
    f["due"] = np.minimum(f["card_due"] + f["loan_due"] + f["arrears"], _debt(f))
    for age in ("card_age", "loan_age", "since_missed", "since_bankruptcy"):
        f[age] += f[age] != NEVER
    f["newest_account"] = np.minimum(f["newest_account"] + 1, 7)
    f["inquiries"] = 2 * f["inquiries"] % (1 << 12)
    f["since_missed"][f["since_missed"] >= LATE_REPORTED] = NEVER
    f["worst_missed"] *= f["since_missed"] != NEVER
    f["since_bankruptcy"][f["since_bankruptcy"] >= BANKRUPTCY_REPORTED] = NEVER
    return f


def _debt(f: File) -> Array:
    return f["card_balance"] + f["loan_balance"]


def _pay(f: File, amount: Array) -> File:
    """The loan's instalment first, then the cards, then the rest of the loan."""
    to_cards = np.minimum(amount - f["loan_due"], f["card_balance"])
    loan = f["loan_balance"] - (amount - to_cards)
    return f | {
        "cash": f["cash"] - amount,
        "card_balance": f["card_balance"] - to_cards,
        "loan_balance": loan,
        "loan_payment": f["loan_payment"] * (loan > 0),
        "months_behind": 0 * amount,
        "arrears": 0 * amount,
    }


def _pay_minimum(f: File) -> File:
    return _pay(f, f["due"])


def _pay_most(f: File) -> File:
    return _pay(f, np.minimum(f["cash"], _debt(f)))


def _miss(f: File) -> File:
    fee = np.where(f["months_behind"] > 0, LATE_FEES[1], LATE_FEES[0])
    behind = f["months_behind"] + 1
    return f | {
        "card_balance": f["card_balance"] + fee,
        "arrears": f["due"] + fee,
        "months_behind": behind,
        "since_missed": 0 * fee,
        "worst_missed": np.maximum(f["worst_missed"], np.minimum(30 * behind, 120)),
    }


def _open_card(f: File) -> File:
    return f | {
        "cards": f["cards"] + 1,
        "card_limit": f["card_limit"] + NEW_CARD_LIMIT,
        "newest_account": 0 * f["cards"],
    }


def _close_card(f: File) -> File:
    f = _pay_minimum(f)
    return f | {"cards": f["cards"] - 1, "card_limit": _limit_with_one_less(f)}


def _limit_with_one_less(f: File) -> Array:
    return np.round(f["card_limit"] * (f["cards"] - 1) / np.maximum(f["cards"], 1))


def _raise_limit(f: File) -> File:
    return f | {"card_limit": np.round(f["card_limit"] * (1 + LIMIT_RISE))}


def _consolidate(f: File) -> File:
    loan = np.round(f["card_balance"] * (1 + LOAN_FEE))
    return f | {
        "card_balance": 0 * loan,
        "loan_balance": loan,
        "loan_payment": np.ceil(loan * LOAN_RATE / (1 - (1 + LOAN_RATE) ** -LOAN_MONTHS)),
        "loan_age": np.maximum(f["loan_age"], 0),
        "newest_account": 0 * loan,
    }


def _go_bankrupt(f: File) -> File:
    cleared = [
        "card_balance",
        "loan_balance",
        "loan_payment",
        "cards",
        "card_limit",
        "months_behind",
        "arrears",
    ]
    zero = 0 * f["cash"]
    marks = {"since_bankruptcy": zero, "since_missed": zero, "worst_missed": zero + 120}
    return f | dict.fromkeys(cleared, zero) | marks | {"cash": f["cash"] - FILING_COST}


def approval_chance(f: File, leniency: float = 0) -> Array:
    """An assumed lender, who weighs utilization, inquiries, late payments and bankruptcy.

    `leniency` is added to the log of the odds.
    """
    lately_late = (f["since_missed"] != NEVER) & (f["since_missed"] < 12)
    odds = (
        2.2
        - 0.025 * np.minimum(_utilization(f), 100)
        - 0.5 * _INQUIRY_COUNT[f["inquiries"].astype(int)]
    )
    odds -= 1.5 * lately_late + 2.0 * (f["since_bankruptcy"] != NEVER)
    return np.round(1 / (1 + np.exp(-odds - leniency)), 2)


class Choice(NamedTuple):
    effect: Callable[[File], File]
    allowed: Callable[[File], Array]
    description: str
    is_application: bool = False  # pays the minimum, leaves an inquiry, and can be refused


def _can_pay(f: File) -> Array:
    return f["cash"] >= f["due"]


ACTIONS = {
    "pay the minimum": Choice(
        _pay_minimum, _can_pay, f"{MINIMUM_SHARE:.0%} of the balance plus interest, and any arrears"
    ),
    "pay the most": Choice(
        _pay_most,
        lambda f: np.minimum(f["cash"], _debt(f)) > f["due"],
        "All the cash there is, up to the whole debt",
    ),
    "miss a payment": Choice(
        _miss,
        lambda f: f["due"] > 0,
        f"Pay nothing; a fee of ${LATE_FEES[0]}, then ${LATE_FEES[1]}",
    ),
    "open a card": Choice(
        _open_card, _can_pay, f"A new card with a ${NEW_CARD_LIMIT:,} limit", True
    ),
    "close a card": Choice(
        _close_card,
        lambda f: _can_pay(f) & (f["cards"] > 1) & (f["card_balance"] <= _limit_with_one_less(f)),
        "Give up one card and its share of the limit",
    ),
    "ask for a higher limit": Choice(
        _raise_limit,
        lambda f: _can_pay(f) & (f["cards"] > 0),
        f"Limits rise by {LIMIT_RISE:.0%}",
        True,
    ),
    "consolidate": Choice(
        _consolidate,
        lambda f: (
            _can_pay(f) & (f["loan_balance"] == 0) & (f["card_balance"] - f["due"] >= SMALLEST_LOAN)
        ),
        f"Move card debt to a {LOAN_MONTHS}-month loan at {12 * LOAN_RATE:.0%}, "
        f"for a {LOAN_FEE:.0%} fee",
        True,
    ),
    "declare bankruptcy": Choice(
        _go_bankrupt,
        lambda f: (
            (_debt(f) > f["cash"]) & (f["cash"] >= FILING_COST) & (f["since_bankruptcy"] == NEVER)
        ),
        f"For ${FILING_COST:,}, clear debts that exceed cash; all cards close",
    ),
}


def _file(states: Array) -> File:
    return dict(zip(AVERAGE, states.T.copy(), strict=True))


def _states(f: File) -> Array:
    return np.array([f[name] for name in AVERAGE]).T


def _transition(states: Array, action: str, leniency: float = 0) -> list[tuple[Any, Array]]:
    f, choice = _open_month(states), ACTIONS[action]
    if not choice.is_application:
        return [(1.0, _states(choice.effect(f)))]
    chance, refused = (
        approval_chance(f, leniency),
        _pay_minimum(f) | {"inquiries": f["inquiries"] + 1},
    )
    return [(chance, _states(choice.effect(refused))), (1 - chance, _states(refused))]


def _utilization(f: File) -> Array:
    return 100 * f["card_balance"] / np.maximum(f["card_limit"], 1)


def _observe(states: Array) -> pd.DataFrame:
    f = _file(states)
    owing = (f["card_balance"] > 0, f["loan_balance"] > 0)
    return questions.answer({
        "cards": np.maximum(f["cards"], 1),  # the first option is "never had one"
        "first_card": f["card_age"],
        "first_loan": f["loan_age"],
        "applications": _INQUIRY_COUNT[f["inquiries"].astype(int)],
        "last_opened": f["newest_account"],
        "with_balance": f["cards"] * owing[0] + owing[1],  # card debt is spread over all cards
        "balance": _debt(f),
        "last_missed": f["since_missed"],
        "worst_missed": f["worst_missed"],
        "past_due": (f["months_behind"] > 0) * (f["cards"] * owing[0] + owing[1]),
        "past_due_balance": f["arrears"],
        "utilization": _utilization(f),
        "derogatory": f["since_bankruptcy"] != NEVER,
        "derogatory_age": f["since_bankruptcy"],
    })  # fmt: skip


def _start(households: pd.DataFrame) -> Array:
    if (households["spending"] > households["income"]).any():
        raise ValueError("This model needs a household's income to cover its spending.")
    return households[list(AVERAGE)].to_numpy(float)


def scenarios(debt: int = 10_000) -> pd.DataFrame:
    """The average household with no debt (Figure 6), and with a sudden card debt (Figure 7)."""
    return pd.DataFrame(
        [AVERAGE, AVERAGE | {"card_balance": debt}], index=["no debt", "sudden debt"]
    )


def sample(count: int = 500, seed: int = 0) -> pd.DataFrame:
    """Made-up households around the average, varied enough to give LIME a background."""
    rng = np.random.default_rng(seed)

    def sometimes(share: float, values: Array, otherwise: int = 0) -> Array:
        return np.where(rng.random(count) < share, values, otherwise)

    cards, age = rng.integers(1, 8, count), rng.integers(12, 300, count)
    limit = cards * rng.integers(2000, 9000, count)
    loan = sometimes(0.4, rng.integers(1000, 20_000, count))
    balance = sometimes(0.85, np.ceil(limit * rng.beta(0.8, 1.3, count)))
    missed = sometimes(0.4, rng.integers(0, 60, count), NEVER)
    newest = rng.integers(0, 24, count)
    behind = (missed == 0) & (balance > 100)
    return pd.DataFrame(AVERAGE | {
        "cash": rng.integers(0, 10_600, count), "cards": cards, "card_limit": limit,
        "card_age": age, "card_balance": balance, "loan_balance": loan,
        "loan_payment": loan // 30, "loan_age": np.where(loan > 0, np.maximum(age // 2, 7), NEVER),
        "newest_account": np.minimum(newest, 7),
        "inquiries": (1 << newest) % (1 << 12) | sometimes(0.3, 1 << rng.integers(0, 12, count)),
        "since_missed": missed, "worst_missed": 30 * rng.integers(1, 5, count) * (missed != NEVER),
        "months_behind": 1 * behind, "arrears": 100 * behind,
        "since_bankruptcy": sometimes(0.1, rng.integers(0, 100, count), NEVER),
    })  # fmt: skip


def population(count: int, debt: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """`count` made-up households, each once with no debt and once with a sudden card debt.

    Their cash, cards and past differ, and half of them have repaid a loan. Nobody is in arrears.
    """
    owed = ["card_balance", "loan_balance", "loan_payment", "months_behind", "arrears"]
    clear = sample(count, seed).assign(**dict.fromkeys(owed, 0))
    clear["loan_age"] = np.where(clear.index % 2, np.maximum(clear["card_age"] // 2, 7), NEVER)
    clear["card_limit"] = clear["card_limit"].clip(lower=debt)  # so that the debt can be run up
    in_debt = clear.assign(card_balance=debt)
    return pd.concat({"no debt": clear, "sudden debt": in_debt}, names=["scenario", "household"])


def mdp(scorer: Any = score, leniency: float = 0) -> ag.MDP:
    """The budget is the number of months until the score is checked. Nobody can stop the clock."""
    return ag.MDP(
        actions=list(ACTIONS),
        start=_start,
        allowed=lambda states, action: ACTIONS[action].allowed(_open_month(states)),
        transition=partial(_transition, leniency=leniency),
        observe=_observe,
        decision=scorer,
        outcomes=2,
        can_stop=False,
        people=sample(),
        bounds=questions.BOUNDS,
    )


def history(household: pd.DataFrame, plan: tuple[str, ...]) -> pd.DataFrame:
    """One household's state month by month, if every application is approved."""
    months = [_start(household)]
    for action in plan:
        months.append(_transition(months[-1], action)[0][1])
    return pd.DataFrame(np.concatenate(months), columns=list(AVERAGE)).astype(int)


def describe_actions(household: pd.DataFrame) -> pd.DataFrame:
    """Figure 4: what each action does in one month, beside paying the minimum."""
    baseline, rows = history(household, ("pay the minimum",)).iloc[1], {}
    for name, choice in ACTIONS.items():
        chance = _transition(_start(household), name)[0][0]
        change = history(household, (name,)).iloc[1] - baseline
        rows[name] = {
            "description": choice.description,
            "chance": float(np.ravel(chance)[0]),
            **change,
        }
    return pd.DataFrame(rows).T.infer_objects()
