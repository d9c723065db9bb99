"""Programs and caches from the release at commit 5933050 keep working."""

import json
import pkgutil
import shutil

import papermill
import pytest
from released.record import CACHED_ROWS, CACHED_SCORES, HERE, parameters

import agency as ag
from agency import reproduce
from agency._paper_files import ROOT

RELEASED = json.loads((HERE / "5933050.json").read_text())


def by_position(signature):
    return [name for name, kind, _ in signature if kind == "POSITIONAL_OR_KEYWORD"]


def test_every_name_takes_the_arguments_that_it_took():
    for path, then in RELEASED["signatures"].items():
        thing = pkgutil.resolve_name(path)
        if then is None:
            continue
        now = parameters(thing)
        assert by_position(now)[: len(by_position(then))] == by_position(then), path
        defaults = {name: default for name, _, default in now}
        for name, _, default in then:
            assert name in defaults and default in ("required", defaults[name]), (path, name)
            del defaults[name]
        assert "required" not in defaults.values(), path


@pytest.mark.parametrize("name", RELEASED["notebooks"])
def test_a_notebook_keeps_its_parameters(name):
    now = papermill.inspect_notebook(str(ROOT / "notebooks" / name))
    assert set(RELEASED["notebooks"][name]) <= set(now)


def test_the_command_keeps_its_flags(capsys):
    with pytest.raises(SystemExit):
        reproduce.main(["reproduce", "--help"])
    words = capsys.readouterr().out.replace(",", " ").split()
    assert set(RELEASED["flags"]) <= set(words)


@pytest.mark.parametrize("page", [page for page, code in RELEASED["examples"].items() if code])
def test_the_released_examples_run_unchanged(page, run_examples):
    names = run_examples(RELEASED["examples"][page])
    assert names["ag"] is ag


def test_a_released_cache_opens_whole(tmp_path):
    path = shutil.copy(HERE / "format-1.cache", tmp_path)
    box = ag.BlackBox(lambda rows: 1 / 0, cache=path, name="m")
    assert box(CACHED_ROWS).tolist() == CACHED_SCORES
    assert box.queries == 0
