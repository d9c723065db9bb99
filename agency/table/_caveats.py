"""Settings that make a model decide by something other than the score that we read from it."""

import json
from collections.abc import Iterator
from typing import Any

from agency._checks import is_number
from agency.table._libraries import library_of
from agency.table._wrappers import parts

_THRESHOLDS = ("best_threshold_", "threshold_", "threshold")
_LABEL_OBJECTIVES = ("multi:softmax", "binary:hinge")


def caveats(model: Any) -> Iterator[str]:
    """A sentence for each. The score may still be what is wanted, so none is an error."""
    inside = [part.model for part in parts(model)]
    if hasattr(model, "classes_") and (
        moved := [t for t in map(_moved_threshold, inside) if t is not None]
    ):
        yield (
            f"The classifier decides at a threshold of {moved[0]:g}, so a score past 0.5, or a "
            "margin past 0, does not ensure the label. Set reach to match that threshold."
        )
    if library_of(fit := inside[0]) == "xgboost.Booster" and hasattr(fit, "save_config"):
        if json.loads(fit.save_config())["learner"]["objective"]["name"] in _LABEL_OBJECTIVES:
            yield "This Booster answers with labels. Use multi:softprob or binary:logistic."
        if (best := fit.attr("best_iteration")) and int(best) + 1 < fit.num_boosted_rounds():
            yield (
                "This Booster stopped early, but predicts with all of its trees. To stop at its "
                f"best_iteration, as XGBClassifier does, pass booster[:{int(best) + 1}]."
            )
    elif "statsmodels" in str(library_of(fit)):
        for term in ("offset", "exposure"):
            if getattr(fit.model, term, None) is not None:
                yield (
                    f"The fit has an {term}, which its predict leaves out. To include it, pass "
                    f"lambda rows: fit.predict(rows[columns], {term}=...)."
                )


def _moved_threshold(model: Any) -> float | None:
    thresholds = [getattr(model, name, None) for name in _THRESHOLDS]
    if library_of(model) == "catboost.CatBoost" and hasattr(model, "predict_proba"):
        thresholds = [model.get_probability_threshold()] if model.is_fitted() else []
    on_margin = getattr(model, "response_method", None) == "decision_function"
    usual = 0.5 if hasattr(model, "predict_proba") and not on_margin else 0
    threshold = next(filter(is_number, thresholds), usual)
    return threshold if threshold != usual and hasattr(model, "classes_") else None
