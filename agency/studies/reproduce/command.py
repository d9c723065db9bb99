"""The `agency` command: choose the notebooks to run, their parameters and where results go."""

import argparse
import ast
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib

from agency._util.checks import optional_import, unknown
from agency.studies.data.paper_files import IS_CHECKOUT, ROOT
from agency.studies.reproduce import poster
from agency.studies.reproduce.running import INDEX, Run, run_all

_POSTER = "poster"
_FOLDERS = ["notebooks", "figures", "data/results"]  # that a run writes to
_USUAL_JOBS = 2  # so that one notebook computes while the other draws
_INTERRUPTED = 130  # the exit status that shells give for Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the command line's, and return its exit status."""
    try:
        return _reproduce(argv)
    except KeyboardInterrupt:
        print("Interrupted. Notebooks that had not finished are as they were.", file=sys.stderr)
        return _INTERRUPTED


def _parsers() -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    """Build the parser of `agency`, and that of its subcommand `reproduce`."""
    parser = argparse.ArgumentParser(
        prog="agency", description="Which actions does a decision model reward?"
    )
    subcommands = parser.add_subparsers(required=True, metavar="reproduce")
    command = subcommands.add_parser("reproduce", help="run the paper's notebooks")
    command.add_argument(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a name or number, or 'poster' for the poster's seven figures (default: all)",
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
    return parser, command


def _reproduce(argv: Sequence[str] | None) -> int:
    parser, command = _parsers()
    args = parser.parse_args(argv)
    try:
        optional_import("papermill", "agency reproduce")
        if args.jobs < 1:
            raise ValueError("--jobs must be at least 1.")
        chosen = _chosen(args.notebooks)
        parameters = _parameters(list(chosen), dict(args.p), args.quick)
        runs = [Run(path, parameters[path], is_whole) for path, is_whole in chosen.items()]
        out = _destination(args.out, altered=args.quick or bool(args.p))
    except (ImportError, OSError, ValueError) as error:
        command.error(str(error))
    return run_all(runs, out, args.jobs)


def _chosen(names: list[str]) -> dict[Path, bool]:
    """The notebooks to run, and for each whether to run all of it or only the poster's cells."""
    notebooks = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
    if not names:
        return dict.fromkeys(notebooks.values(), True)
    chosen = {}
    if _POSTER in names:
        chosen = {path: False for path in notebooks.values() if poster.has_cells(path)}
    for given in names:
        if given == _POSTER:
            continue
        # "04_recidivism" may be given as that, as its file, as "recidivism", as "04" or as "4".
        name = Path(given).stem
        found = [stem for stem in notebooks if name.zfill(2) in (stem, *stem.split("_", 1))]
        if not found:
            raise ValueError(unknown("notebook", name, [_POSTER, *notebooks]))
        chosen |= {notebooks[stem]: True for stem in found}
    return dict(sorted(chosen.items()))


def _parameters(
    notebooks: list[Path], given: dict[str, str], quick: bool
) -> dict[Path, dict[str, Any]]:
    """Work out the parameters to set in each notebook, from `-p` and `--quick`."""
    import papermill

    declared = {path: papermill.inspect_notebook(str(path)) for path in notebooks}
    known: set[str] = set().union(*declared.values())
    unknown_names = sorted(given.keys() - known)
    if unknown_names:
        raise ValueError(unknown("parameter", unknown_names[0], sorted(known)))
    if re.search("[@?]", given.get("scorer_url", "")):
        raise ValueError(
            "scorer_url is stored in the notebook, so it may have no password or query. "
            "Put the credential in AGENCY_SCORER_TOKEN."
        )
    runs: dict[Path, dict[str, Any]] = {path: {} for path in notebooks}
    for path, parameters in declared.items():
        for name, parameter in parameters.items():
            # A parameter's comment gives its quick value, as in "(quick: 50)".
            quick_value = re.search(r"\(quick: (.+)\)", parameter["help"])
            if name in given:
                runs[path][name] = _parse(name, given[name], parameter["default"])
            elif quick and quick_value:
                runs[path][name] = _parse(name, quick_value[1], parameter["default"])
    return runs


def _parse(name: str, text: str, default: str) -> Any:
    """Convert a parameter's text to the type of its default, which is given as source code."""
    kind = type(ast.literal_eval(default))
    try:
        return kind(text)
    except ValueError:
        raise ValueError(f"{name} takes a value like {default}, not {text!r}.") from None


def _destination(out: Path | None, altered: bool) -> Path:
    """Choose the output folder, and check that it can be written before any notebook runs."""
    if out is None:
        out = ROOT if IS_CHECKOUT and not altered else Path("out")
    out = out.expanduser().resolve()
    index = out / "notebooks" / f"{INDEX}.ipynb"
    if altered and (out / "pyproject.toml").exists() and index.exists():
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
