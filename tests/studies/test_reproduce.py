import os
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from agency.studies import reproduce
from agency.studies.data.paper_files import ROOT
from agency.studies.paper import accept

CELLS = [
    'size = 5  # how many (quick: 2)\nscorer_url = ""  # where',
    "import pathlib\npathlib.Path('result.txt').write_text(str(size))\nprint(size * 3)",
    "assert size < 9, 'too large'",
]


@pytest.fixture
def paper(tmp_path, monkeypatch):
    """A checkout whose paper is one tiny notebook."""
    notebook = new_notebook(
        cells=list(map(new_code_cell, CELLS)),
        metadata={"kernelspec": {"name": "python3", "display_name": "", "language": "python"}},
    )
    notebook.cells[0].metadata.tags = ["parameters"]
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "pyproject.toml").touch()
    nbformat.write(notebook, tmp_path / "notebooks" / "00_index.ipynb")
    monkeypatch.setattr(reproduce.command, "ROOT", tmp_path)
    monkeypatch.setattr(reproduce.command, "IS_CHECKOUT", True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_rerun_gives_the_same_bytes_and_nbval_sees_a_changed_number(paper):
    assert reproduce.main(["reproduce"]) == 0
    first = contents(paper)
    assert reproduce.main(["reproduce", "0"]) == 0
    assert contents(paper) == first
    notebook = paper / "notebooks" / "00_index.ipynb"
    notebook.write_text(notebook.read_text().replace('"15\\n"', '"16\\n"'))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", notebook]
    checked = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTEST_ADDOPTS": ""}
    )
    assert "1 failed, 2 passed" in checked.stdout


def test_quick_leaves_the_paper_alone_and_a_failure_leaves_outputs_whole(paper, capsys):
    committed = contents(paper / "notebooks")
    assert reproduce.main(["reproduce", "--quick"]) == 0
    assert (paper / "out" / "result.txt").read_text() == "2"
    earlier = contents(paper / "out")
    assert reproduce.main(["reproduce", "index", "-p", "size", "10"]) == 1
    error = capsys.readouterr().err
    assert "00_index: FAILED in cell In [4]" in error and "AssertionError: too large" in error
    assert contents(paper / "out") == earlier and contents(paper / "notebooks") == committed


def test_the_poster_runs_only_its_cells_and_writes_no_notebook(paper):
    notebook = nbformat.read(paper / "notebooks" / "00_index.ipynb", 4)
    notebook.cells[1].metadata.tags = ["poster"]
    nbformat.write(notebook, paper / "notebooks" / "01_sizes.ipynb")
    # This size would fail in the last cell.
    assert reproduce.main(["reproduce", "poster", "-p", "size", "10"]) == 0
    assert contents(paper / "out") == {paper / "out" / "result.txt": b"10"}
    assert reproduce.main(["reproduce", "1", "poster", "--quick"]) == 0
    assert len(nbformat.read(paper / "out" / "notebooks" / "01_sizes.ipynb", 4).cells) == 4


COMMAND = """
import pathlib, signal, sys
from agency.studies import reproduce
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
signal.siginterrupt(signal.SIGINT, False)  # it ends no wait, as when another thread receives it
reproduce.command.ROOT = pathlib.Path.cwd()
sys.exit(reproduce.main(["reproduce", "--jobs", "2"]))
"""
ENDLESS = """
import subprocess, sys
subprocess.run([sys.executable, "-c", "import time; time.sleep(600)"])
"""


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.parametrize(
    ("names", "processes"),
    [(["01_a", "02_b", "03_c"], 1), (["01_a", "02_b", "03_c"], 4), (["00_index"], 2)],
    ids=["as a kernel starts", "with two at work and one waiting", "in the index"],
)
def test_ctrl_c_prints_one_line_and_leaves_nothing_running(paper, names, processes):
    notebook = nbformat.read(paper / "notebooks" / "00_index.ipynb", 4)
    notebook.cells[1].source = ENDLESS
    for name in names:
        nbformat.write(notebook, paper / "notebooks" / f"{name}.ipynb")
    before, environment = contents(paper), os.environ | {"PYTHONPATH": str(ROOT)}
    with psutil.Popen(
        [sys.executable, "-c", COMMAND], stderr=subprocess.PIPE, text=True, env=environment
    ) as command:
        while len(started := command.children(recursive=True)) < processes:
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(signal.SIGINT)
        try:
            _, said = command.communicate(timeout=120)
        except subprocess.TimeoutExpired:
            for process in filter(is_alive, [*command.children(recursive=True), command]):
                process.kill()
            raise
    assert command.returncode == 130 and said.startswith("Interrupted") and said.count("\n") == 1
    assert not list(filter(is_alive, started)) and contents(paper) == before


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "sise", "1"], "Did you mean 'size'"),
        (["-p", "size", "many"], "size takes a value like 5"),
        (["00_indx"], "Did you mean '00_index'"),
        (["--quick", "--out", "."], "never overwrite"),
        (["-p", "scorer_url", "http://me:pw@127.0.0.1/"], "AGENCY_SCORER_TOKEN"),
        (["postr"], "Did you mean 'poster'"),
    ],
)
def test_bad_arguments_are_refused(paper, capsys, arguments, message):
    with pytest.raises(SystemExit):
        reproduce.main(["reproduce", *arguments])
    assert message in capsys.readouterr().err


