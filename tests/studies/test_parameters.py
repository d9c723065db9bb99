"""A parameter counts as changed however a reader changes it."""

import ast
import json
import symtable

import nbclient
import nbformat
import pandas as pd
import pytest

from agency.studies import paper
from agency.studies.data.paper_files import ROOT
from agency.studies.parameters import Parameters

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
SET_UP = "paper.written_for(globals(), size=5, seed=0)"


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_written_for_the_values_in_its_first_cell(path):
    first, *rest = code_of(path)
    values = {}
    exec(first, {}, values)
    calls = [
        {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
        for node in ast.walk(ast.parse("\n".join(rest)))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "paper.written_for"
    ]
    assert calls == [values]
    # A later cell that reused a parameter's name would look like a reader's change.
    symbols = symtable.symtable("\n".join(rest), path.name, "exec").get_symbols()
    assert not values.keys() & {symbol.get_name() for symbol in symbols if symbol.is_assigned()}


@pytest.fixture
def changes_after(tmp_path, monkeypatch):
    """Runs cells in order, saves a table, and returns the parameters that it is marked with."""
    monkeypatch.setenv("AGENCY_OUT", str(tmp_path))
    monkeypatch.setattr(paper, "_parameters", Parameters())
    notebook = {"paper": paper, "seed": 0}

    def run(*cells):
        for cell in cells:
            exec(cell, notebook)
        paper.save_table("sizes", pd.DataFrame({"size": [notebook["size"]]}))
        mark = tmp_path / "data" / "results" / "sizes.changed.json"
        return json.loads(mark.read_text()) if mark.exists() else {}

    return run


@pytest.mark.parametrize(
    ("cells", "changed"),
    [
        (["size = 5", SET_UP], {}),
        (["size = 2 * 3", SET_UP], {"size": 6}),
        (["size = 2 + 3", SET_UP], {}),
        (["size = 5", SET_UP, "size = 2", SET_UP], {"size": 2}),
        (["size = 5", SET_UP, "size = 2; seed = 1"], {"size": 2, "seed": 1}),
        (["size = 2", SET_UP, "size = 5", SET_UP], {}),
        ([SET_UP, "size = 2"], {"size": 2}),
    ],
    ids=[
        "unchanged",
        "an expression",
        "an expression for the default",
        "edited and all rerun",
        "edited and rerun alone",
        "changed back",
        "out of order",
    ],
)
def test_a_table_is_marked_with_the_parameters_that_differ(changes_after, cells, changed):
    assert changes_after(*cells) == changed


def test_a_failed_claim_is_an_error_only_while_the_parameters_are_the_defaults(changes_after):
    failed_claim = "paper.claim(False, 'the size is large')"
    assert changes_after("size = 5", SET_UP, "size = 2", failed_claim) == {"size": 2}
    with pytest.raises(AssertionError, match="the size is large"):
        changes_after("size = 5", failed_claim)


def test_a_copy_of_a_real_notebook_that_is_edited_by_hand_counts_as_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENCY_OUT", str(tmp_path))
    notebook = nbformat.read(ROOT / "notebooks" / "02_line.ipynb", 4)
    parameters = next(cell for cell in notebook.cells if cell.cell_type == "code")
    parameters.source = parameters.source.replace("max_budget = 4", "max_budget = 2")
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    mark = tmp_path / "data" / "results" / "fig1_line.changed.json"
    assert json.loads(mark.read_text()) == {"max_budget": 2}
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "This run has `max_budget = 2`" in shown
    assert "In this run that does not hold." in shown
