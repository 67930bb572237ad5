import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # the tests already use every core
pytest.register_assert_rewrite("support")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, request):
    monkeypatch.setattr("support.in_process", not request.node.get_closest_marker("process"))
    monkeypatch.chdir(tmp_path)