def test_importing_the_library_is_light():
    heavy = {"torch", "lime", "matplotlib", "sklearn", "IPython"}
    code = f"import sys, agency; print({heavy} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip()
        == "set()"
    )


def test_the_package_runs_as_the_command():
    command = [sys.executable, "-m", "agency", "reproduce", "no such notebook"]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 2 and "agency reproduce: error: unknown notebook" in ran.stderr


@pytest.mark.parametrize("obstacle", ["there", "there/figures", "there/data"])
def test_an_out_that_cannot_be_written_is_refused_before_anything_runs(paper, capsys, obstacle):
    (paper / obstacle).parent.mkdir(exist_ok=True)
    (paper / obstacle).write_text("a file, where a folder must go")
    with pytest.raises(SystemExit):
        reproduce.main(["reproduce", "--out", "there"])
    said = capsys.readouterr()
    assert "Choose another --out" in said.err and not said.out


CLAIMING = """
from agency.studies import figures, paper
paper.written_for(globals(), size=5)
paper.accept(globals(), size=(1, 8))
paper.claim(size > LEAST_CHANCE, "the size is large")
paper.save("picture", figures.panels("The size is large")[0], __import__("pandas").DataFrame())
"""


def with_claim(paper, least):
    path = paper / "notebooks" / "00_index.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells[1:] = [
        new_code_cell(CLAIMING.replace("LEAST_CHANCE", least)),
        new_markdown_cell("Big."),
    ]
    nbformat.write(notebook, path)


def test_with_other_parameters_a_failed_claim_is_reported_and_the_text_is_marked(paper, capsys):
    with_claim(paper, least="3")
    assert reproduce.main(["reproduce", "--quick"]) == 0
    assert "the size is large. In this run that does not hold." in capsys.readouterr().out
    assert (paper / "out" / "figures" / "picture.png").exists()
    *_, code, text = nbformat.read(paper / "out" / "notebooks" / "00_index.ipynb", 4).cells
    banner, claim, _anchor, picture, _link = code.outputs
    assert (
        "`size = 2`" in banner.data["text/markdown"] and "not hold" in claim.data["text/markdown"]
    )
    assert "default parameters" in picture.metadata["image/png"]["alt"]
    assert text.source.startswith("Big.") and "default parameters" in text.source


@pytest.mark.parametrize("arguments", [[], ["-p", "size", "5"]])
def test_with_the_defaults_a_failed_claim_fails_the_run(paper, capsys, arguments):
    with_claim(paper, least="7")
    assert reproduce.main(["reproduce", *arguments]) == 1
    assert "says that the size is large, but that no longer holds" in capsys.readouterr().err


@pytest.mark.parametrize("value", [0, 9, 2.5, True, "3", float("nan")])
def test_a_value_out_of_range_is_refused_with_the_range(value):
    with pytest.raises(ValueError, match="size must be a whole number from 1 to 8, not"):
        accept({"size": value}, size=(1, 8))


def test_the_command_gives_one_line_for_a_value_out_of_range(paper, capsys):
    with_claim(paper, least="3")
    assert reproduce.main(["reproduce", "-p", "size", "0"]) == 1
    assert capsys.readouterr().err == "00_index: size must be a whole number from 1 to 8, not 0.\n"


SPREADING = """
import joblib, pathlib
from agency.studies.experiments import replicates
print(replicates.each(lambda number: number**size, range(4)))
pathlib.Path("cores.txt").write_text(str(joblib.cpu_count()))
"""


def test_a_lone_notebook_gets_all_the_cores_and_gives_the_same_bytes(paper, monkeypatch):
    path, stored = paper / "notebooks" / "00_index.ipynb", set()
    notebook = nbformat.read(path, 4)
    notebook.cells[1].source = SPREADING
    nbformat.write(notebook, path)
    for cores in {1, min(2, os.cpu_count())}:
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", str(cores))
        assert reproduce.main(["reproduce"]) == 0
        assert (paper / "cores.txt").read_text() == str(cores)
        stored.add(path.read_text())
    assert len(stored) == 1 and "{0: 0, 1: 1, 2: 32, 3: 243}" in stored.pop()


@pytest.mark.skipif(os.name == "nt", reason="reads POSIX permissions")
def test_the_folders_and_files_in_out_keep_their_permissions(paper):
    modes = {"private": 0o700, "private/notebooks": 0o750, "private/result.txt": 0o600}
    (paper / "private/notebooks").mkdir(parents=True)
    (paper / "private/result.txt").touch()
    for name, mode in modes.items():
        (paper / name).chmod(mode)
    assert reproduce.main(["reproduce", "--out", "private"]) == 0
    assert (paper / "private/result.txt").read_text() == "5"
    assert {name: (paper / name).stat().st_mode & 0o777 for name in modes} == modes


