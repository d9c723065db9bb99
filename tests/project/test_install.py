"""What a plain install declares is enough for the data loaders, or they say what to do."""

import ast
import inspect
import os
import re
import socket
import sys
import tomllib
import traceback
import venv

import pytest

from agency.studies import compas, german
from agency.studies.data import sources
from agency.studies.data.paper_files import ROOT


@pytest.mark.parametrize("module", [sources, german, compas], ids=lambda module: module.__name__)
def test_a_loader_imports_only_what_a_plain_install_has(module):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in project["dependencies"]}
    nodes = ast.parse(inspect.getsource(module)).body
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported = {name.partition(".")[0] for name in names}
    assert imported - sys.stdlib_module_names - declared <= {"agency"}


def test_without_pip_the_message_gives_both_ways_to_the_data(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENCY_DATA", str(tmp_path))
    venv.create(tmp_path / "bare", with_pip=False)
    python = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bare" / python))
    with pytest.raises(FileNotFoundError, match="ensurepip") as caught:
        german.load()
    assert str(tmp_path / "german.data") in str(caught.value)
    assert b"No module named pip" in caught.value.__cause__.stderr


@pytest.fixture
def failed_download(tmp_path, monkeypatch):
    """Runs pip with only these settings, and returns the whole traceback."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("AGENCY_DATA", str(tmp_path))

    def download(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(FileNotFoundError) as caught:
            sources.fetch(sources.GERMAN)
        return "".join(traceback.format_exception(caught.value))

    return download


def test_a_failed_download_shows_pips_reason(failed_download):
    text = failed_download(PIP_NO_INDEX="1")
    assert "No matching distribution" in text and "ensurepip" not in text


def test_the_reason_leaves_out_the_credentials_of_an_index(failed_download):
    with socket.socket() as unused:  # bound but not listening, so connections to it fail
        unused.bind(("127.0.0.1", 0))
        index = f"http://zq1:zq2@127.0.0.1:{unused.getsockname()[1]}/zq3/simple"
        text = failed_download(PIP_INDEX_URL=index, PIP_RETRIES="1")
    assert "refused" in text and "zq" not in text
