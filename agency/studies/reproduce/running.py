"""Run notebooks through papermill, side by side, and collect what they write."""

import json
import logging
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from agency.studies.data.paper_files import NOTICE
from agency.studies.data.results import changes_path
from agency.studies.data.sources import cache_folder
from agency.studies.parameters import ParameterError
from agency.studies.reproduce import poster

INDEX = "00_index"
_TEXT_MARK = "\n\n*The text above describes a run with the default parameters.*"
_POLL_SECONDS = 0.1  # between checks for a Ctrl-C, or for a kernel that was still starting
# The slowest start first, in this order, so that no core is left idle at the end.
_SLOWEST = ["04", "15", "09", "10", "07", "14", "08", "16", "17", "18", "13", "12", "05", "11"]
# One thread in each process, so that results do not depend on the number of cores.
_KERNEL_ENVIRONMENT = {
    "AGENCY_OUT": ".",
    "AGENCY_PROGRESS": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}


class Run(NamedTuple):
    """A notebook to run.

    Attributes
    ----------
    path : Path
        The notebook's file.
    parameters : dict
        The values that replace its defaults.
    is_whole : bool
        If False, only the poster's cells run. Their figures and tables are kept, but the notebook
        is not, since it would lack the other cells.
    """

    path: Path
    parameters: dict[str, Any]
    is_whole: bool


def run_all(runs: list[Run], out: Path, jobs: int) -> int:
    """Run the notebooks, with the index last, and report on each.

    Parameters
    ----------
    runs : list of Run
        The notebooks.
    out : Path
        The folder that gets the notebooks, figures and tables.
    jobs : int
        How many notebooks to run at once.

    Returns
    -------
    int
        The command's exit status: 0 if every notebook finished, and otherwise 1.
    """
    index = [run for run in runs if run.path.stem == INDEX]
    studies = sorted((run for run in runs if run.path.stem != INDEX), key=_place_in_queue)
    altered = any(run.parameters for run in runs)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are reported here
    with tempfile.TemporaryDirectory() as scratch:
        jobs = min(jobs, max(1, len(studies)))
        _install_kernel(scratch, out, cores=max(1, joblib.cpu_count() // jobs))

        def start(run: Run) -> str | None:
            return _run(run, Path(scratch, run.path.stem), out, altered)

        passed = _side_by_side(start, studies, jobs)
        if all(passed):  # the index reads every other notebook's results
            passed += _side_by_side(start, index, jobs)
    print(f"{sum(passed)} of {len(runs)} notebooks finished. Results are in {out}")
    return 0 if all(passed) else 1


def _install_kernel(scratch: str, out: Path, cores: int) -> None:
    """Define the Jupyter kernel "agency", so that the notebooks run in this very interpreter."""
    launch = [
        sys.executable,
        "-m",
        "ipykernel_launcher",
        "--log-level=CRITICAL",
        "-f",
        "{connection_file}",
    ]
    environment = _KERNEL_ENVIRONMENT | {
        "AGENCY_DATA": str(cache_folder().absolute()),  # a kernel starts in another folder
        "AGENCY_RESULTS": str(out / "data" / "results"),
        "AGENCY_SHARED": str(Path(scratch, "shared")),
        "LOKY_MAX_CPU_COUNT": str(cores),  # what joblib takes for all the cores
    }
    spec = {"argv": launch, "display_name": "agency", "language": "python", "env": environment}
    folder = Path(scratch, "kernels", "agency")
    folder.mkdir(parents=True)
    (folder / "kernel.json").write_text(json.dumps(spec), encoding="utf-8")
    os.environ["JUPYTER_PATH"] = scratch


def _place_in_queue(run: Run) -> int:
    number = run.path.stem[:2]
    return _SLOWEST.index(number) if number in _SLOWEST else len(_SLOWEST)


def _side_by_side(start: Callable[[Run], str | None], runs: list[Run], jobs: int) -> list[bool]:
    """Run notebooks in parallel, and return whether each passed, in the order that they finish.

    Kernels do not receive a Ctrl-C, so they are killed here.
    """
    import psutil

    others = set(psutil.Process().children(recursive=True))
    pool = ThreadPoolExecutor(jobs)
    passed = []
    try:
        pending = {pool.submit(start, run) for run in runs}
        while pending:
            done, pending = wait(pending, _POLL_SECONDS)  # an endless wait can miss a Ctrl-C
            for future in done:
                failure = future.result()
                if failure:
                    print(failure, file=sys.stderr)
                passed.append(not failure)
    except BaseException:
        closing = threading.Thread(target=lambda: pool.shutdown(cancel_futures=True))
        closing.start()
        while closing.is_alive():
            for process in set(psutil.Process().children(recursive=True)) - others:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            closing.join(_POLL_SECONDS)
        raise
    pool.shutdown()
    return passed


def _run(run: Run, stage: Path, out: Path, altered: bool) -> str | None:
    """Run in `stage`, and copy to `out` once every cell has passed. If one fails, say how."""
    import nbformat
    import papermill

    path = run.path
    notebook = nbformat.read(path, as_version=4)
    if not run.is_whole:
        poster.keep_cells(notebook)
    (stage / "notebooks").mkdir(parents=True)
    started = time.monotonic()
    print(f"{path.stem}: running\n", end="", flush=True)  # one write, so that lines do not mix
    try:
        bar = {"desc": path.stem, "leave": False} if sys.stderr.isatty() else False
        notebook = papermill.execute_notebook(
            notebook,
            None,
            run.parameters,
            kernel_name="agency",
            progress_bar=bar,
            resources={"metadata": {"path": str(stage)}},
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == ParameterError.__name__:  # the cell's code would not help the user
            return f"{path.stem}: {error.evalue}"
        return (
            f"{path.stem}: FAILED in cell In [{error.exec_count}]\n\n{error.source}\n\n"
            f"{error.ename}: {error.evalue}\n"
        )
    except RuntimeError as error:  # the kernel died, as when memory runs out
        return f"{path.stem}: FAILED: {error}"
    report = [f"done in {time.monotonic() - started:.0f} s"]
    for cell in notebook.cells:
        if altered and cell.cell_type == "markdown":
            cell.source += _TEXT_MARK
        notes = (output.get("metadata", {}) for output in cell.get("outputs", []))
        report += [note[NOTICE] for note in notes if NOTICE in note]
    if run.is_whole:
        nbformat.write(_without_run_details(notebook), stage / "notebooks" / path.name)
    _publish(stage, out)
    print("".join(f"{path.stem}: {line}\n" for line in report), end="", flush=True)
    return None


def _publish(stage: Path, out: Path) -> None:
    """Copy the files' contents alone, so that everything in `out` keeps its permissions."""
    for table in stage.rglob("*.csv"):
        changes_path(out / table.relative_to(stage)).unlink(missing_ok=True)
    for path in filter(Path.is_file, stage.rglob("*")):
        target = out / path.relative_to(stage)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def _without_run_details(notebook: Any) -> Any:
    """Drop times, paths and random ids, so that a rerun gives the same bytes."""
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
        if cell.get("outputs"):
            cell.outputs = _join_streams(cell.outputs)
    return notebook


def _join_streams(outputs: list[Any]) -> list[Any]:
    """Join consecutive pieces of printed text, since timing decides where a kernel splits it."""
    joined: list[Any] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined
