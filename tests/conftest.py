import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings
from scoring_server import ScoringServer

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
