"""Fit the stand-in to FICO's published simulations.

`python -m agency.studies.credit.fitting` rewrites data/credit_parameters.json.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from agency.studies.credit.questions import NEVER, answer
from agency.studies.credit.scorer import (
    ASSUMED,
    FITTED,
    PARAMETER_FILE,
    fitted_parameters,
    score,
    unrounded,
)
from agency.studies.data.paper_files import ROOT


def _after(event: str, file: dict[str, float]) -> dict[str, float]:
    """What an event changes in a file. This reading of each event is ours."""
    if event.endswith("days late"):
        worst = max(int(event.split()[0]), file["worst_missed"])
        return {"last_missed": 0, "worst_missed": worst, "past_due": 1}
    limit = 100 * file["balance"] / file["utilization"]
    one_card = (limit - file["balance"]) / file["card_count"]
    return {
        "start": {},
        "pay down 25%": {
            "balance": 0.75 * file["balance"],
            "utilization": 0.75 * file["utilization"],
        },
        "$5,000 loan": {
            "balance": file["balance"] + 5000,
            "applications": file["applications"] + 1,
            "last_opened": 0,
            "with_balance": file["with_balance"] + 1,
        },
        "max out all cards": {"balance": limit, "utilization": 100},
        "max out one card": {
            "balance": file["balance"] + one_card,
            "utilization": 100 * (file["balance"] + one_card) / limit,
        },
        "foreclosure": {
            "derogatory": 1,
            "derogatory_age": 0,
            "last_missed": 0,
            "worst_missed": 120,
        },
        "bankruptcy": {"derogatory": 1, "derogatory_age": 0, "last_missed": 0, "worst_missed": 120},
    }[event]  # type: ignore[return-value]


def published() -> pd.DataFrame:
    """Each published range, its midpoint, and the answers that we read it as."""
    ranges = pd.read_csv(ROOT / "data" / "fico_simulations.csv")
    profiles = pd.read_csv(ROOT / "data" / "fico_profiles.csv", index_col="profile").fillna(NEVER)
    files = []
    for profile, event in zip(ranges["profile"], ranges["event"], strict=True):
        file = dict(profiles.loc[profile])
        file |= {
            "last_opened": 12,
            "past_due": 0,
            "past_due_balance": 0,
            "cards": file["card_count"],
            "first_card": file["history"],
            "first_loan": file["history"],
            "derogatory": int(file["derogatory_age"] != NEVER),
        }
        files.append(file | _after(event, file))
    answers = answer(dict(pd.DataFrame(files)))
    midpoints = (ranges["low"] + ranges["high"]) / 2
    return ranges.assign(midpoint=midpoints).join(answers)


def fit(cases: pd.DataFrame, assumed: dict[str, float] | None = None) -> dict[str, float]:
    """Least squares on the midpoints, with every penalty between 0 and 0.5."""

    def errors(values: Any) -> Any:
        parameters = (assumed or {}) | dict(zip(FITTED, values, strict=True))
        return unrounded(cases, parameters) - cases["midpoint"]

    result = least_squares(
        errors,
        np.full(len(FITTED), 0.1),
        bounds=(0, 0.5),
    )
    return dict(zip(FITTED, result.x.round(3).tolist(), strict=True))


def fits_leaving_out(cases: pd.DataFrame) -> dict[int, dict[str, float]]:
    """For each profile, the parameters fitted without it."""
    return {
        int(profile): fit(cases[cases["profile"] != profile])
        for profile in cases["profile"].unique()
    }


def variants(count: int, seed: int = 0) -> list[dict[str, float]]:
    """Stand-ins that the published figures allow about as well as ours, which comes first.

    Each other one leaves a profile out, and draws every assumed parameter between half and twice
    its usual value. The reward for a mix of credit may even be absent. The rest is then refitted.
    """
    rng = np.random.default_rng(seed)
    cases = published()
    usual = {name: value for name, (value, _) in ASSUMED.items()}
    drawn = [usual | fitted_parameters()]
    for _ in range(count - 1):
        assumed = {name: value * 2 ** rng.uniform(-1, 1) for name, value in usual.items()}
        assumed["no_mix"] = usual["no_mix"] * rng.uniform(0, 2)
        left_out = rng.choice(cases["profile"].unique())
        kept = cases[cases["profile"] != left_out]
        drawn.append(assumed | fit(kept, assumed))
    return drawn


def left_out_scores(cases: pd.DataFrame) -> pd.Series:
    """Each case's score from a fit that never saw its profile."""
    scores = pd.Series(np.nan, index=cases.index)
    for profile, parameters in fits_leaving_out(cases).items():
        held_out = cases["profile"] == profile
        scores[held_out] = score(cases[held_out], parameters)
    return scores


if __name__ == "__main__":
    PARAMETER_FILE.write_text(json.dumps(fit(published()), indent=2) + "\n", encoding="utf-8")
