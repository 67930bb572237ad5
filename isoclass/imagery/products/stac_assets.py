"""The assets of a STAC item: where each one is, and what the item says of its bands."""

import os
import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from isoclass.addresses import public_name
from isoclass.imagery.products.product import Layer
from isoclass.io import remote
from isoclass.io.gdal_names import gdal_name
from isoclass.runtime import system

Json = dict[str, Any]

_SERVERS = ("http://", "https://", "s3://", "gs://", "az://")


class Asset(NamedTuple):
    """One file of an item."""

    key: str
    file: str  # its name, without any folder or query
    address: str
    refusal: str  # why it may not be read, if it may not
    roles: list[str]
    bands: list[Json]  # the fields of each band over those of the asset, without prefixes such as eo:

    def layer(self, name: str, band: int = 1) -> Layer:
        """Return one of its bands, as the product's layer of this name."""
        fields = self.bands[0]
        named = re.search(r"_(\d+)m\.", self.file)
        if named:
            resolution = named[1]
        else:
            resolution = fields.get("spatial_resolution") or fields.get("gsd") or 0
        name_for_gdal = self.address
        if not self.refusal:  # On Windows, even looking for a path such as \\host\share logs in to that host.
            name_for_gdal = gdal_name(self.address)
        return Layer(name, self.address, name_for_gdal, float(resolution), band, self.refusal)


def read_assets(item: Json, home: str) -> list[Asset]:
    """Return the assets of the item that was found at `home`, with JPEG 2000, which is slow to read, last.

    One that is described wrongly is left out, since it may well not be needed.
    """
    assets = []
    for key, fields in item["assets"].items():
        try:
            assets.append(_asset(key, fields, item["properties"], home))
        except (ValueError, LookupError, TypeError, AttributeError):
            continue
    return sorted(assets, key=lambda asset: asset.file.lower().endswith(".jp2"))


def unprefixed(fields: Json) -> Json:
    """Return the fields without their extensions' prefixes. A core field wins over an extension's of its name."""
    extensions = {key.rpartition(":")[2]: value for key, value in fields.items() if ":" in key}
    core = {key: value for key, value in fields.items() if ":" not in key}
    return extensions | core


def _asset(key: str, fields: Json, properties: Json, home: str) -> Asset:
    """Describe one asset, and resolve its address. An item on a server may not name a local file."""
    href = public_name(fields["href"])
    file = os.path.basename(href.partition("?")[0])
    refusal = ""
    if remote.is_remote(home):
        address = remote.resolved(home, fields["href"])
        if not address.startswith(_SERVERS):
            refusal = f"{home} is on a server, and names {address}, which is not; only a local item may name files"
    else:
        address = _from_local_item(os.path.dirname(home), href, file)
    return Asset(key, file, address, refusal, list(fields.get("roles") or ()), _bands(fields, properties))


def _from_local_item(folder: str, href: str, file: str) -> str:
    """Return where an asset of a local item is. A copy beside the item spares a download."""
    if remote.is_remote(href):
        beside = os.path.join(folder, file)
        has_date = re.search(r"\d{7}", file)  # such a name is this scene's alone, so a file that has it is a copy
        if has_date and os.path.isfile(beside):
            return beside
        return href
    path = os.path.normpath(os.path.join(folder, system.without_file_scheme(href)))
    if os.path.exists(path):
        return path
    return unquote(path.partition("?")[0])


def _bands(asset: Json, properties: Json) -> list[Json]:
    """Return the fields of each band of an asset.

    STAC 1.1 has one list of bands, and 1.0 two. Before those, an asset counted through the item's list.
    """
    lists = [asset[key] for key in ("bands", "eo:bands", "raster:bands") if asset.get(key)]
    count = max(map(len, lists), default=1)
    bands = [unprefixed(asset) for _ in range(count)]
    for entries in lists:
        for band, entry in zip(bands, entries):
            if isinstance(entry, int):
                entry = unprefixed(properties)["bands"][entry]
            band |= unprefixed(entry)
    return bands
