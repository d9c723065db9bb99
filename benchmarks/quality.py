"""The share of the optimal improvement against what it costs, on every held-out problem."""

from typing import Any

from measure import ORACLE, measure, save
from problems import PROBLEMS

import agency as ag


def on_problem(name: str) -> list[dict[str, Any]]:
    case, rows = PROBLEMS[name](0), []

    def run(method: str, setting: Any, policy: Any) -> dict[str, Any]:
        rows.append({"problem": name, "method": method, "setting": setting} | measure(case, policy))
        return rows[-1]

    best = run("exact", "", ORACLE)["change"]
    run("greedy", "", ag.Greedy())
    run("curves", "", ag.Curves())
    for queries in (100, 300, 1000, 3000):
        run("MCTS", queries, ag.MCTS(queries=queries, prove=False))
    for width in (4, 16, 64):
        beam = run("beam", width, ag.Beam(width=width))
        run(
            "MCTS at beam's rows", width, ag.MCTS(queries=round(beam["rows a person"]), prove=False)
        )
    return [row | {"share": row["change"] / best} for row in rows]


if __name__ == "__main__":
    save("quality", [row for name in PROBLEMS for row in on_problem(name)])
