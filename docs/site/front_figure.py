"""The front page's figure to play with, as HTML that holds notebook 14's stored table."""

from pathlib import Path

import jinja2
import pandas as pd

from agency.plots import POLICY_STYLES

HERE = Path(__file__).parent
USUAL_BUDGET = 5  # as in the picture that stands in for it
# In the order of drawing. The lines differ in width and dashes, since they often coincide.
LOOKS = {
    "best plan": {"stroke": "#B5B5B5", "stroke-width": 10},
    "curves": {"stroke": POLICY_STYLES["curves"][0], "stroke-width": 5},
    "greedy": {"stroke": POLICY_STYLES["greedy"][0], "stroke-width": 3, "stroke-dasharray": "9 4"},
    "LIME": {"stroke": POLICY_STYLES["LIME"][0], "stroke-width": 2, "stroke-dasharray": "2 3"},
}


def html(alt: str) -> str:
    table = pd.read_csv(HERE.parents[1] / "data" / "results" / "three_cases.csv")
    cases = {
        case: {
            "about": own["about"].iloc[0],
            "budgets": {int(budget): paths(rows) for budget, rows in own.groupby("budget")},
        }
        for case, own in table.groupby("case", sort=False)
    }
    template = jinja2.Template(
        (HERE / "three_cases.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    data, largest = {"cases": cases, "looks": LOOKS}, table["budget"].max()
    return template.render(data=data, alt=alt, largest=largest, usual=USUAL_BUDGET)


def paths(rows: pd.DataFrame) -> list[dict[str, object]]:
    each = dict(iter(rows.groupby("advice")))
    return [
        {"advice": name, "scores": each[name]["score"].tolist(), "plan": each[name]["plan"].iloc[0]}
        for name in LOOKS
    ]
