"""The front page's figure to play with, as HTML that holds notebook 18's stored table."""

from pathlib import Path

import jinja2
import pandas as pd

from agency.plots import POLICY_STYLES

HERE = Path(__file__).parent
USUAL_BUDGET = 24  # months, as in the picture that stands in for it
# Lines often coincide, so each is narrower than the one beneath it.
LOOKS = {
    "best plan": {"stroke": POLICY_STYLES["exact"][0], "stroke-width": 8},
    "greedy": {"stroke": POLICY_STYLES["greedy"][0], "stroke-width": 5.5},
    "gradient": {"stroke": POLICY_STYLES["gradient"][0], "stroke-width": 3.3},
    "LIME": {"stroke": POLICY_STYLES["LIME"][0], "stroke-width": 1.3},
}


def html(alt: str) -> str:
    table = pd.read_csv(HERE.parents[1] / "data" / "results" / "three_candidates.csv")
    cases = {
        case: {
            "about": case_rows["about"].iloc[0],
            "budgets": {int(budget): result(rows) for budget, rows in case_rows.groupby("budget")},
        }
        for case, case_rows in table.groupby("case", sort=False)
    }
    template = jinja2.Template(
        (HERE / "candidates.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    data = {"cases": cases, "looks": LOOKS}
    budgets = table["budget"].unique()
    return template.render(data=data, alt=alt, budgets=budgets, usual=USUAL_BUDGET)


def result(rows: pd.DataFrame) -> dict[str, object]:
    each = dict(iter(rows.groupby("advice")))
    paths = [
        {"advice": name, "plan": each[name]["plan"].iloc[0]}
        | {"months": each[name]["cost"].tolist(), "scores": each[name]["score"].tolist()}
        for name in LOOKS
    ]
    return {"paths": paths, "verdict": verdict(rows)}


def verdict(rows: pd.DataFrame) -> str:
    gains = rows.groupby("advice")["score"].last() - rows["score"].iloc[0]
    best = gains.pop("best plan")
    if not best:
        return "No plan gains a point in this time."
    least, most = gains.min(), gains.max()
    others = f"{most:.0f}" if least == most else f"{least:.0f} to {most:.0f}"
    return f"The best plan gains {best:.0f} points. The other kinds of advice gain {others}."
