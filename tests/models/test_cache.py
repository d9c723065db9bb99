import copy
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from released.record import CACHED_ROWS, CACHED_SCORES, HERE
from worlds import Spy

import agency as ag

ROWS = pd.DataFrame(
    {"x": [1.0, 0.1234567891, 1.0, np.nan], "city": ["a", "b'; DROP TABLE answers", "a", None]}
)


def double(rows):
    return 2 * rows["x"].fillna(0)


def test_rows_are_deduplicated_batched_and_counted():
    spy = Spy(double)
    box = ag.BlackBox(spy, batch_size=2)
    for _ in range(2):
        assert box(ROWS).tolist() == double(ROWS).tolist()
    assert list(map(len, spy.seen)) == [2, 1] and (box.queries, box.calls) == (3, 2)


def test_a_stored_answer_is_never_asked_for_again(tmp_path):
    ag.BlackBox(double, cache=tmp_path / "cache")(ROWS)
    again = ag.BlackBox(double, cache=tmp_path / "cache", max_queries=0)
    assert again(ROWS.astype({"city": "category"})).tolist() == double(ROWS).tolist()
    with pytest.raises(RuntimeError, match="max_queries=0"):
        again(ROWS.assign(x=5))


def test_answers_of_other_models_or_columns_are_not_mixed(tmp_path):
    ag.BlackBox(double, cache=tmp_path / "cache")(ROWS)
    with pytest.raises(ValueError, match="model double, not other"):
        ag.BlackBox(double, cache=tmp_path / "cache", name="other")
    with pytest.raises(ValueError, match="columns"):
        ag.BlackBox(double, cache=tmp_path / "cache")(ROWS[["x"]])
    with pytest.raises(ValueError, match="name="):
        ag.BlackBox(lambda rows: 0, cache=tmp_path / "cache")


FORMAT_1 = """
PRAGMA application_id = 1095189337;
PRAGMA user_version = 1;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE answers (row TEXT PRIMARY KEY, score REAL NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('model', 'double'), ('columns', '["x","city"]');
INSERT INTO answers VALUES ('[1,"K\\u00f6ln"]', 7), ('[0.1,null]', 8);
"""


def write(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def test_format_1_opens_whole(tmp_path):
    box = ag.BlackBox(double, cache=write(tmp_path / "cache", FORMAT_1), max_queries=0)
    assert box(pd.DataFrame({"x": [1, 0.1], "city": ["Köln", None]})).tolist() == [7, 8]


class Reticent:
    def __init__(self, value):
        self.value = value

    def __repr__(self):
        return "<a record>"


LONG = pd.Series(np.zeros(500))
ALIKE = {
    "date": (pd.Timestamp("2024-01-01"), "2024-01-01 00:00:00"),
    "decimal": (Decimal("1.5"), "1.5"),
    "bytes": (b"a", "b'a'"),
    "tuple": ((1, 2), [1, 2]),
    "array": (np.array([1, 2]), [1, 2]),
    "dict": ({1: "a"}, {"1": "a"}),
    "nested": ([Decimal(1)], ["1"]),
    "abridged": (LONG, LONG.mask(LONG.index == 250, 5)),
    "object": (Reticent(1), Reticent(2)),
}


@pytest.mark.parametrize("inexact", [False, True])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", ALIKE)
def test_cells_that_print_alike_keep_their_own_answers(tmp_path, kind, order, inexact):
    path = write(tmp_path / "cache", FORMAT_1 if inexact else "")

    def ask(cell, **limit):
        rows = pd.DataFrame({"x": [1], "city": pd.Series([copy.deepcopy(cell)], dtype=object)})
        return ag.BlackBox(model, cache=path, name="double", **limit)(rows)[0]

    def model(rows):
        return [answers[joblib.hash(cell)] for cell in rows["city"]]

    one, other = map(copy.deepcopy, ALIKE[kind][::order])
    answers = {joblib.hash(cell): n for n, cell in [(1, one), (2, other), (7, "Köln")]}
    assert [ask(one), ask(other), ask(one, max_queries=0), ask(other, max_queries=0)] == [1, 2] * 2


def test_an_inexact_file_keeps_its_rows_when_more_are_added(tmp_path):
    path = shutil.copy(HERE / "format-1.cache", tmp_path)
    rows = pd.concat([CACHED_ROWS, CACHED_ROWS.assign(whole=7)])
    truth = dict(zip([*CACHED_ROWS["whole"], 7], [*CACHED_SCORES, 7], strict=True))
    for limit, paid in [(None, 8 + 4), (0, 0)]:
        box = ag.BlackBox(lambda r: r["whole"].map(truth), cache=path, name="m", max_queries=limit)
        assert box(rows).tolist() == [*CACHED_SCORES, 7, 7, 7, 7] and box.queries == paid


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (FORMAT_1 + "PRAGMA user_version = 2", "format 2"),
        ("CREATE TABLE mine (x)", "not an agency"),
        (None, "not a database"),
    ],
)
def test_another_file_is_an_error_and_left_whole(tmp_path, script, message):
    path = tmp_path / "file"
    write(path, script) if script else path.write_text("x,y\n1,2\n" * 50)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        ag.BlackBox(double, cache=path)
    assert path.read_bytes() == before


