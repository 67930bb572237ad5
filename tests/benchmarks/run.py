"""Time isoclass, whole process and file to file: python tests/benchmarks/run.py FOLDER [SECTION ...].

Scenes are grown from testdata/ into FOLDER (about 10 GB for every section), and reused.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from granule import SAFE, make_granule, make_landsat
from scenes import Recipe, band_files, odd_files
from season import Season

PEERS = [sys.executable, Path(__file__).resolve().with_name("peers.py")]
ENVIRONMENT = dict(os.environ)  # taken now, since Dask later adds a malloc setting that slows the peers
CHIP = Recipe("chip", 512, 512)
TM = Recipe("tm", 7000, 8000)
OLI = Recipe("oli", 7700, 7800, 7, "uint16", is_compressed=True)
CUBE = Recipe("cube", 1000, 1000, 200, "uint16")
HUGE = Recipe("huge", 22_136, 25_298)
SEASON = Season("season")
JP2_SIDE = 5490  # a quarter of a granule, whose decoding alone takes over a minute
SUPERVISED = ("mindist", "maxlik", "mixture --context 3", "mixture")
PRODUCT_LINES = [f"{words} --training {{stem}}.train.geojson" for words in SUPERVISED]
PRODUCT_LINES += [
    "train {in} out.json --training {stem}.train.geojson",
    "scale {in} bytes.tif",
    "kmeans {in} {stem}.clusters.tif",
    "plot {stem}.clusters.tif out.png --image {in}",
]
KMEANS_PEERS = ["faiss_kmeans", "sklearn_kmeans"]
RACES = {
    "kmeans --classes 16": KMEANS_PEERS,
    "isodata --minmaxcl 8,16": KMEANS_PEERS,
    "hindu": KMEANS_PEERS,
    "mindist --training {sites}": ["faiss_mindist"],
    "parallelepiped --training {sites}": ["numpy_parallelepiped"],
    "maxlik --training {sites}": ["sklearn_maxlik"],
}


class Bench:
    def __init__(self, isoclass: str, runs: int) -> None:
        self.isoclass, self.runs = isoclass, runs
        # A child starts from its parent's peak memory, so scenes are built elsewhere.
        self.builder = ProcessPoolExecutor(1)

    def build(self, recipe: Recipe, as_bands: bool = False):
        path = self.builder.submit(recipe.build, Path()).result()
        return self.builder.submit(band_files, path).result() if as_bands else path

    def ours(self, line: str, scene: Path, inputs: str = "") -> list:
        """A classifier's line may leave out its IN and OUT."""
        names = {"in": inputs or scene, "sites": scene.with_suffix(".train.tif"), "stem": scene.stem}
        command, *words = shlex.split(line.format(**names))
        files = [] if words and not words[0].startswith("-") else [*shlex.split(str(names["in"])), "out.tif"]
        return [self.isoclass, command, *files, *words, "--overwrite"]

    def peer(self, name: str, scene: Path, classes: int = 16) -> list:
        return [*PEERS, name, scene, "peer.tif", classes if "kmeans" in name else scene.with_suffix(".train.tif")]

    def race(self, *commands: list) -> list[float]:
        """Median seconds, taking turns, after one run of the first to warm the caches."""
        once(commands[0])
        turns = [[once(command)[0] for command in commands] for _ in range(self.runs)]
        return [statistics.median(times) for times in zip(*turns)]


