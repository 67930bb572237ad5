"""Hash sites that were given as an object, so that a map is not assessed by the sites that trained it."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from isoclass.io.raster.lineage import DIGEST_LENGTH
from isoclass.runtime.parallel import Resources
from isoclass.sites.code_raster import CodeRaster

if TYPE_CHECKING:
    from isoclass.io.vector.layers import Layer


def digest_of_content(content: "CodeRaster | list[Layer]") -> str:
    """Return a short hash of a raster's values, or of the geometries in some layers."""
    if isinstance(content, CodeRaster):
        pieces = _raster_bytes(content)
    else:
        pieces = _geometry_bytes(content)
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()[:DIGEST_LENGTH]


def _raster_bytes(raster: CodeRaster) -> Iterator[bytes]:
    stored = raster.laid_on(raster.own_grid)
    for window in stored.own_windows(Resources.serial()):
        values, is_present = stored.read(window)
        yield values.tobytes()
        yield is_present.tobytes()


def _geometry_bytes(layers: "list[Layer]") -> Iterator[bytes]:
    for layer in layers:
        for geometry in layer.geometries:
            if geometry is not None:
                yield geometry.wkb