def test_a_read_only_cache_answers_and_nothing_is_paid_for_that_it_cannot_keep(
    tmp_path, monkeypatch
):
    ag.BlackBox(double, cache=tmp_path / "cache")(ROWS)
    connect = sqlite3.connect  # a file's permissions would not bind root

    def read_only(path, **options):
        return connect(f"{path.as_uri()}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    box = ag.BlackBox(double, cache=tmp_path / "cache")
    assert box(ROWS).tolist() == double(ROWS).tolist()
    with pytest.raises(ValueError, match="readonly"):
        box(ROWS.assign(x=5))
    assert box.queries == 8  # the check of the stored answers


def test_boxes_that_start_one_file_together_all_fill_it(tmp_path):
    def ask(x):
        return ag.BlackBox(double, cache=tmp_path / "cache")(pd.DataFrame({"x": [x]}))[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(8))) == list(range(0, 16, 2))
    box = ag.BlackBox(double, cache=tmp_path / "cache", max_queries=0)
    assert box(pd.DataFrame({"x": range(8)})).tolist() == list(range(0, 16, 2))


RUN = """
import sys, pandas as pd, agency as ag
people = pd.DataFrame({"x": [0]})
box = ag.BlackBox(ag.remote(sys.argv[1], batch_size=5), cache=sys.argv[2])
mdp = ag.from_table(people, box, features=["x"], actions=[ag.Action("up", add={"x": 1})])
print(ag.advise(mdp, people, 30)["after"][0])
"""


def test_a_killed_run_resumes_where_it_stopped(serve, tmp_path):
    server = serve(double, [None] * 5 + ["hang"])
    command = [sys.executable, "-c", RUN, server.url, tmp_path / "cache"]
    with subprocess.Popen(command) as process:
        assert server.hanging.wait(60)
        process.kill()
    assert len(set(server.scored)) == 10
    assert float(subprocess.check_output(command)) == 60
    assert len(set(server.scored)) == 31
    assert len(server.scored) == 31 + 8 + 12 + 2  # a check a run, and the plan's two ends


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("served", [False, True])
def test_only_the_row_with_no_finite_score_is_paid_for_again(serve, tmp_path, served, on_disk, bad):
    rows, faults = pd.DataFrame({"x": np.arange(9) / 4}), {1.0: bad}
    spy = Spy(lambda rows: [faults.get(x, 2 * x) for x in rows["x"]])
    model = ag.remote(serve(spy).url) if served else spy
    box = ag.BlackBox(model, name="m", cache=tmp_path / "cache" if on_disk else None)
    for _ in range(2):
        with pytest.raises(RuntimeError if served else ValueError, match="infinity for 1 of"):
            box(rows)
    faults.clear()
    if on_disk:
        box = ag.BlackBox(model, name="m", cache=tmp_path / "cache")
    assert box(rows).tolist() == double(rows).tolist()
    assert list(map(len, spy.seen)) == [9, 1, *[8] * on_disk, 1]


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_requests_that_were_answered_before_a_failure_are_kept(serve, tmp_path, on_disk, failure):
    server, rows = serve(double), pd.DataFrame({"x": np.arange(10) / 4})

    def decode(answer):
        if len(server.requests) == 3:
            raise failure
        return answer["predictions"]

    service = ag.remote(server.url, batch_size=3, decode=decode)
    box = ag.BlackBox(service, cache=tmp_path / "cache" if on_disk else None, batch_size=50)
    with pytest.raises(failure):
        box(rows)
    if on_disk:
        box = ag.BlackBox(service, cache=tmp_path / "cache")
    assert box(rows).tolist() == double(rows).tolist()
    assert len(server.scored) == 10 + 3 + 8 * on_disk


