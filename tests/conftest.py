import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from systems import IS_WINDOWS, IS_WINE

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # the tests already use every core
# Without bytecode, every command that a test starts would compile the package afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(50_000)  # Imports and numba make many objects and little garbage.
pytest.register_assert_rewrite("support")
if IS_WINE:
    vars(sys.modules["_winapi"]).pop("CopyFile2", None)  # Wine 8 lacks it, and shutil can do without.

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# Tests that start processes come late, since each process that lacks a kernel has to load numba.
# Short files come last, so that all workers end together.
ORDER_OF_FOLDERS = ["kernels", "methods", "bands", "imagery", "tools", "runtime", "cli", "io"]


def pytest_configure(config):
    # Named in pyproject.toml, this class would have numpy loaded before its threads are limited above.
    config.addinivalue_line("filterwarnings", "ignore::rasterio.errors.NotGeoreferencedWarning")


def pytest_collection_modifyitems(items):
    ranks = {folder: rank for rank, folder in enumerate(ORDER_OF_FOLDERS)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


def pytest_runtest_setup(item):
    skipped = {"posix": ("POSIX only", IS_WINDOWS), "windows": ("Windows only", not IS_WINDOWS)}
    skipped["wine_lacks"] = ("Wine's defect", IS_WINE)
    for name, (heading, is_skipped) in skipped.items():
        marker = item.get_closest_marker(name)
        if marker and is_skipped:
            pytest.skip(f"{heading}: {marker.args[0]}")


def pytest_collection_finish():
    gc.freeze()  # What has been imported stays, so no collection of garbage need look through it.


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, request):
    monkeypatch.setattr("support.in_process", not request.node.get_closest_marker("process"))
    monkeypatch.chdir(tmp_path)
