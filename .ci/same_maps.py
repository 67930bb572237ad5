"""Run the tutorial and some jobs on products, in bash on Linux and in cmd under Wine, and compare the outputs.

.ci/windows sets both systems up, and calls this with a folder to work in.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import made_products as made
import numpy as np
import rasterio
from support import ROOT

REAL_PRODUCTS = ("products/*.tar", "products/*.zip")


def tutorial() -> list[str]:
    """Return the commands of the tutorial, each on one line."""
    text = (ROOT / "man/isoclass-tutorial.1").read_text("utf-8").replace("\\e\n", " ")
    return re.findall(r"(?m)^\$ (.*)", text)


def make_inputs(folder: Path) -> list[str]:
    """Fill a folder with the sample and with products, and return the commands that map the products."""
    shutil.copytree(ROOT / "testdata", folder / "testdata")
    (folder / "products").mkdir()
    os.chdir(folder / "products")
    archives = [made.packed(made.landsat(), "tar"), made.packed(made.sentinel2(), "zip")]
    made.sites()
    commands = [
        "isoclass mixture products/*.tar products/*.zip both.tif --composite median --training products/*.geojson"
    ]
    real_data = os.environ.get("ISOCLASS_TEST_DATA")
    if real_data:
        (folder / "products/real").mkdir()
        for pattern in REAL_PRODUCTS:
            for path in Path(real_data).glob(pattern):
                archives.append(shutil.copy(path, "real"))
    for number, archive in enumerate(archives):
        for method in ("isodata", "kmeans"):
            commands.append(f"isoclass {method} products/{archive} {method}{number}.tif")
    return commands


def run_on_linux(commands: list[str], folder: Path) -> None:
    """Run the commands in bash."""
    subprocess.run(["bash", "-ec", "\n".join(commands)], cwd=folder, stdout=subprocess.DEVNULL, check=True)


def run_under_wine(commands: list[str], folder: Path) -> None:
    """Run the commands as a batch file, with backslashes in their paths."""
    lines = []
    for command in commands:
        lines += [command.replace("/", "\\"), "if errorlevel 1 exit 1"]
    (folder / "job.bat").write_text("\n".join(lines) + "\n", newline="\r\n")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(["wine", "cmd", "/c", "job.bat"], cwd=folder, env=environment, input=b"", capture_output=True)
    if done.returncode:
        sys.exit((done.stdout[-2000:] + done.stderr).decode(errors="replace"))


def difference(ours: Path, theirs: Path) -> str | None:
    """Return how two outputs differ, or None if they do not. Only images and tables are compared."""
    if not theirs.exists():
        return "it is missing"
    if ours.suffix == ".csv" and ours.read_bytes() != theirs.read_bytes():
        return "its bytes differ"
    if ours.suffix != ".tif":
        return None
    with rasterio.open(ours) as first, rasterio.open(theirs) as second:
        if (first.shape, first.transform, first.crs) != (second.shape, second.transform, second.crs):
            return "its grid differs"
        if not np.array_equal(first.read(), second.read(), equal_nan=True):
            return f"{np.sum(first.read() != second.read())} values differ"
    return None


def main(scratch: Path) -> None:
    """End with a failure unless both systems give the same outputs."""
    linux = scratch / "on-linux"
    windows = scratch / "Études [2024] 地图"
    commands = [*make_inputs(linux), *tutorial(), "isoclass help tutorial > tutorial.txt"]
    shutil.copytree(linux, windows)
    run_on_linux(commands, linux)
    run_under_wine(commands, windows)

    outputs = sorted(path for path in linux.iterdir() if path.is_file())
    faults = []
    for path in outputs:
        found = difference(path, windows / path.name)
        if found:
            faults.append(f"{path.name}: {found}")
    if faults:
        sys.exit("\n".join(faults))
    images = sum(path.suffix == ".tif" for path in outputs)
    tables = sum(path.suffix == ".csv" for path in outputs)
    print(f"{len(commands)} commands give the same {images} images and {tables} tables under Wine as on Linux")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
