"""Make the tables of isoclass-mixture(1), from a folder of labelled scenes.

    python tests/benchmarks/accuracy.py FOLDER [--methods mixture,maxlik,forest,svm] [--seeds 0,1,2] [--looks 4]
    python tests/benchmarks/accuracy.py FOLDER --fixes 20 [--sites 5]

FOLDER has a folder for each scene, with image.tif, labels.tif (0 is no label) and sites.tif (the number of each
labelled pixel's site). For each seed, 30% of each class's sites train and the others judge. A class with one site is
left out. Figures are overall accuracy / mean F1, in percent.

A method is an isoclass command, or one of scikit-learn's: forest and svm, which are followed by a majority filter, or
trees_around and svm_around, which also get means and spreads around each pixel.

With --looks, three bands of each scene are multiplied by the speckle of radar with so many looks. With --fixes, so
many right points are added where the map of mixture is wrong. The figures are then the share of those that the new map
takes, and its gain in overall accuracy on the other pixels that judge.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

ISOCLASS = Path(sys.executable).with_name("isoclass")
TRAINING_SHARE = 0.3
MAJORITY_SIDE = 5
RADAR_BANDS = 3
# Each peer has a maker, and the most pixels that it trains on.
PEERS = {
    "forest": (lambda: RandomForestClassifier(100, random_state=0), 15_000),
    "svm": (lambda: make_pipeline(StandardScaler(), SVC(C=10)), 5_000),
    "trees_around": (lambda: ExtraTreesClassifier(100, random_state=0, class_weight="balanced"), 15_000),
    "svm_around": (lambda: make_pipeline(StandardScaler(), SVC(C=10)), 3_000),
}


@dataclass
class Scene:
    path: Path
    profile: dict  # of the labels
    pixels: np.ndarray
    valid: np.ndarray
    labels: np.ndarray
    sites: np.ndarray

    @classmethod
    def read(cls, folder):
        with rasterio.open(folder / "image.tif") as image:
            pixels = image.read(masked=True)
        valid = ~np.ma.getmaskarray(pixels).any(axis=0) & np.isfinite(pixels.data).all(axis=0)
        with rasterio.open(folder / "labels.tif") as labels, rasterio.open(folder / "sites.tif") as sites:
            classes = np.where(valid, labels.read(1, masked=True).filled(0), 0)
            numbers = sites.read(1, masked=True).filled(0)
            return cls(folder / "image.tif", labels.profile, pixels.data, valid, classes, numbers)

    def speckled(self, looks, path):
        """Return the scene with a few of its bands, made positive and multiplied by gamma noise, and saved at path."""
        chosen = np.linspace(0, len(self.pixels) - 1, RADAR_BANDS + 2)[1:-1].round().astype(int)
        values = self.pixels[chosen][:, self.valid].astype(float)
        values = np.maximum(values - np.percentile(values, 0.5, axis=1, keepdims=True), 0)
        values += 0.05 * values.mean(axis=1, keepdims=True)
        pixels = np.full((RADAR_BANDS, *self.valid.shape), np.nan, np.float32)
        pixels[:, self.valid] = values * np.random.default_rng(0).gamma(looks, 1 / looks, values.shape)
        profile = self.profile | {"count": RADAR_BANDS, "dtype": "float32", "nodata": np.nan}
        with rasterio.open(path, "w", **profile) as image:
            image.write(pixels)
        return Scene(path, self.profile, pixels, self.valid, self.labels, self.sites)

    def split(self, seed, site_count):
        """Return where the sites train and where they judge. With a site_count, so many of each class train."""
        random = np.random.default_rng(seed)
        trains = np.zeros(self.valid.shape, bool)
        judges = np.zeros(self.valid.shape, bool)
        for label in np.unique(self.labels[self.labels > 0]):
            is_own = self.labels == label
            numbers = random.permutation(np.unique(self.sites[is_own]))
            if len(numbers) == 1:
                continue
            count = site_count or max(round(TRAINING_SHARE * len(numbers)), 1)
            is_drawn = np.isin(self.sites, numbers[: min(count, len(numbers) - 1)])
            trains |= is_own & is_drawn
            judges |= is_own & ~is_drawn
        return trains, judges

    @cached_property
    def with_surroundings(self):
        """The bands and their principal components, with the components' means and spreads at three scales."""
        values = StandardScaler().fit_transform(self.pixels[:, self.valid].T.astype(np.float32))
        components = PCA(min(len(self.pixels), 24), random_state=0).fit_transform(values)
        own = components
        if len(self.pixels) <= 16:
            own = np.hstack([values, components[:, :10]])
        layers = list(self._as_image(own))
        for sigma in (1, 2, 4):
            weights = ndimage.gaussian_filter(self.valid.astype(np.float32), sigma) + 1e-6
            for rank, component in enumerate(self._as_image(components[:, :10])):
                mean = ndimage.gaussian_filter(component, sigma) / weights
                layers.append(mean)
                if rank < 3:
                    mean_square = ndimage.gaussian_filter(component**2, sigma) / weights
                    layers.append(np.sqrt(np.maximum(mean_square - mean**2, 0)))
        return np.array(layers)

    def _as_image(self, rows):
        image = np.zeros((rows.shape[1], *self.valid.shape), np.float32)
        image[:, self.valid] = rows.T
        return image


