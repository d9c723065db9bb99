"""A household that manages its credit month by month (Figures 4, 6 and 7).

Each month interest is charged, income arrives, spending is paid (a part by card), everything ages,
and the action is taken. The scorer sees only the questionnaire's answers that follow from the
state. Money is in whole dollars, and ages are in months.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import Array, Mask, Probabilities, States
from agency.studies.credit import questions, score
from agency.studies.credit.questions import NEVER

Household = dict[str, Array]
"""Many states, as an array for each of the variables in `AVERAGE`."""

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
    "newest_account": 7,  # its age, which is not counted beyond 7
    "inquiries": 0,  # bit i: one was made i months ago
    "since_missed": NEVER,
    "worst_missed": 0,  # in days late
    "months_behind": 0,
    "arrears": 0,
    "since_bankruptcy": NEVER,
}
CARD_RATE = 0.1686 / 12  # interest for one month
MINIMUM_SHARE = 0.01  # the fraction of the card balance that is due each month, besides interest
MINIMUM_PAYMENT = 25  # the least that is due on a card balance
FIRST_LATE_FEE = 28
REPEATED_LATE_FEE = 39

# Our assumptions.
CARD_SHARE = 0.25  # the fraction of spending that goes on cards
NEW_CARD_LIMIT = 5000
LIMIT_RISE = 0.25  # the fraction by which limits rise, if a request is approved
LOAN_RATE = 0.11 / 12  # interest for one month
LOAN_MONTHS = 36
LOAN_FEE = 0.03  # as a fraction of the loan
SMALLEST_LOAN = 1000
FILING_COST = 1800  # of a bankruptcy
LATE_REPORTED = 84  # months for which a late payment stays on file
BANKRUPTCY_REPORTED = 120  # months for which a bankruptcy stays on file

# An inquiry stays on file for 12 months, so `inquiries` has 12 bits.
_INQUIRY_PATTERNS = 1 << 12
_INQUIRY_COUNT = np.array([bits.bit_count() for bits in range(_INQUIRY_PATTERNS)])


def _open_month(states: States) -> Household:
    """Run a month up to the moment of choice. This adds `due`, the bill that must now be paid."""
    home = _by_name(states)

    # Interest, income and spending.
    card_interest = np.round(home["card_balance"] * CARD_RATE)
    home["loan_balance"] += np.round(home["loan_balance"] * LOAN_RATE)
    home["card_balance"] += card_interest
    unused_credit = home["card_limit"] - home["card_balance"]
    charged = np.clip(unused_credit, 0, np.round(CARD_SHARE * home["spending"]))
    home["card_balance"] += charged
    home["cash"] += home["income"] - (home["spending"] - charged)

    # The bill.
    principal = np.round(MINIMUM_SHARE * home["card_balance"])
    minimum = np.maximum(MINIMUM_PAYMENT, principal + card_interest)
    home["card_due"] = np.minimum(minimum, home["card_balance"])
    home["loan_due"] = np.minimum(home["loan_payment"], home["loan_balance"])
    home["due"] = np.minimum(home["card_due"] + home["loan_due"] + home["arrears"], _debt(home))

    # Everything ages, and old marks drop off the file.
    for age in ("card_age", "loan_age", "since_missed", "since_bankruptcy"):
        home[age] += home[age] != NEVER
    home["newest_account"] = np.minimum(home["newest_account"] + 1, 7)
    home["inquiries"] = 2 * home["inquiries"] % _INQUIRY_PATTERNS  # shifts the bits by one month
    home["since_missed"][home["since_missed"] >= LATE_REPORTED] = NEVER
    home["worst_missed"] *= home["since_missed"] != NEVER
    home["since_bankruptcy"][home["since_bankruptcy"] >= BANKRUPTCY_REPORTED] = NEVER
    return home


def _debt(home: Household) -> Array:
    return home["card_balance"] + home["loan_balance"]


def _pay(home: Household, amount: Array) -> Household:
    """Pay the loan's instalment first, then the cards, then the rest of the loan."""
    to_cards = np.minimum(amount - home["loan_due"], home["card_balance"])
    loan = home["loan_balance"] - (amount - to_cards)
    return home | {
        "cash": home["cash"] - amount,
        "card_balance": home["card_balance"] - to_cards,
        "loan_balance": loan,
        "loan_payment": home["loan_payment"] * (loan > 0),
        "months_behind": np.zeros_like(amount),
        "arrears": np.zeros_like(amount),
    }


def _pay_minimum(home: Household) -> Household:
    return _pay(home, home["due"])


def _pay_most(home: Household) -> Household:
    return _pay(home, np.minimum(home["cash"], _debt(home)))


