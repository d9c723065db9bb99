"""What every notebook uses to check its parameters and claims, and to show and save its results.

Results go to the folder in AGENCY_OUT, which `agency reproduce` sets. A notebook that is run by
hand writes to `out/`, so trying things out never changes the committed paper.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from agency import plots
from agency.auditing.formatting import readable
from agency.studies.data.paper_files import IS_CHECKOUT, NOTICE, ROOT
from agency.studies.data.results import CHANGES_READ, STORED_READ, write_changes
from agency.studies.data.results import result as result
from agency.studies.parameters import Parameters, check_range

_SAVED_DPI = 150  # of a figure's PNG file
_SHOWN_DPI = 95  # sets the width at which a notebook shows that file
_TITLE_MARK = "(Worded for the default parameters, with this run's numbers.)"
_CHANGED_RUN_NOTE = (
    "Its tables, figures and computed sentences are its own. The rest of the text describes a run "
    "with the default parameters."
)
_parameters = Parameters()  # of the notebook that this kernel runs


def set_up() -> None:
    """Apply the paper's global matplotlib style and pandas options."""
    plt.rcParams.update(plots.STYLE | {"figure.figsize": (7, 3.8), "figure.dpi": 90})
    pd.set_option("display.max_colwidth", None, "display.max_columns", 40, "display.width", 200)
    # If pyarrow is installed, pandas keeps even the columns' names in it, which slows small tables.
    pd.set_option("mode.string_storage", "python")


def written_for(notebook: Mapping[str, Any], /, **defaults: Any) -> None:
    """State the parameters for which a notebook's text was written.

    While any parameter has another value, a claim that fails is only reported, and each saved
    table and figure is marked.

    Parameters
    ----------
    notebook : mapping
        The notebook's `globals()`.
    **defaults
        The default value of each parameter.
    """
    _parameters.notebook = notebook
    _parameters.defaults = defaults
    changed = _parameters.changed()
    if changed:
        say(f"**This run has {_settings(changed.items())}.** {_CHANGED_RUN_NOTE}")


def accept(notebook: Mapping[str, Any], **ranges: tuple[float, float | None]) -> None:
    """Check that a notebook's parameters are within their ranges.

    Parameters
    ----------
    notebook : mapping
        The notebook's `globals()`.
    **ranges : tuple of (lowest, highest)
        An int as the lowest asks for a whole number. None as the highest sets no upper limit.

    Raises
    ------
    ValueError
        If a parameter is outside its range.
    """
    for name, (low, high) in ranges.items():
        check_range(name, notebook[name], low, high)


def accept_tables() -> None:
    """Note which of the tables read so far are stored ones, or came from changed parameters.

    A notebook that sums up others reads all of its tables first, and then calls this.
    """
    if STORED_READ:
        names = ", ".join(f"`{name}`" for name in sorted(STORED_READ))
        _notice(f"The output folder lacks some tables, so this run uses the stored ones: {names}.")
    if CHANGES_READ:
        pairs: dict[tuple[str, Any], None] = {}  # each distinct parameter and value
        for of_table in CHANGES_READ.values():
            pairs |= dict.fromkeys(of_table.items())
        say(
            f"**This run reads {len(CHANGES_READ)} of its tables from runs with changed "
            f"parameters** ({_settings(sorted(pairs, key=str))}). {_CHANGED_RUN_NOTE}"
        )


