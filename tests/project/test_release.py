"""Programs and caches from each release, which is named by its commit, keep working."""

import json
import shutil

import papermill
import pytest
from released.record import CACHED_ROWS, CACHED_SCORES, HERE, named, parameters

import agency as ag
from agency.studies import reproduce
from agency.studies.data.paper_files import ROOT

RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("*.json"))}
IN_THE_CHANGELOG = {("agency Action", "missing"), ("agency Lime", "levels")}  # new defaults


def each(section):
    """What every release offered under each name in this section."""
    return [
        pytest.param(name, then, id=f"{commit}-{name}")
        for commit, offered in RELEASES.items()
        for name, then in offered.get(section, {}).items()
        if then
    ]


def by_position(signature):
    return [name for name, kind, _ in signature if kind == "POSITIONAL_OR_KEYWORD"]


@pytest.mark.parametrize("commit", [name for name in RELEASES if "signatures" in RELEASES[name]])
def test_every_documented_name_takes_the_arguments_that_it_took(commit):
    for path, then in RELEASES[commit]["signatures"].items():
        thing = named(path)
        if then is None:
            continue
        now = parameters(thing)
        assert by_position(now)[: len(by_position(then))] == by_position(then), path
        defaults = {name: default for name, _, default in now}
        for name, _, default in then:
            is_same = default in ("required", defaults.pop(name))
            assert is_same or (path, name) in IN_THE_CHANGELOG, (path, name)
        assert "required" not in defaults.values(), path


@pytest.mark.parametrize(("name", "then"), each("notebooks"))
def test_a_notebook_keeps_its_parameters_unless_the_changelog_says_so(name, then):
    now = papermill.inspect_notebook(str(ROOT / "notebooks" / name))
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    for gone in set(then) - set(now):
        assert f"`{gone}` in notebook {int(name[:2])}" in changelog


def test_the_command_keeps_its_flags(capsys):
    with pytest.raises(SystemExit):
        reproduce.main(["reproduce", "--help"])
    words = capsys.readouterr().out.replace(",", " ").split()
    assert all(set(offered["flags"]) <= set(words) for offered in RELEASES.values())


@pytest.mark.slow
@pytest.mark.parametrize(("page", "blocks"), each("examples"))
def test_the_released_examples_run_unchanged(page, blocks, run_examples):
    names = run_examples(blocks)
    assert names["ag"] is ag


@pytest.mark.parametrize("cache", sorted(path.name for path in HERE.glob("*.cache")))
def test_a_released_cache_opens_whole(cache, tmp_path):
    path = shutil.copy(HERE / cache, tmp_path)
    box = ag.BlackBox(lambda rows: 1 / 0, cache=path, name="m", max_queries=0)
    assert box(CACHED_ROWS).tolist() == CACHED_SCORES
    assert box.queries == 0