def _miss(home: Household) -> Household:
    fee = np.where(home["months_behind"] > 0, REPEATED_LATE_FEE, FIRST_LATE_FEE)
    behind = home["months_behind"] + 1
    return home | {
        "card_balance": home["card_balance"] + fee,
        "arrears": home["due"] + fee,
        "months_behind": behind,
        "since_missed": np.zeros_like(fee),
        "worst_missed": np.maximum(home["worst_missed"], np.minimum(30 * behind, 120)),
    }


def _open_card(home: Household) -> Household:
    return home | {
        "cards": home["cards"] + 1,
        "card_limit": home["card_limit"] + NEW_CARD_LIMIT,
        "newest_account": np.zeros_like(home["cards"]),
    }


def _close_card(home: Household) -> Household:
    home = _pay_minimum(home)
    return home | {"cards": home["cards"] - 1, "card_limit": _limit_with_one_less(home)}


def _limit_with_one_less(home: Household) -> Array:
    return np.round(home["card_limit"] * (home["cards"] - 1) / np.maximum(home["cards"], 1))


def _raise_limit(home: Household) -> Household:
    return home | {"card_limit": np.round(home["card_limit"] * (1 + LIMIT_RISE))}


def _consolidate(home: Household) -> Household:
    loan = np.round(home["card_balance"] * (1 + LOAN_FEE))
    return home | {
        "card_balance": np.zeros_like(loan),
        "loan_balance": loan,
        "loan_payment": np.ceil(loan * LOAN_RATE / (1 - (1 + LOAN_RATE) ** -LOAN_MONTHS)),
        "loan_age": np.maximum(home["loan_age"], 0),
        "newest_account": np.zeros_like(loan),
    }


def _go_bankrupt(home: Household) -> Household:
    cleared = [
        "card_balance",
        "loan_balance",
        "loan_payment",
        "cards",
        "card_limit",
        "months_behind",
        "arrears",
    ]
    zero = np.zeros_like(home["cash"])
    marks = {"since_bankruptcy": zero, "since_missed": zero, "worst_missed": zero + 120}
    return home | dict.fromkeys(cleared, zero) | marks | {"cash": home["cash"] - FILING_COST}


def approval_chance(home: Household, leniency: float = 0) -> Probabilities:
    """The probability that an assumed lender approves an application.

    The lender weighs utilization, inquiries, late payments and bankruptcy. `leniency` is added to
    the log-odds.
    """
    utilization = np.minimum(_utilization(home), 100)
    inquiries = _INQUIRY_COUNT[home["inquiries"].astype(int)]
    was_late_lately = (home["since_missed"] != NEVER) & (home["since_missed"] < 12)
    was_bankrupt = home["since_bankruptcy"] != NEVER
    log_odds = 2.2 - 0.025 * utilization - 0.5 * inquiries
    log_odds -= 1.5 * was_late_lately + 2.0 * was_bankrupt
    return np.round(1 / (1 + np.exp(-log_odds - leniency)), 2)


class Choice(NamedTuple):
    """An action: what it does to a household, when it is allowed, and its line in Figure 4."""

    effect: Callable[[Household], Household]
    allowed: Callable[[Household], Mask]
    description: str
    is_application: bool = False  # pays the minimum, leaves an inquiry, and can be denied


def _can_pay(home: Household) -> Mask:
    return home["cash"] >= home["due"]


def _can_close_card(home: Household) -> Mask:
    stays_within_limit = home["card_balance"] <= _limit_with_one_less(home)
    return _can_pay(home) & (home["cards"] > 1) & stays_within_limit


def _can_consolidate(home: Household) -> Mask:
    owes_enough = home["card_balance"] - home["due"] >= SMALLEST_LOAN
    return _can_pay(home) & (home["loan_balance"] == 0) & owes_enough


def _can_go_bankrupt(home: Household) -> Mask:
    is_insolvent = _debt(home) > home["cash"]
    return is_insolvent & (home["cash"] >= FILING_COST) & (home["since_bankruptcy"] == NEVER)


ACTIONS = {
    "pay the minimum": Choice(
        _pay_minimum, _can_pay, f"{MINIMUM_SHARE:.0%} of the balance plus interest, and any arrears"
    ),
    "pay the most": Choice(
        _pay_most,
        lambda home: np.minimum(home["cash"], _debt(home)) > home["due"],
        "All the cash there is, up to the whole debt",
    ),
    "miss a payment": Choice(
        _miss,
        lambda home: home["due"] > 0,
        f"Pay nothing; a fee of ${FIRST_LATE_FEE}, then ${REPEATED_LATE_FEE}",
    ),
    "open a card": Choice(
        _open_card, _can_pay, f"A new card with a ${NEW_CARD_LIMIT:,} limit", is_application=True
    ),
    "close a card": Choice(
        _close_card,
        _can_close_card,
        "Give up one card and its share of the limit",
    ),
    "ask for a higher limit": Choice(
        _raise_limit,
        lambda home: _can_pay(home) & (home["cards"] > 0),
        f"Limits rise by {LIMIT_RISE:.0%}",
        is_application=True,
    ),
    "consolidate": Choice(
        _consolidate,
        _can_consolidate,
        f"Move card debt to a {LOAN_MONTHS}-month loan at {12 * LOAN_RATE:.0%}, "
        f"for a {LOAN_FEE:.0%} fee",
        is_application=True,
    ),
    "declare bankruptcy": Choice(
        _go_bankrupt,
        _can_go_bankrupt,
        f"For ${FILING_COST:,}, clear debts that exceed cash; all cards close",
    ),
}


