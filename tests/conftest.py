import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings
from scoring_server import ScoringServer

from agency.studies import credit

matplotlib.use("agg")
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_itemcollected(item):
    """The tests of installing, and of the site in a browser, are left to `make test-all`."""
    if item.path.name in ("test_install.py", "test_site.py"):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def serve(monkeypatch):
    """Starts scoring servers on loopback, and stops them after the test."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    servers = []

    def start(*args, **kwargs):
        servers.append(ScoringServer(*args, **kwargs))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def run_examples(serve, tmp_path, monkeypatch):
    """Runs a page's code blocks in an empty folder, and returns the names that they define."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCORER_URL", serve(credit.score).url)
    monkeypatch.setenv("SCORER_TOKEN", "example")

    def run(blocks):
        # The cluster example is run on a local cluster, in place of the reader's.
        local = "processes=False, dashboard_address=None"
        exec("\n".join(blocks).replace('"tcp://scheduler:8786"', local), names := {})
        return names

    return run
