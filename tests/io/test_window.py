"""Windows agree with the sets of their pixels."""

from itertools import product

from isoclass.io.raster.window import Window


def pixels(window):
    return set(product(window.rows, window.columns))


def test_intersection_and_containment():
    fixed = Window(2, 1, 3, 2)
    for other in map(Window._make, product(range(7), range(5), range(5), range(4))):
        shared = pixels(fixed) & pixels(other)
        assert pixels(fixed.intersection(other)) == shared
        assert fixed.intersection(other).size == len(shared)
        assert fixed.contains(other) == (bool(shared) and shared == pixels(other))


def test_strips_cover_a_window_from_the_top_down():
    window = Window(2, 1, 3, 5)
    assert window.strips(2) == [(2, 1, 3, 2), (2, 3, 3, 2), (2, 5, 3, 1)]
    assert window.strips(9) == [window]
    assert window.strips(0) == window.strips(1)
