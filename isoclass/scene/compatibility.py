"""Check that stored statistics suit a scene: the same bands, and values of the same order."""

from collections.abc import Sequence

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.grid import Window
from isoclass.runtime import journal
from isoclass.scene.bands import matching_order
from isoclass.scene.sampling import draw_sample
from isoclass.scene.scene import Scene
from isoclass.stats.signatures import BandName

FAR_APART = 30  # a ratio that cloud or open sea alone does not reach
GLANCE = 10_000  # pixels


def match_scene(scene: Scene, path: str, bands: Sequence[BandName], typical: np.ndarray) -> None:
    """Put the scene's bands in the stored order. `typical` holds stored magnitudes, a row per class."""
    order = matching_order(scene.band_names, bands, scene.name, path)
    if order != sorted(order):
        scene.reorder(order)
        journal.note(f"the bands are put in the order of {path}: {', '.join(scene.band_titles)}")
    windows = scene.windows()
    middle = min(
        windows, key=lambda w: abs(w.top + w.height / 2 - scene.grid.height / 2) + abs(w.left - scene.grid.width / 2)
    )
    (glance,) = scene.map(_glance, "Checking", [middle])
    if glance.size and not _far_apart(glance, typical):
        return
    pixels, _ = draw_sample(scene, GLANCE)
    if _far_apart(pixels, typical):
        raise FileError(
            f"{path} is for values of about {typical.min():.4g} to {typical.max():.4g}, but {scene.name} holds "
            f"{pixels.min():.4g} to {pixels.max():.4g}; convert the image to the same units, or train on it"
        )


def _glance(scene: Scene, window: Window) -> np.ndarray:
    return scene.read(window, np.arange(0, window.size, window.size // GLANCE + 1), keep=True).valid_pixels()


def _far_apart(pixels: np.ndarray, typical: np.ndarray) -> bool:
    stored, seen = np.abs(typical).max(1), np.sort(np.abs(pixels.astype(np.float64)).max(0))
    low, high = seen[len(seen) // 100], seen[-1 - len(seen) // 100]
    is_darker = high * FAR_APART < stored.min() or (high * 3 < stored.min() and high * 5 * FAR_APART < stored.max())
    return bool(stored.max() > 0 and (is_darker or low > FAR_APART * stored.max()))
