"""The `agency` command: run the notebooks through papermill, and collect their figures."""

import argparse
import ast
import json
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from agency._util.checks import optional_import, unknown
from agency.studies.data.paper_files import FAILED_CLAIM, IS_CHECKOUT, ROOT
from agency.studies.data.results import changes_path
from agency.studies.data.sources import cache_folder

_INDEX = "00_index"
_FOLDERS = ["notebooks", "figures", "data/results"]  # that a run writes to
_TEXT_MARK = "\n\n*The text above describes a run with the default parameters.*"
_USUAL_JOBS = 2  # so that one notebook works on its fits while the other draws
_INTERRUPTED = 130  # the exit status that shells give for Ctrl-C
_LOOK_SECONDS = 0.1  # between looks for a Ctrl-C, or for a kernel that was still starting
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


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _reproduce(argv)
    except KeyboardInterrupt:
        print("Interrupted. Notebooks that had not finished are as they were.", file=sys.stderr)
        return _INTERRUPTED


def _reproduce(argv: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(
        prog="agency", description="Which actions does a decision model reward?"
    )
    command = parser.add_subparsers(required=True, metavar="reproduce").add_parser(
        "reproduce", help="run the paper's notebooks"
    )
    command.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="a name or number (default: all)"
    )
    command.add_argument(
        "--out", type=Path, metavar="DIR", help="default: the checkout for a full run, else ./out"
    )
    command.add_argument("--quick", action="store_true", help="use small sizes")
    command.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter",
    )
    command.add_argument(
        "--jobs",
        type=int,
        default=min(_USUAL_JOBS, joblib.cpu_count()),
        metavar="N",
        help="notebooks at once, which share out the cores (default: %(default)s)",
    )
    args = parser.parse_args(argv)
    try:
        optional_import("papermill", "agency reproduce")
        if args.jobs < 1:
            raise ValueError("--jobs must be at least 1.")
        runs = _parameters(_chosen(args.notebooks), dict(args.p), args.quick)
        out = _destination(args.out, altered=args.quick or bool(args.p))
    except (ImportError, OSError, ValueError) as error:
        command.error(str(error))
    return _run_all(runs, out, args.jobs)


def _chosen(names: list[str]) -> list[Path]:
    notebooks = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
    chosen = set()
    for name in (Path(name).stem for name in names):
        if not (
            found := [stem for stem in notebooks if name.zfill(2) in (stem, *stem.split("_", 1))]
        ):
            raise ValueError(unknown("notebook", name, notebooks))
        chosen.update(found)
    return [path for stem, path in notebooks.items() if stem in chosen or not names]


def _parameters(
    notebooks: list[Path], given: dict[str, str], quick: bool
) -> dict[Path, dict[str, Any]]:
    """What to inject into each. A parameter's comment gives its quick value, as `(quick: 50)`."""
    import papermill

    declared = {path: papermill.inspect_notebook(str(path)) for path in notebooks}
    known = {name for parameters in declared.values() for name in parameters}
    if strangers := sorted(given.keys() - known):
        raise ValueError(unknown("parameter", strangers[0], sorted(known)))
    if re.search("[@?]", given.get("scorer_url", "")):
        raise ValueError(
            "scorer_url is stored in the notebook, so it may have no password or query. "
            "Put the credential in AGENCY_SCORER_TOKEN."
        )
    runs: dict[Path, dict[str, Any]] = {path: {} for path in notebooks}
    for path, parameters in declared.items():
        for name, parameter in parameters.items():
            kind = type(ast.literal_eval(parameter["default"]))
            small = re.search(r"\(quick: (.+)\)", parameter["help"])
            if (text := given.get(name, small[1] if quick and small else None)) is not None:
                try:
                    runs[path][name] = kind(text)
                except ValueError:
                    raise ValueError(
                        f"{name} takes a value like {parameter['default']}, not {text!r}."
                    ) from None
    return runs


def _destination(out: Path | None, altered: bool) -> Path:
    out = (out or (ROOT if IS_CHECKOUT and not altered else Path("out"))).expanduser().resolve()
    if (
        altered
        and (out / "pyproject.toml").exists()
        and (out / "notebooks" / f"{_INDEX}.ipynb").exists()
    ):
        raise ValueError(
            "--quick and -p never overwrite the committed paper. Choose another --out."
        )
    for folder in (out / name for name in _FOLDERS):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for path in folder.iterdir():
                if path.is_file():
                    path.open("ab").close()
        except OSError as error:
            raise ValueError(f"Cannot write to {folder} ({error}). Choose another --out.") from None
    return out


