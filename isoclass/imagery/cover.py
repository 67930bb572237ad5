"""How much of a source its masks and clouds cover, and why nothing is left."""

from isoclass.errors import NoValidPixel
from isoclass.imagery.gaps import large_gaps
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window


def has_valid_pixel(source: Source) -> bool:
    """Return whether any pixel is valid. The middle one usually shows that one is."""
    middle = Window(source.extent.width // 2, source.extent.height // 2, 1, 1)
    return any(source.read(window, keep=True).valid.any() for window in [middle, *source.from_the_middle()])


def is_wholly_masked(source: Source) -> bool:
    """Return whether the source has data, all of which the user's masks and its clouds hide."""
    return _hides_everything(source, source.unmasked())


def is_all_cloud(source: Source) -> bool:
    """Return whether the source has data inside the user's masks, all of which is under cloud."""
    return _hides_everything(source, source.with_clouds_kept())


def _hides_everything(source: Source, uncovered: Source) -> bool:
    """Return whether `source` has no valid pixel, although `uncovered`, which is it with fewer masks, has one."""
    if uncovered is source:
        return False
    return not has_valid_pixel(source) and has_valid_pixel(uncovered)


def cloud_share(source: Source) -> float:
    """Return the share of the ground inside the user's masks that is under cloud, from 0 to 1."""
    if source.with_clouds_kept() is source:
        return 0.0
    cloud_count = 0
    clear_count = 0
    for window in source.windows():
        cloud, clear = source.count_cloud(None, window)
        cloud_count += cloud
        clear_count += clear
    return cloud_count / max(cloud_count + clear_count, 1)


def why_nothing_is_valid(source: Source) -> NoValidPixel:
    """Return the error for a source with no valid pixel, which names the likeliest cause."""
    name = source.name
    if is_all_cloud(source):
        where = ""
        if source.extent != source.whole or source.provenance.masks:
            where = " where it is to be classified"
        return NoValidPixel(f"{name} is all cloud{where}; choose another date, or go on with `keep_clouds`")

    empty = source.empty_bands()
    if 0 < len(empty) < len(source.bands):
        titles = ", ".join(source.band_titles[position] for position in empty)
        return NoValidPixel(f"{name} has no valid pixel in {titles}; classify and train without, by `bands`")

    if source.provenance.merger and not source.provenance.further_layers:
        return NoValidPixel(
            f"{name} has no valid pixel, since no scene is clear anywhere in it; "
            "add scenes or dates, and check `mask` and `mask_values`"
        )
    description = large_gaps(source)
    if description:
        return NoValidPixel(f"{name} has no valid pixel: {description}")
    return NoValidPixel(f"{name} has no valid pixel to work on; check `nodata`, `mask` and the window")