def once(command: list, **environment: str) -> tuple[float, float]:
    """Seconds and peak MiB."""
    with open("log.txt", "w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=ENVIRONMENT | environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{Path('log.txt').read_text()}failed: {shlex.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def race(bench: Bench) -> None:
    for recipe in (CHIP, TM, OLI, CUBE):
        scene = bench.build(recipe)
        for line, peers in RACES.items():
            name = line.split()[0]
            peers = [peer for peer in peers if find_spec(peer.partition("_")[0])]
            if (
                not peers
                or (name == "hindu" and recipe.dtype != "uint8")
                or (recipe is CUBE and name not in ("kmeans", "maxlik"))
            ):
                continue
            ours, floor, *theirs = bench.race(
                bench.ours(line, scene), *(bench.peer(peer, scene) for peer in ["floor", *peers])
            )
            best, peer = min(zip(theirs, peers))
            print(f"{recipe.name:5} {name:15} {ours:6.2f} s {ours / floor:5.2f} x floor {best / ours:5.1f} x {peer}")


def products(bench: Bench) -> None:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "helpers"))
    from server import serving

    def kmeans(*inputs: object) -> list:
        return [bench.isoclass, "kmeans", *inputs, "OUT=out.tif", "--classes", "16", "--overwrite"]

    def against_peers(title: str, files: list, *others: list) -> list[float]:
        scripts = (
            [sys.executable, PEERS[1].with_name("granule.py"), peer, "peer.tif", *files] for peer in ("floor", "faiss")
        )
        ours, floor, peer, *more = bench.race(kmeans(*files), *scripts, *others)
        print(f"{title:20} {ours:6.2f} s {ours / floor:5.2f} x floor {peer / ours:5.1f} x faiss")
        return [each / ours for each in more]

    files = bench.builder.submit(make_granule, "cog", 10980).result()
    (masked,) = against_peers("COG", files, kmeans(*files, "--mask", "cog/half.tif"))
    print(f"half of its tiles masked: {masked:.2f} of the time")
    with serving(fault=lambda *_: time.sleep(0.05)) as server:
        against_peers("COG over HTTP", addresses := [f"{server.url}/{file}" for file in files])
        server.requests.clear()
        once(kmeans(*addresses))
        print(
            f"{len(server.requests)} requests, for {sum(stop - start for _, start, stop in server.requests) >> 20} MiB"
        )
    files = bench.builder.submit(make_granule, "jp2", JP2_SIDE).result()
    (zipped,) = against_peers("JPEG 2000", files, kmeans("jp2/granule.zip", "--keep-clouds"))
    print(f"in its zip: {zipped:.2f} of the time")

    tar = bench.builder.submit(make_landsat, bench.build(OLI, as_bands=True)).result()
    same_ground = bench.build(Recipe("corner", 3600, 3600))  # for its sites
    inputs = {f"cog/{SAFE} --keep-clouds": same_ground, str(tar): Path("oli.tif")}
    print("granule s  Landsat s")
    for line in PRODUCT_LINES:
        print(*(f"{bench.race(bench.ours(line, sites, each))[0]:9.2f}" for each, sites in inputs.items()), line)


def season(bench: Bench) -> None:
    """A median, and k-means on it, against a tuned script and odc-stac."""
    for recipe in (SEASON, Season("small", 400, 200), Season("jp2_season", 2048, 5, is_jpeg_2000=True)):
        items = bench.builder.submit(recipe.build).result()
        peers = ["floor", "script"]
        if recipe is SEASON and find_spec("odc") and find_spec("odc.stac"):
            peers.append("odc")
        scripts = [[sys.executable, PEERS[1].with_name("season.py"), peer, recipe.name, "peer.tif"] for peer in peers]
        ours, floor, *theirs = bench.race(merging(bench, items), *scripts)
        speeds = ", ".join(f"{seconds / ours:.1f} x {peer}" for peer, seconds in zip(peers[1:], theirs))
        print(f"{recipe.name:11} {ours:6.2f} s {ours / floor:5.2f} x floor, {speeds}")


def variations(bench: Bench) -> None:
    """The same season by other rules, for a district, over HTTP, and written as an image."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "helpers"))
    from server import serving

    items = bench.builder.submit(SEASON.build).result()
    with serving(fault=lambda *_: time.sleep(0.05), is_forked=True) as server:
        jobs = {
            "median": merging(bench, items),
            "percentiles": merging(bench, items, rule="percentiles"),
            "month": merging(bench, items, rule="month"),
            "a tenth, by --area": [*merging(bench, items), "--area", SEASON.district()],
            "over HTTP": merging(bench, [f"{server.url}/{item}" for item in items]),
            "composite": merging(bench, items, "composite"),
        }
        times = bench.race(*jobs.values())
    for title, seconds in zip(jobs, times):
        print(f"{title:19} {seconds:6.2f} s {seconds / times[0]:5.2f} x the median")
    many = bench.builder.submit(Season("many", 1100, 250).build).result()
    for memory in ("256M", "1G"):
        seconds, peak = once([*merging(bench, many), "--memory", memory])
        print(f"{len(many)} scenes with --memory {memory}: {seconds:.1f} s, peak {peak:.0f} MiB")


def hosts(bench: Bench) -> None:
    """The season's composite, on workers in network namespaces of their own."""
    from hosts import cluster_of_hosts

    job = merging(bench, bench.builder.submit(SEASON.build).result(), "composite")
    for count in range(1, len(os.sched_getaffinity(0)) + 1):
        with cluster_of_hosts(count) as address:
            remote, local = bench.race([*job, "--scheduler", address], [*job, "--threads", count])
        print(f"{count} workers: {remote:.2f} s; {count} threads: {local:.2f} s")


