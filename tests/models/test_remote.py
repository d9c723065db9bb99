import base64
import contextlib
import functools
import gzip
import json
import pickle
import shutil
import sqlite3
import time
import traceback
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote_plus

import pandas as pd
import pytest
from released.record import CACHED_ROWS, CACHED_SCORES, HERE
from worlds import bumps, bumpy

import agency as ag
from agency.studies import credit

MDP, PEOPLE = bumpy(3)
SECRET = "s3cr3t-t0ken"


@pytest.fixture
def pauses(monkeypatch):
    """The pauses asked for, none of which is taken."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


def test_a_flaky_service_gives_the_in_process_results(serve, pauses):
    server = serve(
        bumps,
        [(429, "", {"Retry-After": "7"}), None, (500, "", {}), "hang", "drop", None, (503, "", {})],
    )
    remote = replace(MDP, decision=ag.remote(server.url, batch_size=40, timeout=1))
    pd.testing.assert_frame_equal(ag.advise(remote, PEOPLE, 3), ag.advise(MDP, PEOPLE, 3))
    assert 7 in pauses and not server.script
    assert max(len(body["dataframe_split"]["data"]) for _, body in server.requests) == 40


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((429, "", {}), "HTTP 429"),
        ((500, "out of memory", {}), "HTTP 500"),
        ((401, f"bad token {SECRET}", {}), "HTTP 401"),
        ((429, "", {"Retry-After": SECRET}), "HTTP 429"),
        ((200, f'{{"predictions": ["{SECRET}", "", ""]}}', {}), "not numbers"),
        ((200, f'{{"predictions": [{{"{SECRET}": 1}}, 2, 3]}}', {}), "usable predictions"),
        ((307, "", {"Location": "/elsewhere"}), "HTTP 307"),
        ("hang", "timed out after 0.2 s"),
        ("drop", "no answer"),
        ((200, "<html>", {}), "not JSON"),
        ((200, '{"scores": [1, 2, 3]}', {}), "predictions"),
        ((200, "[1, 2, 3]", {}), "predictions"),
        ((200, '{"predictions": [1]}', {}), "each of 3 rows"),
        ((200, '{"predictions": [1, null, 3]}', {}), "NaN"),
        ((200, '{"predictions": {"0": 0.9, "1": 0.1, "2": 0.5}}', {}), "not a dict"),
        ((200, '{"predictions": "123"}', {}), "not a str"),
        ((200, '{"predictions": [[1, 0], [1, 0], [1, 0]]}', {}), r"shape \(3, 2\)"),
        ((200, '{"predictions": [[1, 2, 3]]}', {}), r"shape \(1, 3\)"),
        ((200, '{"predictions": [{"yes": 0.9}, {"no": 0.8}, {"no": 1}]}', {}), r"shape \(3, 2\)"),
        ((200, '{"predictions": [{"p": 0.9}, 0.8, 0.7]}', {}), "usable predictions"),
        ((200, '{"predictions": ["good", "bad", "good"]}', {}), "not numbers"),
    ],
)
def test_a_failure_names_its_cause_and_no_credential(serve, pauses, reply, message):
    server = serve(bumps, [reply] * 2)
    url = server.url.replace("//", f"//me:{SECRET}@") + f"?api_key={SECRET}"
    with pytest.raises(RuntimeError, match=message) as caught:
        ag.remote(url, headers={"X-Key": SECRET}, timeout=0.2, retries=1)(PEOPLE)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize("answer", [[0.5, 2], [[0.5], [2]], [{"p": 0.5}, {"p": 2}], ["0.5", "2"]])
def test_one_score_a_row_is_read_in_each_form(serve, answer):
    server = serve(None, [(200, json.dumps({"predictions": answer}), {})])
    assert ag.remote(server.url)(PEOPLE.head(2)).tolist() == [0.5, 2]


CUT_SHORT = {
    "sized": (200, '{"predictions": [1,', {"Content-Length": 99}),
    "unsized": (200, '{"predictions": [1,', {"Content-Length": None}),
    "chunked": (200, '2\r\n{"\r\n', {"Content-Length": None, "Transfer-Encoding": "chunked"}),
}


@pytest.mark.parametrize("kind", CUT_SHORT)
def test_an_answer_that_is_cut_short_is_asked_for_again(serve, pauses, kind):
    server = serve(bumps, [CUT_SHORT[kind]] * 2)
    assert ag.remote(server.url, retries=2)(PEOPLE).tolist() == bumps(PEOPLE).tolist()
    assert pauses == [0, 0.25, 0.5]


def test_every_kind_of_trouble_draws_on_one_count_of_retries(serve, pauses):
    server = serve(bumps, ["drop", (503, "", {"Retry-After": "soon"}), CUT_SHORT["sized"]])
    with pytest.raises(RuntimeError, match="no answer"):
        ag.remote(server.url, retries=2)(PEOPLE)
    assert len(server.requests) == 3


@pytest.mark.parametrize("wait", ["601", "9" * 30, "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_long_retry_after_is_reported_and_not_waited_for(serve, pauses, wait):
    server = serve(bumps, [(503, "", {"Retry-After": "600"}), (429, "", {"Retry-After": wait})])
    with pytest.raises(RuntimeError, match="HTTP 429.*Retry-After.*over 600 s"):
        ag.remote(server.url)(PEOPLE)
    assert pauses == [0, 600]


@pytest.mark.parametrize("packed", [False, True])
def test_an_answer_may_fill_50_megabytes_and_no_more(serve, packed):
    def reply(size):
        body = b'{"predictions": [0.5]}'.ljust(size)
        return (
            (200, gzip.compress(body), {"Content-Encoding": "gzip"}) if packed else (200, body, {})
        )

    model = ag.remote(serve(bumps, [reply(50_000_000), reply(50_000_001)]).url)
    assert model(PEOPLE.head(1)).tolist() == [0.5]
    with pytest.raises(RuntimeError, match="over 50,000,000 bytes"):
        model(PEOPLE.head(1))


@pytest.mark.parametrize("batch_size", [1, 1000])
@pytest.mark.parametrize(
    ("answers", "are_labels"),
    [
        ([0, 1], True),
        ([0], True),
        ([-1, 1], True),
        ([1, 2, 3], True),
        ([0, 1, 1, 0.5], False),
        ([650, 700], False),
        (range(1, 10), False),
    ],
    ids=str,
)
@pytest.mark.parametrize("boxed", [False, True])
def test_labels_are_an_error_and_scores_are_not(serve, answers, are_labels, batch_size, boxed):
    server = serve(lambda rows: [answers[x % len(answers)] for x in rows["x"]])
    model = ag.remote(server.url, batch_size=batch_size)
    model, rows = ag.BlackBox(model) if boxed else model, pd.DataFrame({"x": range(30)})
    for _ in range(2):
        if are_labels:
            with pytest.raises(RuntimeError, match="class labels.*decode="):
                model(rows)
        else:
            assert model(rows).tolist() == server.model(rows)
    meant = ag.remote(server.url, decode=lambda answer: answer["predictions"])
    assert meant(rows).tolist() == server.model(rows)


@pytest.mark.parametrize("label", ["0", "true"])
def test_a_label_that_is_no_float_is_an_error_at_once(serve, label):
    server = serve(None, [(200, f'{{"predictions": [{label}]}}', {})])
    with pytest.raises(RuntimeError, match="class labels"):
        ag.BlackBox(ag.remote(server.url))(PEOPLE.head(1))


def test_labels_in_a_cache_are_an_error_too(serve, tmp_path):
    url, rows = serve(lambda rows: rows["x"] > 9).url, pd.DataFrame({"x": range(30)})
    meant = ag.remote(url, decode=lambda answer: answer["predictions"])
    ag.BlackBox(meant, cache=tmp_path / "cache")(rows)
    with pytest.raises(RuntimeError, match="class labels"):
        ag.BlackBox(ag.remote(url), cache=tmp_path / "cache", max_queries=0)(rows)


def test_one_row_that_is_asked_often_is_no_sign_of_labels(serve):
    model = ag.remote(serve(lambda rows: rows["x"]).url)
    assert model(pd.DataFrame({"x": [1] * 20})).tolist() == [1] * 20


def test_an_unsendable_header_is_not_quoted(serve):
    with pytest.raises(RuntimeError, match="InvalidHeader|ValueError") as caught:
        ag.remote(serve(bumps).url, headers={"X-Key": f"{SECRET}\n"})(PEOPLE)
    assert SECRET not in str(caught.value)


def test_the_cache_tells_models_apart_but_holds_no_credential(serve, tmp_path):
    server, cache = serve(bumps), tmp_path / "cache"
    for token in (SECRET, "rotated"):
        ag.BlackBox(
            ag.remote(f"{server.url}?model=a&token={token}", headers={"X-Key": token}), cache=cache
        )(PEOPLE)
    assert len(server.scored) == len(PEOPLE) + 8 and server.requests[0][0]["X-Key"] == SECRET
    assert SECRET.encode() not in cache.read_bytes()
    with pytest.raises(ValueError, match="holds answers for the model"):
        ag.BlackBox(ag.remote(f"{server.url}?model=b"), cache=cache)


UNUSED = "http://127.0.0.1:1/invocations"  # opening a cache sends nothing


@pytest.mark.parametrize(
    "queries",
    [
        *([f"{name}=a", f"{name}=b"] for name in ("design", "author", "model_key", "key", "code")),
        ["", "design=a"],
        ["a", "b"],
        ["m=a&m=b", "m=b&m=a"],
        ["m=%FE", "m=%FF"],
    ],
    ids=str,
)
def test_addresses_that_differ_in_their_query_are_different_models(tmp_path, queries):
    one, other = (ag.remote(f"{UNUSED}?{query}") for query in queries)
    ag.BlackBox(one, cache=tmp_path / "cache")
    with pytest.raises(ValueError, match="holds answers for the model"):
        ag.BlackBox(other, cache=tmp_path / "cache")


@pytest.mark.parametrize(
    "name",
    ["api_key", "apiKey", "session_token", "X-Api-Key", "sig", "X-Amz-Signature", "passwd", "code"],
)
def test_a_secret_in_a_query_is_neither_stored_nor_shown(tmp_path, name):
    model = ag.remote(f"{UNUSED}?{name}={SECRET}")
    ag.BlackBox(model, cache=tmp_path / "cache")
    assert SECRET not in f"{model!r} {model.__name__} {(tmp_path / 'cache').read_bytes()}"
    assert (model.__name__ == UNUSED) == (name != "code")


@pytest.mark.parametrize(
    ("query", "suffix"), [("design=a", ""), ("v=2&design=a&code=new&blank=", "?c37d4b21")]
)
def test_a_released_cache_keeps_the_name_that_it_gave_an_address(tmp_path, query, suffix):
    path = shutil.copy(HERE / "format-1.cache", tmp_path)
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE meta SET value = ? WHERE key = 'model'", [UNUSED + suffix])
    stored, model = Path(path).read_bytes(), ag.remote(f"{UNUSED}?{query}")
    assert ag.BlackBox(model, cache=path, max_queries=0)(CACHED_ROWS).tolist() == CACHED_SCORES
    assert Path(path).read_bytes() == stored and repr(model).endswith(f"{UNUSED}{suffix}>")
    with pytest.raises(ValueError, match="holds answers for the model"):
        ag.BlackBox(ag.remote(f"{UNUSED}?v=3"), cache=path)


def test_hooks_and_the_rate_limit(serve, pauses, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    server = serve(None, [(200, '{"y": [5]}', {})] * 3)
    model = ag.remote(
        server.url,
        encode=lambda rows: rows.to_dict("records"),
        decode=lambda body: body["y"],
        batch_size=1,
        requests_per_second=4,
    )
    assert model(PEOPLE).tolist() == [5, 5, 5]
    assert server.requests[0][1] == PEOPLE.head(1).to_dict("records")
    assert pauses == [0, 0.25, 0.25]


def test_the_credit_study_runs_against_a_service(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENCY_DATA", str(tmp_path))
    monkeypatch.setenv("AGENCY_SCORER_TOKEN", SECRET)
    server, files = serve(credit.score), credit.people(5)
    served, local = (
        ag.advise(credit.mdp(files, credit.scorer_at(url)), files, 2) for url in (server.url, "")
    )
    pd.testing.assert_frame_equal(served, local)
    assert server.requests[0][0]["Authorization"] == f"Bearer {SECRET}"


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


@pytest.mark.parametrize(
    ("headers", "login", "sent"),
    [
        ({"Authorization": "Bearer mine"}, "", "Bearer mine"),
        ({"authorization": "Bearer mine"}, "me:word@", "Bearer mine"),
        ({}, "me:w%40rd@", basic("me:w@rd")),
        ({"X-Key": "mine"}, "", basic("filed:away")),
    ],
)
def test_given_credentials_go_before_a_netrc_file(
    serve, tmp_path, monkeypatch, headers, login, sent
):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login filed password away")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server = serve(bumps)
    model = ag.remote(server.url.replace("//", f"//{login}"), headers=headers)
    pickle.loads(pickle.dumps(model))(PEOPLE)
    assert server.requests[0][0]["Authorization"] == sent


@pytest.mark.parametrize("dtype", ["float64", "Float32", object])
def test_an_infinite_cell_is_named_if_the_service_cannot_read_it(serve, dtype):
    model = ag.remote(serve(lambda rows: rows["ratio"].clip(-0.5), [(400, "", {})]).url)
    rows = pd.DataFrame({"car": "Infinity", "ratio": pd.Series([1, -float("inf")], dtype=dtype)})
    with pytest.raises(RuntimeError, match="'ratio' holds infinity"):
        model(rows)
    assert model(rows).tolist() == [1, -0.5]


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("echo", [str.upper, basic, lambda text: text[::-1], quote_plus])
def test_an_error_does_not_depend_on_what_the_server_wrote(serve, status, echo):
    bodies = [json.dumps({"error": echo(text)}) for text in (f"Bearer {SECRET}", "other")]
    model, messages = ag.remote(serve(None, [(status, body, {}) for body in bodies]).url), []
    for _ in bodies:
        with pytest.raises(RuntimeError) as caught:
            model(PEOPLE)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    "login", ["me:2026/zq", "me:2026?zq", "me:2026#zq", "me:a@b/zq", "abc/zq", "me:[zq", "me:zq℀"]
)
def test_a_password_that_would_be_misread_is_an_error_and_not_shown(login):  # nothing is sent
    with pytest.raises(ValueError, match="url") as caught:
        ag.remote(f"https://{login}@scores.example/invocations")
    assert "zq" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("wrap", [lambda service: service, ag.BlackBox, functools.partial])
def test_a_report_does_not_hold_the_address(serve, wrap):
    service = ag.remote(serve(bumps).url)
    mdp = replace(MDP, decision=wrap(service))
    explainer = ag.Explainer(functools.partial(lambda own, _, rows, score: own(rows), service))
    report = ag.audit(mdp, PEOPLE, 1, policy=explainer, lime_people=0)
    assert "a scoring service" in report._repr_html_()
    assert "127.0.0.1" not in report._repr_html_() + repr(report)
