"""The variables of a netCDF or Zarr cube, each of which GDAL opens as an image of its own."""

from isoclass.io.gdal_names import gdal_name
from isoclass.io.paths import SEPARATORS
from isoclass.io.raster.byte_ranges import vsi_name
from isoclass.io.raster.cubes.multidim import open_arrays

DRIVERS = {".nc": "netCDF", ".nc4": "netCDF", ".cdf": "netCDF", ".zarr": "Zarr"}  # by the ending of the name


def variables_of(path: str) -> list[str]:
    """Return GDAL's names for the variables of a cube that have the most dimensions, or none for any other file.

    The rest are coordinates, or layers that do not change with time.
    """
    name = path.lower().rstrip(SEPARATORS)
    drivers = [driver for ending, driver in DRIVERS.items() if name.endswith(ending)]
    if not drivers or name.startswith(("netcdf:", "zarr:", "hdf5:", "vrt:")):
        return []
    (driver,) = drivers
    try:
        with open_arrays(vsi_name(gdal_name(path)), driver) as file:
            ranks = {array: len(description.get("dimensions", ())) for array, description in file.arrays.items()}
    except OSError:  # Opening it as an image will say why.
        return []
    highest = max(ranks.values(), default=0)
    if highest < 2:
        return []
    return [f'{driver.upper()}:"{path}":{array}' for array, rank in sorted(ranks.items()) if rank == highest]