def merging(bench: Bench, items: list, command: str = "kmeans", rule: str = "median") -> list:
    words = [bench.isoclass, command, *items, "out.tif", "--composite", rule, "--overwrite"]
    if command == "kmeans":
        words += ["--classes", 16]
    return words


def forest(bench: Bench) -> None:
    scene = bench.build(TM)
    lines = ["mixture", "mixture --context 3", "maxlik"]
    times = bench.race(*(bench.ours(f"{line} --training {{sites}}", scene) for line in lines))
    peer, _ = once(bench.peer("sklearn_forest", scene))
    for line, seconds in zip(lines, times):
        print(f"{line:20} {seconds:5.2f} s {seconds / times[-1]:4.1f} x maxlik {peer / seconds:4.0f} x the forest")


def commands(bench: Bench) -> None:
    lines = [
        line for line in Path(__file__).with_name("commands.txt").read_text().splitlines() if line and line[0] != "#"
    ]
    rows: dict[str, list[float]] = {line: [] for line in lines}
    for scene in map(bench.build, (CHIP, TM)):
        (floor,) = bench.race(bench.peer("floor", scene))
        for line in lines:
            (seconds,) = bench.race(bench.ours(line, scene))
            rows[line] += [seconds, seconds / floor]
    print("  chip s  x floor     tm s  x floor")
    for line, figures in sorted(rows.items(), key=lambda row: -row[1][-1]):
        print(" ".join(f"{figure:8.2f}" for figure in figures), "", line)


def shapes(bench: Bench) -> None:
    recipes = [Recipe(f"bands{count}", 7000, 8000, count) for count in (3, 4, 10, 13)]
    recipes += [Recipe("float32", 7000, 8000, dtype="float32")]
    recipes += [Recipe(f"classes{count}", 7000, 8000, classes=count) for count in (2, 254)]
    cases = [(recipe.name, recipe, "", "{sites}") for recipe in recipes]
    cases += [("band files", OLI, " ".join(map(str, bench.build(OLI, as_bands=True))), "{sites}")]
    cases += [("polygons", TM, "", "tm.train.geojson")]
    for name, recipe, inputs, sites in cases:
        scene = bench.build(recipe)
        lines = [f"{command} --training {sites}" for command in ("mindist", "parallelepiped", "maxlik")]
        figures = []
        for line in [f"kmeans --classes {recipe.classes}", *lines]:
            ours, floor = bench.race(bench.ours(line, scene, inputs), bench.peer("floor", scene))
            figures.append(f"{line.split()[0]} {ours / floor:.2f}")
        print(f"{name:11} x floor ({floor:.2f} s):", ", ".join(figures))


def oddities(bench: Bench) -> None:
    """Each beside its ordinary counterpart."""
    tm, thin = bench.build(TM), bench.build(Recipe("thin", 100, 100_000, 3))
    bench.builder.submit(odd_files, tm).result()
    pairs = {
        "one strip a band": ("kmeans strip.tif out.tif", "kmeans tiles.tif out.tif"),
        "a thin COG": (f"kmeans {thin} out.tif --format COG", f"kmeans {thin} out.tif"),
        "a million points": ("mindist --training points.csv", "mindist --training {sites}"),
        "a crowded folder": ("kmeans chips/0.tif crowded/ --each", "kmeans chips/0.tif empty/ --each"),
    }
    for title, lines in pairs.items():
        odd, usual = bench.race(*(bench.ours(line, tm) for line in lines))
        print(f"{title:17} {odd:5.2f} s, against {usual:.2f} s")


