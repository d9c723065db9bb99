"""Looks through Pipelines, searches, calibrators and ensembles, to the estimators inside them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from agency.models.black_box import unboxed

_ESTIMATOR_METHODS = ("fit", "predict", "predict_proba")  # any of these marks an estimator


class Part(NamedTuple):
    """An estimator, and the `steps` that rows pass through to reach it.

    A wrapper from outside scikit-learn may do anything to the rows, so it is a step of None.
    """

    model: Any
    steps: tuple[Any, ...]


def owner(model: Any) -> Any:
    """The object behind a `BlackBox`, or behind a method such as `decision_function`."""
    model = unboxed(model)
    return getattr(model, "__self__", model)


def parts(
    model: Any, steps: tuple[Any, ...] = (), enclosing_ids: tuple[int, ...] = ()
) -> Iterator[Part]:
    """The model, and then every estimator inside it. The other arguments serve the recursion."""
    model = owner(model)
    if id(model) in enclosing_ids:  # an estimator may refer back to its wrapper
        return
    yield Part(model, steps)
    enclosing_ids = (*enclosing_ids, id(model))
    if hasattr(model, "named_steps"):  # a Pipeline
        for _, step in model.steps:
            yield from parts(step, steps, enclosing_ids)
            if hasattr(step, "transform"):  # "passthrough" has none
                steps = (*steps, step)
    elif not hasattr(model, "transform") or hasattr(model, "predict"):  # not a mere transformer
        if not type(model).__module__.startswith("sklearn."):
            steps = (*steps, None)
        for inner in _held_estimators(model):
            yield from parts(inner, steps, enclosing_ids)


def _held_estimators(model: Any) -> list[Any]:
    """The estimators among the model's attributes.

    Fitted copies, whose names end in an underscore, are preferred to the templates for them.
    """
    fitted = []
    templates = []
    for name, value in getattr(model, "__dict__", {}).items():
        candidates = value if isinstance(value, list) else [value]
        for candidate in filter(_is_estimator, candidates):
            if name.endswith("_"):
                fitted.append(candidate)
            else:
                templates.append(candidate)
    return fitted or templates


def _is_estimator(value: Any) -> bool:
    return any(hasattr(type(value), method) for method in _ESTIMATOR_METHODS)