SCORING = """
from agency.studies import credit
from agency.studies.credit.service import scorer_at
scorer_at(scorer_url)(credit.people(2))
"""


@pytest.mark.skipif(os.name == "nt", reason="reads POSIX permissions")
@pytest.mark.parametrize("folder", ["mine", "notebooks/../a/b"])
def test_a_scorers_cache_stays_private_in_a_relative_data_folder(paper, monkeypatch, serve, folder):
    notebook = nbformat.read(path := paper / "notebooks" / "00_index.ipynb", 4)
    notebook.cells[1].source = SCORING
    nbformat.write(notebook, path)
    monkeypatch.setenv("AGENCY_DATA", folder)
    url = serve(lambda rows: [700.5] * len(rows)).url
    assert reproduce.main(["reproduce", "-p", "scorer_url", url]) == 0
    [cache] = paper.rglob("*.sqlite")
    assert cache.parent == (paper / folder).resolve() and cache.stat().st_mode & 0o777 == 0o600


SUMMING_UP = """
from agency.studies import paper
table = paper.result("sizes")
paper.accept_tables()
paper.claim(table["size"][0] > 3, "the size is large")
"""


def test_the_index_knows_which_run_each_table_came_from(paper, capsys):
    index = nbformat.read(paper / "notebooks" / "00_index.ipynb", 4)
    index.cells[1].source = (
        "import pandas as pd\nfrom agency.studies import paper\n"
        "paper.written_for(globals(), size=5)\n"
        "paper.save_table('sizes', pd.DataFrame({'size': [size]}))"
    )
    nbformat.write(index, paper / "notebooks" / "01_sizes.ipynb")
    index.cells[0].source, index.cells[1:] = "margin = 1", [new_code_cell(SUMMING_UP)]
    nbformat.write(index, paper / "notebooks" / "00_index.ipynb")
    essay = paper / "out" / "notebooks" / "00_index.ipynb"
    assert reproduce.main(["reproduce", "1", "--quick"]) == 0
    assert reproduce.main(["reproduce", "0", "--out", "out"]) == 0
    assert "the size is large. In this run that does not hold." in capsys.readouterr().out
    assert "runs with changed parameters** (`size = 2`)" in essay.read_text()
    assert reproduce.main(["reproduce", "--out", "out"]) == 0
    assert "changed parameters" not in essay.read_text()


def test_the_essay_uses_stored_tables_for_those_that_are_missing_and_says_so(tmp_path, capsys):
    stored, made = (root / "data" / "results" for root in (ROOT, tmp_path))
    made.mkdir(parents=True)
    shutil.copy(stored / "real_rule.csv", made)
    assert reproduce.main(["reproduce", "index", "--out", str(tmp_path)]) == 0
    essay = nbformat.read(tmp_path / "notebooks" / "00_index.ipynb", 4)
    top = next(cell.outputs[0] for cell in essay.cells if cell.get("outputs"))
    for said in (capsys.readouterr().out, top.data["text/markdown"]):
        assert "uses the stored ones: `advice_by_budget`, `advice_map`" in said
        assert "real_rule" not in said
    assert (made / "verdicts.csv").read_bytes() == (stored / "verdicts.csv").read_bytes()


@pytest.fixture(scope="module")
def quick_paper(tmp_path_factory):
    """The output folder of the real paper, run with its quick sizes."""
    out = tmp_path_factory.mktemp("quick")
    assert reproduce.main(["reproduce", "--quick", "--out", str(out)]) == 0
    return out


@pytest.mark.slow
def test_the_real_paper_runs_with_its_quick_sizes(quick_paper):
    essay = nbformat.read(quick_paper / "notebooks" / "00_index.ipynb", 4)
    top = next(cell.outputs[0] for cell in essay.cells if cell.get("outputs"))
    assert "from runs with changed parameters" in top.data["text/markdown"]
    assert "uses the stored ones" not in str(essay)
    made, committed = (root / "data" / "results" for root in (quick_paper, ROOT))
    assert {path.name for path in made.glob("*.csv")} == {p.name for p in committed.iterdir()}


POSTER_FIGURES = ["fig1_line", "fig2_grid", "fig3_policies", "fig4_actions", "fig5_groups"]
POSTER_FIGURES += ["fig6_no_debt", "fig7_sudden_debt"]


@pytest.mark.slow
def test_the_poster_gives_the_same_figures_and_tables_as_the_whole_paper(quick_paper, tmp_path):
    assert reproduce.main(["reproduce", "poster", "--quick", "--out", str(tmp_path)]) == 0
    made = {
        path.relative_to(tmp_path).as_posix(): data for path, data in contents(tmp_path).items()
    }
    for name in POSTER_FIGURES:
        assert {f"figures/{name}.png", f"figures/{name}.pdf", f"data/results/{name}.csv"} <= {*made}
    # The whole essay also reads other notebooks' tables, and so lists their parameters too.
    del made["data/results/fig3_policies.changed.json"]
    assert [name for name, data in made.items() if data != (quick_paper / name).read_bytes()] == []
