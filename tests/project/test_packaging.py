"""The archive and the wheel hold the project's files, and nothing else that lies beside them."""

import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from agency.studies.data.paper_files import ROOT

LISTED = (ROOT / "MANIFEST").read_text(encoding="utf-8").splitlines()
STRAYS = [
    ".env",
    "NOTICE.txt",
    "applicants.csv",
    "agency/scratch.py",
    "data/applicants.csv",
    "data/results/applicants.csv",
    "docs/private.md",
    "figures/applicants.png",
    "notebooks/99_private.ipynb",
]


def littered_checkout(folder):
    for name in [*LISTED, *STRAYS]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in STRAYS:
            (folder / name).write_text("private")
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder


def built(folder, target):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    [path] = folder.glob("dist/*.whl" if target == "wheel" else "dist/*.tar.gz")
    return path


def names_in(wheel):
    with zipfile.ZipFile(wheel) as files:
        return sorted(files.namelist())


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_manifest_lists_what_git_tracks():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    assert tracked == LISTED, "Run `make manifest`."


@pytest.mark.slow
def test_only_listed_files_are_packed_and_the_archive_builds_the_same_wheel(tmp_path):
    pytest.importorskip("hatchling")
    checkout = littered_checkout(tmp_path / "checkout")
    with tarfile.open(built(checkout, "sdist")) as archive:
        assert {name.partition("/")[2] for name in archive.getnames()} == {*LISTED, "PKG-INFO"}
        archive.extractall(tmp_path / "unpacked", filter="data")
    [unpacked] = (tmp_path / "unpacked").iterdir()
    names = names_in(built(checkout, "wheel"))
    assert names == names_in(built(unpacked, "wheel"))
    packed = {name.removeprefix("agency/_paper/") for name in names if "dist-info" not in name}
    assert packed == {
        name for name in LISTED if name.startswith(("agency/", "notebooks/", "data/"))
    }
    assert not any("NOTICE" in name for name in names)
