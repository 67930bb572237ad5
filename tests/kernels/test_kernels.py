"""Every kernel, compiled, against its own source run as plain and bounds-checked Python."""

import importlib
import pkgutil
from dataclasses import replace

import numpy as np
import pytest

import isoclass.kernels
from isoclass.kernels import (
    chi_square,
    colours,
    context,
    corrections,
    counts,
    flood,
    hills,
    histogram,
    leaders,
    levels,
    linear,
    mixture,
    pieces,
    posteriors,
    quantiles,
    relabel,
    seeding,
    soft,
    spans,
    texture,
    unpack,
)
from isoclass.kernels import pixels as moving
from isoclass.kernels.decide import Discriminant, Metric, decide

TYPES = ["uint8", "int16", "uint16", "int32", "float32", "float64"]
TOLERANCES = {4: {"rtol": 1e-4, "atol": 1e-5}, 8: {"rtol": 1e-9, "atol": 1e-9}}  # fused multiply-adds round less often
MODULES = [
    importlib.import_module(f"isoclass.kernels.{m.name}") for m in pkgutil.iter_modules(isoclass.kernels.__path__)
]
KERNELS = {
    f"{module.__name__.rpartition('.')[2]}.{name}": (module, name)
    for module in MODULES
    for name, value in vars(module).items()
    if hasattr(value, "__wrapped__")
}


class Case:
    """Random pixels, in counts on both sides of a whole number of lanes."""

    def __init__(self, seed, dtype):
        self.random = random = np.random.default_rng(seed)
        self.bands, self.classes = int(random.integers(1, 11)), int(random.integers(1, 6))
        self.count = int(random.choice([1, 31, 32, 33, 64, 97, 150]))
        self.pixels = random.uniform(0, 200, (self.bands, self.count)).astype(dtype)
        self.bytes = self.pixels.astype(np.uint8)
        self.valid = random.random(self.count) < 0.8
        self.labels = random.integers(0, self.classes + 1, self.count).astype(np.uint8)
        self.centres = random.uniform(0, 200, (self.classes, self.bands))
        self.scales = random.uniform(0.5, 2, self.bands)
        self.map = random.choice([0, 1, 2, 9, 255], random.integers(5, 12, 2)).astype(np.uint8)

    def discriminant(self, metric):
        own = self.classes if metric == Metric.GAUSSIAN else 1
        whitening = np.tril(self.random.normal(size=(own, self.bands, self.bands)))
        ids, penalties = np.arange(1, self.classes + 1), self.random.random(self.classes)
        return Discriminant(ids, self.centres, self.scales, metric, whitening, penalties, offsets=self.scales)


def deciding(case):
    boxes = np.stack([case.centres - 130, case.centres + 130], -1)
    metric = case.random.choice(list(Metric))
    for rule in case.discriminant(Metric(metric)), replace(case.discriminant(Metric.ORDER), boxes=boxes):
        decide(rule, case.pixels, case.valid, with_distances=True)


def screening(case):
    for metric in Metric.SQUARED, Metric.GAUSSIAN:
        if screen := case.discriminant(metric).screen:
            screen.label(case.bytes, case.valid, np.empty((0, 0, 0), np.uint8))
    boxed = replace(case.discriminant(Metric.SQUARED), boxes=np.stack([case.centres - 130, case.centres + 130], -1))
    if boxed.screen:
        labels, doubtful, overlaps = boxed.screen.label(case.bytes, case.valid, boxed.boxes_as(case.bytes.dtype))
        exact = decide(boxed, case.bytes, case.valid)
        assert overlaps == exact.in_several_boxes and set(np.flatnonzero(labels != exact.labels)) <= set(doubtful)


def mixing(case):
    random, rows = case.random, 8
    weights, centres = random.normal(size=(case.classes, 6)), random.normal(size=(5, 3))
    layers = mixture.Layers.of(case.centres[0], random.normal(size=(3, case.bands)) / 99, centres, weights, np.ones(2))
    shape = case.bands, rows, case.count % 40 + 7
    pixels, valid = np.resize(case.pixels, shape), np.resize(case.valid, shape[1:])
    own = layers.planes(pixels, valid)
    layers.add_opinion(own, pixels[:, ::-1], valid)
    members = random.integers(0, case.classes, 5)
    corrections.correct(layers, own, pixels, valid, centres, random.uniform(0.1, 3, 5), members)
    context.spread(own, case.classes, 2)
    ids = np.arange(1, case.classes + 1)
    context.choose(own, case.bands % 3, random.random(case.classes), ids, 0.3, random.choice([0, 1, case.classes]))


def measuring(case):
    stride = 1 + case.bands % 2
    shape = case.bands, 16, case.count % 40 + 1 + 14 * stride
    projection = case.random.normal(size=(case.classes, case.bands)) / 999
    pixels = case.random.uniform(0, 200, shape).astype(case.pixels.dtype)
    texture.measure(pixels, np.resize(case.valid, shape[1:]), case.centres[0], projection, stride)