def scaling(bench: Bench) -> None:
    oli, tm, huge = map(bench.build, (OLI, TM, HUGE))
    two, one = bench.race(*(bench.ours(f"kmeans --classes 16 -j {threads}", oli) for threads in (2, 1)))
    print(f"oli: two threads are {one / two:.2f} x one")
    large, small = bench.race(*(bench.ours("kmeans --classes 16", scene) for scene in (huge, tm)))
    print(f"ten times the pixels: {large / small:.1f} x the time")
    for scene, memory in ((huge, "256M"), (oli, "256M"), (oli, "1G")):
        _, peak = once(bench.ours(f"kmeans --memory {memory}", scene))
        print(f"{scene.stem} with --memory {memory}: peak {peak:.0f} MiB")


def start(bench: Bench) -> None:
    scene = bench.build(CHIP)
    print(f"--help: {bench.race([bench.isoclass, '--help'])[0]:.3f} s")
    for line in RACES:
        shutil.rmtree("cache", ignore_errors=True)
        seconds, _ = once(bench.ours(line, scene), NUMBA_CACHE_DIR=os.path.abspath("cache"))
        print(f"first run of {line.split()[0]}: {seconds:.1f} s")


def batch(bench: Bench) -> None:
    scene = bench.build(CHIP)
    Path("chips").mkdir(exist_ok=True)
    chips = " ".join(shutil.copy(scene, f"chips/{number}.tif") for number in range(100))
    Path("maps").mkdir(exist_ok=True)
    for line, peers in RACES.items():
        name, _, options = line.partition(" ")
        peers = [bench.peer(peer, scene) for peer in peers if find_spec(peer.partition("_")[0])]
        if peers:
            ours, *theirs = bench.race(bench.ours(f"{name} {{in}} maps/ --each {options}", scene, chips), *peers)
            print(f"100 chips, {name:15} {ours:5.2f} s, {100 * min(theirs) / ours:4.1f} x 100 runs of the fastest peer")


def cluster(bench: Bench) -> None:
    from distributed import LocalCluster

    cores = len(os.sched_getaffinity(0))
    with LocalCluster(host="127.0.0.1", n_workers=cores, threads_per_worker=1, dashboard_address=None) as dask:
        for scene in map(bench.build, (TM, OLI, HUGE)):
            lines = [f"kmeans --classes 16 --scheduler {dask.scheduler_address}", "kmeans --classes 16"]
            remote, local = bench.race(*(bench.ours(line, scene) for line in lines))
            print(f"{scene.stem}: {remote:.2f} s on Dask, {local:.2f} s with threads")
    once(bench.ours("kmeans --classes 16", bench.build(TM)))
    print(
        f"the writer alone, with {cores} cores to compress: {writer_speed('out.tif') / 1e6:.0f} million pixels a second"
    )


def writer_speed(path: str) -> float:
    """Write, verify and publish a class image that is already in memory."""
    import rasterio

    from isoclass.io.publish import Outputs
    from isoclass.io.raster.grid import Grid
    from isoclass.io.raster.window import Window
    from isoclass.io.raster.writer import Content, write_image
    from isoclass.io.request import RasterTarget
    from isoclass.runtime.parallel import Resources, Threads, available_cores

    with rasterio.open(path) as image:
        labels, grid = image.read(1), Grid.of(image)
    strips = [(top, labels[top : top + 512]) for top in range(0, grid.height, 512)]
    blocks = [(Window(0, top, grid.width, len(strip)), strip) for top, strip in strips]
    threads, outputs = Threads(available_cores()), Outputs((), overwrite=True)
    began, draft = time.perf_counter(), outputs.claim("written.tif")
    write_image(
        draft, RasterTarget("written.tif"), Content(grid, "", {}, classes=[]), Resources(threads, threads), blocks
    )
    outputs.publish(draft)
    outputs.discard()
    return labels.size / (time.perf_counter() - began)


OF_ONE_SCENE = (race, products, forest, commands, shapes, oddities, scaling, start, batch, cluster)
SECTIONS = {section.__name__: section for section in (*OF_ONE_SCENE, season, variations, hosts)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--isoclass", type=os.path.abspath, default=str(Path(sys.executable).with_name("isoclass")))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    sys.stdout.reconfigure(line_buffering=True)
    for name in arguments.sections or SECTIONS:
        print(f"\n{name}")
        SECTIONS[name](Bench(arguments.isoclass, arguments.runs))
