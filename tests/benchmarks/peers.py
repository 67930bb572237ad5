"""Tuned scripts to race against: peers.py PEER IN OUT CLASSES|LABELS.

Each fits on a sample, labels a strip per core, and writes fast DEFLATE. `floor` classifies nothing.
"""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # a strip per core beats the libraries' threads

import numpy as np
import rasterio

CORES = len(os.sched_getaffinity(0))
SAMPLE, ITERATIONS, CHUNK = 100_000, 20, 1 << 16


def as_rows(pixels):
    return np.ascontiguousarray(pixels.T, np.float32)


def sample(path):
    with rasterio.open(path) as image:
        step = max(1, int((image.width * image.height / SAMPLE) ** 0.5))
        if not image.compression:
            pixels = image.read(out_shape=(image.height // step, image.width // step)).reshape(image.count, -1)
            return as_rows(pixels[:, pixels.all(0)])
        rows, width, height = image.block_shapes[0][0], image.width, image.height

    def thinned(top):  # a decimated read would decode every tile in one thread
        with rasterio.open(path) as image:
            strip = image.read(window=((top, min(top + rows, height)), (0, width)))
        return strip[:, ::step, ::step].reshape(len(strip), -1)

    with ThreadPoolExecutor(CORES) as pool:
        pixels = np.hstack(list(pool.map(thinned, range(0, height, rows))))
    return as_rows(pixels[:, pixels.all(0)])


def training(path, labels_path):
    """The pixels of each class, as rows."""
    found = {}
    with rasterio.open(path) as image, rasterio.open(labels_path) as labels:
        for _, window in labels.block_windows(1):
            if (numbers := labels.read(1, window=window)).any():
                pixels = image.read(window=window)
                for number in np.unique(numbers[numbers > 0]):
                    found.setdefault(number, []).append(pixels[:, numbers == number].T)
    return [np.vstack(found[number]) for number in sorted(found)]


def on_valid(predict):
    def label(pixels):
        labels, valid = np.zeros(pixels.shape[1], np.uint8), pixels.all(0)
        if valid.any():
            labels[valid] = 1 + predict(as_rows(pixels.compress(valid, axis=1)))
        return labels

    return label


def floor(path, _):
    return lambda pixels: pixels[0].astype(np.uint16) >> (4 if pixels.itemsize == 1 else 8)


def faiss_kmeans(path, classes):
    import faiss

    rows = sample(path)
    model = faiss.Kmeans(rows.shape[1], int(classes), niter=ITERATIONS, seed=1, max_points_per_centroid=len(rows))
    model.train(rows)
    return on_valid(lambda rows: model.index.search(rows, 1)[1][:, 0])


def sklearn_kmeans(path, classes):
    from sklearn.cluster import KMeans

    return on_valid(KMeans(int(classes), n_init=1, max_iter=ITERATIONS, random_state=0).fit(sample(path)).predict)


def faiss_mindist(path, labels):
    import faiss

    means = np.float32([group.mean(0) for group in training(path, labels)])
    index = faiss.IndexFlatL2(means.shape[1])
    index.add(means)
    return on_valid(lambda rows: index.search(rows, 1)[1][:, 0])


def sklearn_maxlik(path, labels):
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    groups = training(path, labels)
    model = QuadraticDiscriminantAnalysis(priors=np.full(len(groups), 1 / len(groups)))
    numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return on_valid(model.fit(np.vstack(groups).astype(float), numbers).predict)


def sklearn_forest(path, labels):
    from sklearn.ensemble import RandomForestClassifier

    groups = training(path, labels)
    numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return on_valid(RandomForestClassifier(100, random_state=0).fit(np.vstack(groups), numbers).predict)


def numpy_parallelepiped(path, labels):
    """The last box wins, which is less work than settling overlaps."""
    boxes = [(group.min(0)[:, None], group.max(0)[:, None]) for group in training(path, labels)]

    def label(pixels):
        labels = np.zeros(pixels.shape[1], np.uint8)
        for number, (low, high) in enumerate(boxes, 1):
            labels += ((pixels >= low) & (pixels <= high)).all(0).view(np.uint8) * (np.uint8(number) - labels)
        return labels

    return label


def main(peer, path, out, argument):
    label, local = globals()[peer](path, argument), threading.local()

    def strip(window):
        local.image = getattr(local, "image", None) or rasterio.open(path)
        pixels = local.image.read(window=window)
        flat, labels = pixels.reshape(len(pixels), -1), np.empty(pixels[0].size, np.uint8)
        for start in range(0, len(labels), CHUNK):
            labels[start : start + CHUNK] = label(flat[:, start : start + CHUNK])
        return labels.reshape(pixels[0].shape)

    with rasterio.open(path) as image:
        rows = max(256, image.block_shapes[0][0])
        windows = [((top, min(top + rows, image.height)), (0, image.width)) for top in range(0, image.height, rows)]
        grid = image.width, image.height, 1, image.crs, image.transform
    options = {"tiled": True, "compress": "deflate", "zlevel": 1, "num_threads": CORES}
    with rasterio.open(out, "w", "GTiff", *grid, "uint8", 0, **options) as target, ThreadPoolExecutor(CORES) as pool:
        for window, labels in zip(windows, pool.map(strip, windows)):
            target.write(labels, 1, window=window)


if __name__ == "__main__":
    with rasterio.Env(GDAL_CACHEMAX=256 << 20):
        main(*sys.argv[1:])
