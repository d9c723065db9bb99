"""Errors for settings that make a model decide by something other than the score that we read."""

import json
from typing import Any

import numpy as np

from agency.models.libraries import is_statsmodels, library_of
from agency.models.wrappers import owner

_LABEL_OBJECTIVES = ("multi:softmax", "binary:hinge")  # with which XGBoost predicts labels


def check_score(model: Any) -> None:
    """Raise an error for a fitted model whose `predict` is not the score that it decides by."""
    estimator = owner(model)
    library = library_of(estimator)
    if library == "xgboost.Booster" and hasattr(estimator, "save_config"):
        _check_xgboost(estimator)
    elif library == "catboost.CatBoost":
        _check_catboost(estimator)
    elif is_statsmodels(estimator):
        _check_statsmodels(estimator)


def _check_xgboost(booster: Any) -> None:
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective in _LABEL_OBJECTIVES:
        raise ValueError(
            "This Booster answers with labels. Train it with multi:softprob or binary:logistic."
        )
    best_iteration = booster.attr("best_iteration")
    if not best_iteration:
        return
    best_rounds = int(best_iteration) + 1
    all_rounds = booster.num_boosted_rounds()
    if best_rounds < all_rounds:
        raise ValueError(
            "This Booster stopped early, but predicts with all of its trees. To stop at its "
            f"best_iteration, as XGBClassifier does, pass booster[:{best_rounds}]. To use "
            f"them all, pass booster[:{all_rounds}]."
        )


def _check_catboost(model: Any) -> None:
    if not hasattr(model, "predict_proba") and np.size(getattr(model, "classes_", [])):
        raise ValueError(
            "This CatBoost classifier predicts margins. Leave out target, and pass lambda rows: "
            'model.predict(rows[columns], prediction_type="Probability")[:, position].'
        )


def _check_statsmodels(results: Any) -> None:
    for term in ("offset", "exposure"):
        if getattr(results.model, term, None) is not None:
            raise ValueError(
                f"The fit has an {term}, which its predict leaves out. Pass "
                f"lambda rows: fit.predict(rows[columns], {term}=rows[{term}_column])."
            )
