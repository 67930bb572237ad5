"""A cloud mask that is one of a scene's own bands, as in a cube that has SCL among its variables."""

import numpy as np

from isoclass.errors import FileError
from isoclass.imagery.masks.clouds import CLEAR, CLOUD, FOREIGN, state_table
from isoclass.imagery.masks.user import check_bits, kept_by
from isoclass.imagery.stored import BandReader, StoredBand
from isoclass.io.raster.window import Window
from isoclass.io.request import MaskRequest
from isoclass.kernels.relabel import translate


class OwnBandMask:
    """Reads a band by the values and bits of a request, or without any, by the band's known coding."""

    def __init__(self, scene_name: str, band: StoredBand, reader: BandReader, request: MaskRequest) -> None:
        self.name = f"{band.info.name} of {scene_name}"
        check_bits(self.name, band.dtype, request.bits)
        self._band = band
        self._reader = reader
        self._request = request

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return where it is clear, and where there is cloud."""
        (values,), _ = self._reader.read(window, at, keep)
        request = self._request
        is_data = np.isfinite(values)
        nodata = self._band.nodata
        if nodata is not None and nodata not in request.values:
            is_data &= values != nodata
        if request.values or request.bits:
            is_clear = kept_by(values, is_data, request.values, request.bits)
            return is_clear, is_data & ~is_clear

        coding = self._band.quality
        assert coding
        is_data |= values == 0  # Some codings use it for clear ground, whatever is declared.
        given = np.where(is_data, values, 0)
        codes = given.astype(np.uint16)
        states = translate(codes, state_table(coding, None))
        if (states == FOREIGN).any() or (codes != given).any():
            raise FileError(
                f"{self.name} is not coded as {coding.name}; "
                f"give `mask={self._band.info.name}`, with its clear values as `mask_values`"
            )
        return is_data & (states == CLEAR), is_data & (states == CLOUD)

    def files(self) -> set[str]:
        """Return no files, since they are the scene's own."""
        return set()

    def close(self) -> None:
        """Do nothing, since its files are the scene's own."""