def _run_all(runs: dict[Path, dict[str, Any]], out: Path, jobs: int) -> int:
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are reported here
    with tempfile.TemporaryDirectory() as scratch:
        # Our own kernel, so that the notebooks run in this interpreter whatever Jupyter has listed.
        (kernel := Path(scratch, "kernels", "agency")).mkdir(parents=True)
        launch = [
            sys.executable,
            "-m",
            "ipykernel_launcher",
            "--log-level=CRITICAL",
            "-f",
            "{connection_file}",
        ]
        cores = joblib.cpu_count()
        jobs = min(jobs, max(1, sum(path.stem != _INDEX for path in runs)))
        environment = _KERNEL_ENVIRONMENT | {
            "AGENCY_DATA": str(cache_folder().absolute()),  # a kernel starts in another folder
            "AGENCY_RESULTS": str(out / "data" / "results"),
            "AGENCY_SHARED": str(Path(scratch, "shared")),
            "LOKY_MAX_CPU_COUNT": str(max(1, cores // jobs)),  # what joblib takes for all the cores
        }
        spec = {"argv": launch, "display_name": "agency", "language": "python", "env": environment}
        (kernel / "kernel.json").write_text(json.dumps(spec), encoding="utf-8")
        os.environ["JUPYTER_PATH"] = scratch

        def run(path: Path) -> str | None:
            return _run(path, runs[path], Path(scratch, path.stem), out, any(runs.values()))

        queue = sorted(runs, key=lambda path: [*_SLOWEST, path.stem[:2]].index(path.stem[:2]))
        passed = _side_by_side(run, [path for path in queue if path.stem != _INDEX], jobs)
        if all(passed):  # the index reads every other notebook's results
            passed += _side_by_side(run, [path for path in runs if path.stem == _INDEX], jobs)
    print(f"{sum(passed)} of {len(runs)} notebooks finished. Results are in {out}")
    return 0 if all(passed) else 1


def _side_by_side(run: Callable[[Path], str | None], paths: list[Path], jobs: int) -> list[bool]:
    """Whether each notebook passed. Kernels do not hear a Ctrl-C, so they are killed here."""
    import psutil

    others = set(psutil.Process().children(recursive=True))
    pool, passed = ThreadPoolExecutor(jobs), []
    try:
        pending = {pool.submit(run, path) for path in paths}
        while pending:
            done, pending = wait(pending, _LOOK_SECONDS)  # an endless wait can miss a Ctrl-C
            for future in done:
                if failure := future.result():
                    print(failure, file=sys.stderr)
                passed.append(not failure)
    except BaseException:
        closing = threading.Thread(target=lambda: pool.shutdown(cancel_futures=True))
        closing.start()
        while closing.is_alive():
            for process in set(psutil.Process().children(recursive=True)) - others:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            closing.join(_LOOK_SECONDS)
        raise
    pool.shutdown()
    return passed


def _run(
    path: Path, parameters: dict[str, Any], stage: Path, out: Path, altered: bool
) -> str | None:
    """Run in `stage`, and copy to `out` once every cell has passed. If one fails, say how."""
    import nbformat
    import papermill

    (stage / "notebooks").mkdir(parents=True)
    started = time.monotonic()
    print(f"{path.stem}: running\n", end="", flush=True)  # one write, so that lines do not mix
    try:
        bar = {"desc": path.stem, "leave": False} if sys.stderr.isatty() else False
        notebook = papermill.execute_notebook(
            path,
            None,
            parameters,
            kernel_name="agency",
            progress_bar=bar,
            resources={"metadata": {"path": str(stage)}},
        )
    except papermill.PapermillExecutionError as error:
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
        report += [note[FAILED_CLAIM] for note in notes if FAILED_CLAIM in note]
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
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        joined: list[Any] = []
        for output in cell.get("outputs", []):
            if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
                joined[-1].text += output.text
            else:
                joined.append(output)
        if joined:
            cell.outputs = joined
    return notebook