def own_map(command, scene, trains, scratch, *words):
    """Return the map that an isoclass command makes."""
    with rasterio.open(scratch / "sites.tif", "w", **scene.profile) as sites:
        sites.write(np.where(trains, scene.labels, 0), 1)
    files = [scene.path, scratch / "map.tif", "--overwrite", "--training", scratch / "sites.tif"]
    done = subprocess.run([ISOCLASS, *command.split(), *files, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    with rasterio.open(scratch / "map.tif") as result:
        return result.read(1)


def peer_map(name, scene, trains, judges):
    """Return a peer's map, as far as it is judged."""
    make, most_pixels = PEERS[name]
    looks_around = name.endswith("_around")
    if looks_around:
        features = scene.with_surroundings
        wanted = judges
    else:
        features = scene.pixels
        wanted = ndimage.maximum_filter(judges, MAJORITY_SIDE) & scene.valid
    drawn = np.random.default_rng(0).permutation(trains.sum())[:most_pixels]
    model = make().fit(features[:, trains].T[drawn], scene.labels[trains][drawn])
    classes = np.zeros_like(scene.labels)
    classes[wanted] = model.predict(features[:, wanted].T)
    if looks_around:
        return classes

    ids = np.unique(scene.labels[trains])
    is_of_class = (classes == ids[:, None, None]).astype(np.float32)
    votes = ndimage.uniform_filter(is_of_class, (1, MAJORITY_SIDE, MAJORITY_SIDE))
    return ids[(votes + 1e-3 * is_of_class).argmax(axis=0)]  # A pixel's own class breaks a tie.


def accuracy_trial(method, scene, trains, judges, scratch):
    """Return the overall accuracy and the mean F1."""
    if method in PEERS:
        classes = peer_map(method, scene, trains, judges)
    else:
        classes = own_map(method, scene, trains, scratch)
    truth = scene.labels[judges]
    return np.mean(classes[judges] == truth), f1_score(truth, classes[judges], labels=np.unique(truth), average="macro")


def fixing_trial(method, scene, trains, judges, scratch, count, seed):
    """Return the share of the fixes that the new map takes, and its gain. Both are NaN if nothing was wrong."""
    before = own_map(method, scene, trains, scratch)
    wrong = np.argwhere(judges & (before != scene.labels))
    if not len(wrong):
        return np.nan, np.nan
    rows, columns = np.random.default_rng(seed).permutation(wrong)[:count].T
    xs, ys = rasterio.transform.xy(scene.profile["transform"], rows, columns)
    lines = [f"{x},{y},{label}" for x, y, label in zip(xs, ys, scene.labels[rows, columns])]
    (scratch / "fixes.csv").write_text("\n".join(["x,y,class", *lines]))
    after = own_map(method, scene, trains, scratch, "--training", scratch / "fixes.csv")

    others = judges.copy()
    others[rows, columns] = False
    is_right = after == scene.labels
    return is_right[rows, columns].mean(), is_right[others].mean() - (before == scene.labels)[others].mean()


def row_of(folder, args, scratch):
    """Return the two figures of each method on one scene, averaged over the seeds."""
    scene = Scene.read(folder)
    if args.looks:
        scene = scene.speckled(args.looks, scratch / "speckled.tif")
    row = []
    for method in args.methods:
        figures = []
        for seed in args.seeds:
            trains, judges = scene.split(seed, args.sites)
            if args.fixes:
                figures.append(fixing_trial(method, scene, trains, judges, scratch, args.fixes, seed))
            else:
                figures.append(accuracy_trial(method, scene, trains, judges, scratch))
        row.append(100 * np.nanmean(figures, axis=0))
    return row


def print_row(title, row):
    print(f"{title:20}" + "".join(f"{first:13.1f} / {second:4.1f}" for first, second in row), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", type=lambda text: text.split(","), help="commands may carry options")
    parser.add_argument("--seeds", type=lambda text: [int(seed) for seed in text.split(",")], default=[0, 1, 2])
    parser.add_argument("--sites", type=int, help="train on so many sites of each class")
    parser.add_argument("--looks", type=float)
    parser.add_argument("--fixes", type=int)
    args = parser.parse_args()
    if args.methods is None:
        args.methods = ["mixture"] if args.fixes else ["mixture", "maxlik", "forest", "svm"]
    folders = sorted(path.parent for path in args.folder.glob("*/labels.tif"))
    if not folders:
        parser.error(f"{args.folder} has no folder that holds labels.tif")

    warnings.simplefilter("ignore")  # about scenes without georeferencing
    print(" " * 20 + "".join(f"{method:>20}" for method in args.methods))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for folder in folders:
            rows.append(row_of(folder, args, Path(scratch)))
            print_row(folder.name, rows[-1])
    print_row("mean", np.nanmean(rows, axis=0))


if __name__ == "__main__":
    main()
