"""Settings that make a model decide by something other than the score that we read from it."""

import json
from typing import Any

import numpy as np

from agency.models.libraries import is_statsmodels, library_of
from agency.models.wrappers import owner

_LABEL_OBJECTIVES = ("multi:softmax", "binary:hinge")


def check_score(model: Any) -> None:
    """Refuse a fit whose `predict` is not its score."""
    fit = owner(model)
    if library_of(fit) == "xgboost.Booster" and hasattr(fit, "save_config"):
        if json.loads(fit.save_config())["learner"]["objective"]["name"] in _LABEL_OBJECTIVES:
            raise ValueError(
                "This Booster answers with labels. Train it with multi:softprob or binary:logistic."
            )
        if (best := fit.attr("best_iteration")) and int(best) + 1 < fit.num_boosted_rounds():
            raise ValueError(
                "This Booster stopped early, but predicts with all of its trees. To stop at its "
                f"best_iteration, as XGBClassifier does, pass booster[:{int(best) + 1}]. To use "
                f"them all, pass booster[:{fit.num_boosted_rounds()}]."
            )
    is_bare_catboost = library_of(fit) == "catboost.CatBoost" and not hasattr(fit, "predict_proba")
    if is_bare_catboost and np.size(getattr(fit, "classes_", [])):
        raise ValueError(
            "This CatBoost classifier predicts margins. Leave out target, and pass lambda rows: "
            'model.predict(rows[columns], prediction_type="Probability")[:, position].'
        )
    for term in ("offset", "exposure") if is_statsmodels(fit) else ():
        if getattr(fit.model, term, None) is not None:
            raise ValueError(
                f"The fit has an {term}, which its predict leaves out. Pass "
                f"lambda rows: fit.predict(rows[columns], {term}=rows[{term}_column])."
            )