def _by_name(states: States) -> Household:
    return dict(zip(AVERAGE, states.T.copy(), strict=True))


def _states(home: Household) -> States:
    return np.array([home[name] for name in AVERAGE]).T


def _transition(states: States, action: str, leniency: float = 0) -> list[tuple[Any, States]]:
    """Each outcome's probability and next states. An application's approval comes first."""
    home = _open_month(states)
    choice = ACTIONS[action]
    if not choice.is_application:
        return [(1.0, _states(choice.effect(home)))]
    chance = approval_chance(home, leniency)
    denied = _pay_minimum(home) | {"inquiries": home["inquiries"] + 1}
    approved = choice.effect(denied)
    return [(chance, _states(approved)), (1 - chance, _states(denied))]


def _utilization(home: Household) -> Array:
    return 100 * home["card_balance"] / np.maximum(home["card_limit"], 1)


def _observe(states: States) -> pd.DataFrame:
    """Answer the credit questionnaire for each state."""
    home = _by_name(states)
    cards_with_balance = home["cards"] * (home["card_balance"] > 0)  # debt is spread over all cards
    with_balance = cards_with_balance + (home["loan_balance"] > 0)
    facts = {
        "cards": np.maximum(home["cards"], 1),  # the first option is "never had one"
        "first_card": home["card_age"],
        "first_loan": home["loan_age"],
        "applications": _INQUIRY_COUNT[home["inquiries"].astype(int)],
        "last_opened": home["newest_account"],
        "with_balance": with_balance,
        "balance": _debt(home),
        "last_missed": home["since_missed"],
        "worst_missed": home["worst_missed"],
        "past_due": (home["months_behind"] > 0) * with_balance,
        "past_due_balance": home["arrears"],
        "utilization": _utilization(home),
        "derogatory": home["since_bankruptcy"] != NEVER,
        "derogatory_age": home["since_bankruptcy"],
    }
    return questions.answer(facts)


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

    cards = rng.integers(1, 8, count)
    age = rng.integers(12, 300, count)
    limit = cards * rng.integers(2000, 9000, count)
    loan = sometimes(0.4, rng.integers(1000, 20_000, count))
    balance = sometimes(0.85, np.ceil(limit * rng.beta(0.8, 1.3, count)))
    missed = sometimes(0.4, rng.integers(0, 60, count), NEVER)
    newest = rng.integers(0, 24, count)
    cash = rng.integers(0, 10_600, count)
    newest_inquiry = (1 << newest) % _INQUIRY_PATTERNS  # made when the newest account was opened
    other_inquiry = sometimes(0.3, 1 << rng.integers(0, 12, count))
    days_late = 30 * rng.integers(1, 5, count)
    bankruptcy = sometimes(0.1, rng.integers(0, 100, count), NEVER)
    is_behind = (missed == 0) & (balance > 100)
    varied = {
        "cash": cash,
        "cards": cards,
        "card_limit": limit,
        "card_age": age,
        "card_balance": balance,
        "loan_balance": loan,
        "loan_payment": loan // 30,
        "loan_age": np.where(loan > 0, np.maximum(age // 2, 7), NEVER),
        "newest_account": np.minimum(newest, 7),
        "inquiries": newest_inquiry | other_inquiry,
        "since_missed": missed,
        "worst_missed": np.where(missed != NEVER, days_late, 0),
        "months_behind": np.where(is_behind, 1, 0),
        "arrears": np.where(is_behind, 100, 0),
        "since_bankruptcy": bankruptcy,
    }
    return pd.DataFrame(AVERAGE | varied)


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
        _, if_approved = _transition(months[-1], action)[0]
        months.append(if_approved)
    return pd.DataFrame(np.concatenate(months), columns=list(AVERAGE)).astype(int)


def describe_actions(household: pd.DataFrame) -> pd.DataFrame:
    """Figure 4: what each action does in one month, beside paying the minimum."""
    baseline = history(household, ("pay the minimum",)).iloc[1]
    rows = {}
    for name, choice in ACTIONS.items():
        chance, _ = _transition(_start(household), name)[0]
        change = history(household, (name,)).iloc[1] - baseline
        rows[name] = {
            "description": choice.description,
            "chance": float(np.ravel(chance)[0]),
            **change,
        }
    return pd.DataFrame(rows).T.infer_objects()