MANY = pd.DataFrame(
    {
        "x": np.arange(100) / 4,
        "city": ["a", "b"] * 50,
        "home": pd.Categorical(["rent", None] * 50),
        "day": pd.date_range("2024-01-01", periods=100),
        "count": pd.array([1, None] * 50, "Int8"),
    }
)


@pytest.mark.parametrize("asked", [MANY, MANY.assign(x=-1.0)], ids=["stored rows", "new rows"])
@pytest.mark.parametrize("edit", [lambda x: 3 * x, lambda x: 2 * x.clip(upper=5)])
def test_a_cache_neither_answers_for_an_edited_model_nor_takes_its_answers(tmp_path, edit, asked):
    ag.BlackBox(double, cache=tmp_path / "cache")(MANY)
    stored = (tmp_path / "cache").read_bytes()
    box = ag.BlackBox(lambda rows: edit(rows["x"]), cache=tmp_path / "cache", name="double")
    for _ in range(2):
        with pytest.raises(ValueError, match="no longer gives the answers.*max_queries=0"):
            box(asked)
    assert (tmp_path / "cache").read_bytes() == stored


def test_the_check_is_made_once_on_stored_rows_in_their_own_dtypes(tmp_path):
    ag.BlackBox(double, cache=tmp_path / "cache")(MANY)
    box = ag.BlackBox(spy := Spy(double), cache=tmp_path / "cache", name="double")
    ag.advise(ag.from_table(MANY, box, actions=[ag.Action("up", add={"x": 0.25})]), MANY, 0)
    assert list(map(len, spy.seen)) == [8 + 3, 1]  # stored rows among companions, and a lone row
    for sample in spy.seen:
        assert len(sample) == len(sample.merge(MANY)) and sample.dtypes.equals(MANY.dtypes)


@pytest.mark.parametrize("limit", [1, 3, 100])
def test_the_check_keeps_within_the_limit(tmp_path, limit):
    ag.BlackBox(double, cache=tmp_path / "cache")(MANY)
    box = ag.BlackBox(double, cache=tmp_path / "cache", max_queries=limit)
    assert box(MANY).tolist() == double(MANY).tolist() and box.queries == min(limit, 8)


@pytest.mark.parametrize("limit", [2, 10, 40])
def test_a_sorted_answer_is_kept_when_it_reaches_the_limit(tmp_path, limit):
    rows, options = MANY.head(limit), {"cache": tmp_path / "cache", "name": "m"}
    box = ag.BlackBox(lambda rows: rows["x"][::-1], max_queries=limit, **options)
    with suppress(RuntimeError):
        box(rows)
    assert box.queries == limit
    assert ag.BlackBox(len, max_queries=0, **options)(rows[:-1]).tolist() == list(rows["x"][:-1])


def test_answers_that_a_full_disk_could_not_take_are_stored_at_the_next_call(tmp_path):
    resource, rows = pytest.importorskip("resource"), pd.DataFrame({"x": range(5000)})
    box = ag.BlackBox(double, cache=tmp_path / "cache")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        for _ in range(2):
            with pytest.raises(ValueError, match="query cache"):
                box(rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    box(rows)
    stored = ag.BlackBox(double, cache=tmp_path / "cache", max_queries=0)(rows)
    assert box.queries == len(rows) and stored.tolist() == double(rows).tolist()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode_before", [None, 0o666])
def test_a_new_cache_is_for_its_owner_alone(tmp_path, mode_before):
    path = tmp_path / "folder" / "cache"
    if mode_before:
        path.parent.mkdir()
        path.touch(mode_before)
    ag.BlackBox(double, cache=path)(ROWS)
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)  # an owner may choose to share it
    ag.BlackBox(double, cache=path)(ROWS)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("cache", [":memory:", Path(":memory:"), "file::memory:?cache=shared"])
def test_a_cache_in_memory_writes_no_file(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    assert ag.BlackBox(double, cache=cache)(ROWS).tolist() == double(ROWS).tolist()
    assert not list(tmp_path.iterdir())
