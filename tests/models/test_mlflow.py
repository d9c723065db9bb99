"""`remote` against a real MLflow server, and the manual's way to serve probabilities."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import requests
from sklearn.linear_model import LogisticRegression
from worlds import bumpy

import agency as ag
from agency.studies import example
from agency.studies.data.paper_files import ROOT

pytestmark = pytest.mark.skipif(
    "AGENCY_MLFLOW" not in os.environ, reason="set AGENCY_MLFLOW to the path of an mlflow command"
)

MANUAL = (ROOT / "docs" / "remote.md").read_text(encoding="utf-8")
SAVE, SERVE, ASK = re.findall(r"```\w+\n(.*?)```", MANUAL.partition("## Serving")[2], re.DOTALL)[:3]
MDP, PEOPLE = bumpy(30)

SAVE_FUNCTION = """
import mlflow.pyfunc

class Model(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return (model_input["x0"] * model_input["x1"] / 7).to_numpy()

mlflow.pyfunc.save_model("model", python_model=Model(), pip_requirements=[])
"""


@pytest.fixture
def serve_with_mlflow(tmp_path, monkeypatch):
    """Runs code that saves "model", serves that as the manual says, and returns the address."""
    folder = Path(os.environ["AGENCY_MLFLOW"]).absolute().parent
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def start(saving):
        subprocess.run([folder / "python", "-c", saving], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = SERVE.replace("5000", str(port)).split()
        server = servers.enter_context(subprocess.Popen(command, start_new_session=True))
        servers.callback(os.killpg, server.pid, signal.SIGTERM)
        for _ in range(120):
            with contextlib.suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/ping", timeout=30)
                break
            time.sleep(0.5)
        return f"http://127.0.0.1:{port}/invocations"

    with contextlib.ExitStack() as servers:
        yield start


def advice(decision):
    return ag.advise(replace(MDP, decision=decision), PEOPLE, 3)


def test_a_served_function_gives_the_in_process_results(serve_with_mlflow):
    served = advice(ag.remote(serve_with_mlflow(SAVE_FUNCTION)))
    pd.testing.assert_frame_equal(served, advice(lambda rows: rows["x0"] * rows["x1"] / 7))


def test_a_classifier_saved_in_the_usual_way_is_an_error(serve_with_mlflow):
    url = serve_with_mlflow(SAVE.replace(', pyfunc_predict_fn="predict_proba"', ""))
    with pytest.raises(RuntimeError, match="class labels"):
        ag.remote(url)(example.classifier()[0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_manual_serves_probabilities(serve_with_mlflow, monkeypatch):
    monkeypatch.setenv("SCORER_URL", url := serve_with_mlflow(SAVE))
    exec(ASK, names := {})
    rows, labels, _ = example.classifier()
    local = LogisticRegression().fit(rows, labels).predict_proba(rows)[:, 1]
    assert names["service"](rows) == pytest.approx(local)
    with pytest.raises(RuntimeError, match="column of the class you want"):
        ag.remote(url)(rows)


PREPARE = """
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

X = pd.DataFrame({"job": [np.nan, "a", "b", "b"] * 5, "tenure": [1, np.nan, 2, 3] * 5})
X["savings"] = np.arange(20.0)

def fitted(*imputers):
    jobs = make_pipeline(*imputers, OneHotEncoder(handle_unknown="ignore"))
    tenure = make_pipeline(FunctionTransformer(np.log), SimpleImputer())  # needs floats
    steps = (jobs, ["job"]), (tenure, ["tenure"]), ("passthrough", ["savings"])
    model = make_pipeline(make_column_transformer(*steps), LinearRegression())
    return model.fit(X, 600.5 + X["savings"] + 40 * (X["job"] != "a"))
"""
SAVE_FITTED = """
import mlflow.sklearn
from mlflow.models import infer_signature

options = dict(pip_requirements=[], serialization_format="cloudpickle")
mlflow.sklearn.save_model(fitted({imputer}), "model", signature={signature}, **options)
"""


def score_alone(url, person, **options):
    """The first person has no job, and the second no tenure."""
    names = {}
    exec(PREPARE, names)
    table = names["X"]
    service = ag.remote(url, retries=0, **options)
    save = ag.Action("save", add={"savings": 1})
    mdp = ag.from_table(table, service, features=list(table), actions=[save])
    return ag.advise(mdp, table.loc[[person]], 2)["before"].item()


def test_a_missing_value_is_scored_alike_alone_and_in_company(serve_with_mlflow):
    saving = SAVE_FITTED.format(imputer='SimpleImputer(strategy="most_frequent")', signature=None)
    url = serve_with_mlflow(PREPARE + saving)
    assert [score_alone(url, 0), score_alone(url, 1)] == pytest.approx([640.5, 601.5])
    with pytest.raises(ValueError, match="different scores"):
        score_alone(url, 0, nan_as_null=True)


def test_a_text_column_with_no_value_is_told_of_signatures(serve_with_mlflow):
    url = serve_with_mlflow(PREPARE + SAVE_FITTED.format(imputer="", signature=None))
    with pytest.raises(RuntimeError, match=r"'job'.*signature=infer_signature\(X\)"):
        score_alone(url, 0)


def test_a_signature_is_the_cure(serve_with_mlflow):
    url = serve_with_mlflow(
        PREPARE + SAVE_FITTED.format(imputer="", signature="infer_signature(X)")
    )
    assert [score_alone(url, 0), score_alone(url, 1)] == pytest.approx([640.5, 601.5])