def cells(case):
    table = histogram.Histogram(histogram.Histogram.multipliers_for(64, case.bands))
    table.add_pixels(case.bytes, np.ones(case.count, bool))
    table.labelled(np.arange(len(table)) % 7 + 1).look_up(case.bytes[:, ::-1] // 2, case.valid)
    table.hand_to_denser_neighbours()


def landscape(case):
    coordinates, heights = np.unique(case.random.integers(0, 7, (90, 2), np.uint8), axis=0, return_counts=True)
    found = hills.find_hills(coordinates, heights)
    hills.join_hills(found, found.peaks > 3, 4)


def weighing(case):
    counts.weigh_labels(case.map, np.array([0, 2, case.map.shape[1]]), case.random.random((len(case.map), 3)))


def unpacking(case):
    stored = case.random.integers(0, 200, (4, case.count + 1, 130)).astype(case.pixels.dtype)
    larger = np.zeros((2, 5, case.count + 3), stored.dtype)
    wanted = stored[:3, :-1, [7, 2]].transpose(2, 0, 1)
    if stored.dtype.kind != "f":
        wanted = wanted.cumsum(axis=2, dtype=stored.dtype)
    unpack.unpack(stored, [7, 2], larger[:, 1:4, 2:-1], are_differences=stored.dtype.kind != "f")
    assert np.array_equal(larger, np.pad(wanted, ((0, 0), (1, 1), (2, 1))))


def clearing(case):
    moving.clear_nodata(case.pixels, case.scales > 0.7, case.pixels[:, 0].copy(), case.valid)


def resampling(case):
    for columns in np.arange(2 * case.count - 1) // 2, case.random.integers(0, case.count, 9):
        moving.resample(case.pixels, np.arange(case.bands)[::-1].copy(), columns, np.empty((case.bands, len(columns))))


def following(case):
    leaders.follow(case.pixels, 0, case.scales, case.centres, np.ones(case.classes), 120, 40)


def merging(case):
    is_seen = case.random.random((7, case.count)) < 0.5
    stack = np.resize(case.pixels, (2, 7, case.count))
    quantiles.quantiles(stack, is_seen, np.array([0, 1, 4, 7]), np.array([0.25, 0.5]))


def pasting(case):
    stack = np.zeros((case.bands, 2, 3, case.count + 2), case.pixels.dtype)
    pieces.paste(np.stack([case.pixels * 0, case.pixels], axis=1), 1, case.valid[None], stack, 1, (1, 2))


def warping(case):
    rows, columns = np.indices((3, 70))
    runs, is_inside = pieces.find_runs(columns - 2.5, rows + columns / 50, (1, 0, 60, 4))
    planes = np.resize(case.pixels, (2, 240))
    expected = planes[:, ((rows + columns // 50) * 60 + columns - 4)[is_inside]]
    assert np.array_equal(pieces.gather(planes, runs, 210)[:, is_inside.ravel()], expected)


TABLE = {
    "chi_square._tail": lambda c: chi_square.chi_square_tail(c.random.random(c.count) * 30, c.valid, c.bands),
    "colours._recall": lambda c: colours.ColourTable().recall(np.resize(c.bytes, (3, c.count)), c.valid),
    "counts._count": lambda c: counts.count_labels(c.map),
    "counts._count_pairs": lambda c: counts.count_pairs(c.bytes[0], c.labels, c.random.random(c.count)),
    "counts._count_in_spans": lambda c: counts.count_in_spans(c.labels, np.array([[1, 0, c.count], [0, 1, c.count]])),
    "counts._spread": lambda c: counts.spread_by_label(c.pixels, c.labels, c.centres, c.scales),
    "counts._sum": lambda c: counts.sum_by_label(c.pixels, c.labels, c.classes),
    "counts._weigh": weighing,
    "decide._decide": deciding,
    "flood._flood": lambda c: flood.flood(c.map < 9, 2, 3, 30, bool(c.bands % 2)),
    "hills._climb hills._borders hills._join adjacency._walk": landscape,
    "histogram._add_pixels histogram._add_cells histogram._label hand_over._hand_over": cells,
    "leaders._follow": following,
    "levels._count": lambda c: levels.Binning.spanning(90, 110).occupied(c.pixels[0], c.valid),
    "linear._project": lambda c: linear.project(c.pixels, c.valid, c.scales, c.centres),
    "linear._stretch": lambda c: linear.stretch(c.pixels, c.valid, c.scales, c.scales * 90),
    "mixture._probabilities context._spread context._choose corrections._correct": mixing,
    "pieces._convert": lambda c: pieces.convert(c.pixels, c.scales, -50 * c.scales, np.dtype(np.uint8)),
    "pieces._find_runs pieces._gather": warping,
    "pieces._paste": pasting,
    "pixels._resample": resampling,
    "pixels._clear_nodata": clearing,
    "pixels._jittered": lambda c: moving.jittered_positions(c.scales[0] * 4, 90, range(3, 9), range(10, 70)),
    "pixels._level": lambda c: moving.level_pixels(c.pixels // 100, np.arange(min(c.bands, 3)), c.valid),
    "posteriors._log_odds": lambda c: posteriors.posteriors(c.discriminant(Metric.GAUSSIAN), c.pixels, c.valid),
    "quantiles._quantiles": merging,
    "relabel._commonest": lambda c: relabel.commonest(c.map, 3 + c.bands % 2 * 2, bool(c.classes % 2)),
    "relabel._translate": lambda c: relabel.translate(c.map, c.random.permutation(256).astype(np.uint8)),
    "screen._screen": screening,
    "seeding._spread_out": lambda c: seeding.spread_out(c.pixels, c.scales, c.classes, c.random),
    "soft._memberships": lambda c: soft.memberships(c.pixels, c.valid, c.centres, c.scales, 1.25),
    "soft._pull": lambda c: soft.pull(c.pixels, c.valid, c.centres, c.scales, soft.Weighting(1.5, 0.75, 2)),
    "spans._cross": lambda c: spans.row_crossings(c.random.normal(9, 9, (9, 2)), np.array([[0, 9, 5]]), (2, 3, 9, 8)),
    "spans._paint": lambda c: spans.paint_spans(c.labels.copy(), np.array([[1, 0, c.count], [7, 1, c.count]])),
    "texture._measure": measuring,
    "unpack._unpack": unpacking,
}


def test_the_table_has_every_kernel():
    assert set(" ".join(TABLE).split()) == set(KERNELS)


@pytest.mark.parametrize("names", TABLE)
def test_compiled_kernels_do_what_their_source_says(names, monkeypatch):
    called = set()

    def both(name, compiled):
        def call(*arguments):
            copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
            with np.errstate(all="ignore"):
                expected = compiled.__wrapped__(*copies)
            result = compiled(*arguments)
            assert result == (expected or 0)
            for ours, theirs in zip(arguments, copies):
                if isinstance(ours, np.ndarray) and ours.dtype.kind == "f":
                    np.testing.assert_allclose(ours, theirs, **TOLERANCES[ours.itemsize])
                else:
                    np.testing.assert_array_equal(ours, theirs)
            called.add(name)
            return result

        return call

    for name in names.split():
        monkeypatch.setattr(*KERNELS[name], both(name, getattr(*KERNELS[name])))
    for seed, dtype in enumerate(TYPES):
        TABLE[names](Case([seed, len(names)], dtype))
    assert called == set(names.split())


@pytest.mark.parametrize("metric", [Metric.SQUARED, Metric.POOLED, Metric.GAUSSIAN])
@pytest.mark.parametrize(
    ("bands", "offset", "spread"), [(3, 0, 9), (6, 60_000, 40), (13, 1e6, 9), (40, 0, 1e-12), (3, 0, 1e30)]
)
def test_the_screen_never_disagrees_with_float64(metric, bands, offset, spread):
    """Near twins among the classes, and pixels on a lattice, make many scores all but equal."""
    random, count = np.random.default_rng(bands), 20_000
    pixels = (offset + random.integers(0, 9, (bands, count)) * spread / 9).astype(np.float32)
    means = pixels[:, :7].T.astype(np.float64)
    means[1] = means[0] + spread * 1e-7
    whitening = np.tril(random.normal(size=(7, bands, bands))) / spread
    whitening[1] = whitening[0]
    if metric != Metric.GAUSSIAN:
        whitening[:] = whitening[0] if metric == Metric.POOLED else np.eye(bands)
    centres, penalties = np.einsum("kij,kj->ki", whitening, means), np.r_[0, 0, random.random(5)]
    own = whitening if metric == Metric.GAUSSIAN else whitening[:1]
    rule, valid = Discriminant(np.arange(1, 8), centres, np.ones(bands), metric, own, penalties), np.ones(count, bool)
    labels, doubtful, _ = rule.screen.label(pixels, valid, rule.boxes_as(pixels.dtype))
    is_sure = ~np.isin(np.arange(count), doubtful)
    assert (labels[is_sure] == decide(rule, pixels, valid, with_distances=True).labels[is_sure]).all()
    assert len(doubtful) and (is_sure.mean() > 0.3 or spread > 1e20)


@pytest.mark.parametrize(
    "call",
    [
        lambda c: Discriminant(np.arange(c.classes), c.centres, c.scales, Metric.GAUSSIAN),
        lambda c: decide(c.discriminant(Metric.SQUARED), c.pixels[1:], c.valid),
        lambda c: decide(c.discriminant(Metric.SQUARED), c.pixels, c.valid[1:]),
        lambda c: counts.count_in_spans(c.labels, np.array([[0, 0, c.count + 1]])),
        lambda c: counts.sum_by_label(c.pixels, c.labels.astype(np.int16), c.classes),
        lambda c: flood.flood(c.map < 9, 20, 0, 5, False),
        lambda c: linear.project(c.pixels, c.valid, c.scales[1:], c.centres),
        lambda c: relabel.translate(c.map, np.zeros(10, np.uint8)),
        lambda c: soft.memberships(c.pixels, c.valid, c.centres[:, 1:], c.scales, 1),
    ],
)
def test_arrays_that_would_be_read_out_of_bounds_are_refused(call):
    with pytest.raises(ValueError):
        call(Case(1, "uint8"))
