"""Settings for nbval. It reruns every cell, savefig too, so kernels write to a scratch folder."""

import os
import tempfile

import pytest

# Each of these takes a few seconds. `make test` leaves the others to `make test-all`.
LIGHT = {"00_index", "01_framework", "02_line", "03_grid", "06_credit_stand_in"}

_scratch = tempfile.TemporaryDirectory()
os.environ.update(
    AGENCY_OUT=_scratch.name,
    AGENCY_PROGRESS="0",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
)
os.environ.pop("MPLBACKEND", None)  # any backend but the kernel's own loses the figures


def pytest_itemcollected(item):
    if item.path.stem not in LIGHT:
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A kernel starts here. It gets one core, since pytest runs the notebooks side by side."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        return (yield)


def pytest_unconfigure():
    _scratch.cleanup()


collect_ignore = ["conftest.py"]  # as a doctest module, it would clash with tests/conftest.py