def _settings(pairs: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(f"`{name} = {value!r}`" for name, value in pairs)


def _changes() -> dict[str, Any]:
    """The changed parameters of this run, and of the tables that it has read."""
    changes: dict[str, Any] = {}
    for of_table in CHANGES_READ.values():
        changes |= of_table
    return changes | _parameters.changed()


def claim(holds: Any, words: str) -> None:
    """Check a statement that the notebook's text makes.

    Parameters
    ----------
    holds : bool
        Whether the statement is true in this run.
    words : str
        The statement, worded to follow "The text says that".

    Raises
    ------
    AssertionError
        If the statement is false with the default parameters. If any parameter has been changed,
        the notebook shows a notice instead.
    """
    if holds:
        return
    if not _changes():
        raise AssertionError(f"The text says that {words}, but that no longer holds.")
    _notice(f"With the default parameters, {words}. In this run that does not hold.")


def _notice(sentence: str) -> None:
    """Show a sentence in bold, and have `agency reproduce` print it."""
    display(Markdown(f"**{sentence}**"), metadata={NOTICE: sentence})


def output(name: str) -> Path:
    """Make a path in the output folder, creating its parent folders.

    Parameters
    ----------
    name : str
        The path, relative to the output folder.

    Returns
    -------
    Path
        It is under AGENCY_OUT if that is set, and otherwise under `out/`.
    """
    default_folder = ROOT / "out" if IS_CHECKOUT else "out"
    path = Path(os.environ.get("AGENCY_OUT") or default_folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_table(name: str, table: pd.DataFrame) -> None:
    """Save a table as `data/results/<name>.csv` in the output folder.

    Parameters
    ----------
    name : str
        The file's name, without ".csv".
    table : DataFrame
        Numbers are written to six significant digits. The index is written only if it is named.

    See Also
    --------
    result : Read a saved table.
    """
    path = output(f"data/results/{name}.csv")
    table.to_csv(path, index=any(table.index.names), float_format="%.6g", lineterminator="\n")
    write_changes(path, _changes())


def save(
    name: str,
    figure: Figure,
    table: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    as_text: str | None = None,
) -> None:
    """Save a figure and the table behind it, show the figure, and close it.

    Parameters
    ----------
    name : str
        Names the files `figures/<name>.png`, `figures/<name>.pdf` and `data/results/<name>.csv`
        in the output folder. Other pages can link to the anchor `figure-<name>`.
    figure : Figure
        The figure. Its title also serves as its alt text.
    table : DataFrame or mapping of str to DataFrame
        The figure's data. Several tables are saved as one, whose column `part` names each.
    as_text : str, optional
        Markdown to show in place of a figure that is all words.

    Notes
    -----
    If any parameter has been changed, the title gets a line that says so.
    """
    if not isinstance(table, pd.DataFrame):
        parts = (rows.assign(part=part) for part, rows in table.items())
        table = pd.concat(parts, ignore_index=True).set_index("part")
    save_table(name, table)
    if _changes():
        for text in figure.texts:
            if text.get_text() == figure.get_suptitle():
                text.set_text(f"{text.get_text()}\n{_TITLE_MARK}")
    png = output(f"figures/{name}.png")
    figure.savefig(png, dpi=_SAVED_DPI, metadata={"Software": None})
    with plt.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)  # the PDF keeps this layout, which took a whole drawing
    figure.savefig(
        output(f"figures/{name}.pdf"),
        metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]),
    )
    alt_text = " ".join(figure.get_suptitle().replace(r"\$", "$").split())
    width = round(figure.get_figwidth() * _SHOWN_DPI)
    display(HTML(f'<span id="figure-{name}"></span>'))
    if as_text is None:
        display(Image(png.read_bytes(), width=width, alt=alt_text or name))
    else:
        say(as_text)
    say(f"[The table behind this figure](../data/results/{name}.csv)")
    plt.close(figure)


def say(text: str) -> None:
    """Show a passage of text, such as a sentence with numbers from this run.

    Parameters
    ----------
    text : str
        Markdown. A dollar sign is shown as it is, and does not start a formula.
    """
    display(Markdown(text.replace("$", r"\$")))


def show(table: pd.DataFrame) -> None:
    """Show a table, rounded for reading, with each interval beside its mean.

    Parameters
    ----------
    table : DataFrame
        The table, which is not changed.
    """
    display(readable(table))


def shared_legend(figure: Figure, **options: Any) -> None:
    """Replace the panels' legends with one below them."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        legend = ax.get_legend()
        if legend:
            legend.remove()
    options = {"loc": "outside lower center", "ncols": len(entries), **options}
    figure.legend(entries.values(), entries, **options)
