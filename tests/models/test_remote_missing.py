"""A served model scores a missing value alike, alone and in company."""

import sqlite3
from contextlib import closing

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import agency as ag

JOBS = pd.DataFrame({"job": [np.nan, "a", "b", "b"] * 5, "savings": np.arange(20.0)})
TENURES = pd.DataFrame({"tenure": [np.nan, 1, 2, 3] * 25, "savings": np.arange(100.0)})


def advise_first(table, service):
    save = ag.Action("save", add={"savings": 1})
    mdp = ag.from_table(table, service, features=list(table), actions=[save])
    return ag.advise(mdp, table.head(1), 2)


def imputing_model():
    imputer = SimpleImputer(strategy="most_frequent")
    jobs = make_pipeline(imputer, OneHotEncoder(handle_unknown="ignore"))
    coder = make_column_transformer((jobs, ["job"]), remainder="passthrough")
    points = 600.5 + JOBS["savings"] + 40 * (JOBS["job"] != "a")
    return make_pipeline(coder, LinearRegression()).fit(JOBS, points)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_missing_category(serve, dtype):
    service = ag.remote(serve(imputing_model().predict).url)
    advice = advise_first(JOBS.astype({"job": dtype}), service)
    assert advice.loc[0, ["before", "after"]].tolist() == pytest.approx([640.5, 642.5])


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_a_missing_number(serve, dtype):
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1)
    model.fit(TENURES, TENURES["savings"] + 0.5)
    service = ag.remote(serve(model.predict).url, retries=0)
    advice = advise_first(TENURES.astype({"tenure": dtype}), service)
    assert advice["before"].item() == pytest.approx(model.predict(TENURES)[0])


def test_a_strict_service_is_told_how_to_get_nulls(serve):
    def model(rows):
        return 600.5 + rows["savings"] + rows["tenure"].astype(float).fillna(7)

    url = serve(model, strict=True).url
    with pytest.raises(RuntimeError, match="HTTP 400.*'tenure'.*nan_as_null=True"):
        advise_first(TENURES, ag.remote(url))
    assert advise_first(TENURES, ag.remote(url, nan_as_null=True))["after"].item() == 609.5
    # Someone with no missing value needs no option, whoever else is in the table.
    assert advise_first(TENURES[::-1], ag.remote(url))["after"].item() == 600.5 + 101 + 3


def test_a_service_that_misreads_a_lone_null_is_noticed(serve):
    model = imputing_model()

    def predict(rows):
        """As pandas 3 reads JSON: a null is NaN beside text, and None in a column of nulls."""
        is_known = rows["job"].notna()
        if is_known.any():
            rows = rows.assign(job=rows["job"].where(is_known, np.nan))
        return model.predict(rows)

    service = ag.remote(serve(predict).url, nan_as_null=True)
    with pytest.raises(ValueError, match="different scores"):
        advise_first(JOBS, service)


def test_the_cache_keeps_null_in_its_keys(serve, tmp_path):
    service = ag.remote(serve(lambda rows: rows["savings"] + 0.5).url)
    ag.BlackBox(service, cache=tmp_path / "cache")(JOBS.head(1))
    with closing(sqlite3.connect(tmp_path / "cache")) as cache:
        assert cache.execute("SELECT * FROM answers").fetchall() == [("[null,0]", 0.5)]
