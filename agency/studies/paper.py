"""What every notebook shares: one look, and where figures and their tables go.

`agency reproduce` sets AGENCY_OUT. A notebook run by hand writes to `out/`, so trying things out
never changes the committed paper.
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

_SAVED_DPI, _SHOWN_DPI = 150, 95
_TITLE_MARK = "(Worded for the default parameters, with this run's numbers.)"
_WHAT_IS_OWN = (
    "Its tables, figures and computed sentences are its own. The rest of the text describes a run "
    "with the default parameters."
)
_parameters = Parameters()  # of the notebook that this kernel runs


def set_up() -> None:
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
        say(f"**This run has {_settings(changed.items())}.** {_WHAT_IS_OWN}")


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
        pairs = dict.fromkeys(pair for own in CHANGES_READ.values() for pair in own.items())
        say(
            f"**This run reads {len(CHANGES_READ)} of its tables from runs with changed "
            f"parameters** ({_settings(sorted(pairs, key=str))}). {_WHAT_IS_OWN}"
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
    """Check something that the text says. With changed parameters, a failure is only reported."""
    if holds:
        return
    if not _changes():
        raise AssertionError(f"The text says that {words}, but that no longer holds.")
    _notice(f"With the default parameters, {words}. In this run that does not hold.")


def _notice(sentence: str) -> None:
    """Show a sentence in bold, and have `agency reproduce` print it."""
    display(Markdown(f"**{sentence}**"), metadata={NOTICE: sentence})


def output(name: str) -> Path:
    """A path under the output folder."""
    path = Path(os.environ.get("AGENCY_OUT") or (ROOT / "out" if IS_CHECKOUT else "out"), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_table(name: str, table: pd.DataFrame) -> None:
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
    """Write a figure and the table behind it, and show the figure with its title as alt text.

    Several tables become one, whose column `part` names each. `as_text` is shown in place of a
    figure that is all words. Other pages can link to the anchor `figure-<name>`.
    """
    if not isinstance(table, pd.DataFrame):
        parts = (own.assign(part=part) for part, own in table.items())
        table = pd.concat(parts, ignore_index=True).set_index("part")
    save_table(name, table)
    if _changes():
        for title in (text for text in figure.texts if text.get_text() == figure.get_suptitle()):
            title.set_text(f"{title.get_text()}\n{_TITLE_MARK}")
    png = output(f"figures/{name}.png")
    figure.savefig(png, dpi=_SAVED_DPI, metadata={"Software": None})
    with plt.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)  # the PDF keeps this layout, which took a whole drawing
    figure.savefig(
        output(f"figures/{name}.pdf"),
        metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]),
    )
    point = " ".join(figure.get_suptitle().replace(r"\$", "$").split())
    width = round(figure.get_figwidth() * _SHOWN_DPI)
    display(HTML(f'<span id="figure-{name}"></span>'))
    if as_text is None:
        display(Image(png.read_bytes(), width=width, alt=point or name))
    else:
        say(as_text)
    say(f"[The table behind this figure](../data/results/{name}.csv)")
    plt.close(figure)


def say(text: str) -> None:
    """Prose whose numbers come from this run."""
    display(Markdown(text.replace("$", r"\$")))


def show(table: pd.DataFrame) -> None:
    """A table rounded for reading, with each interval beside its mean."""
    display(readable(table))


def shared_legend(figure: Figure, **options: Any) -> None:
    """Replace the panels' legends with one below them."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
    options = {"loc": "outside lower center", "ncols": len(entries), **options}
    figure.legend(entries.values(), entries, **options)
