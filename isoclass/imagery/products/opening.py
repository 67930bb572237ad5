"""Find the product that a path stands for."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from isoclass.bands.info import BandInfo
from isoclass.errors import FileError
from isoclass.imagery.products.hls import read_hls
from isoclass.imagery.products.landsat import read_landsat
from isoclass.imagery.products.metadata import fetch, understood
from isoclass.imagery.products.product import Product
from isoclass.imagery.products.sentinel2 import read_sentinel2
from isoclass.imagery.products.stac import read_item
from isoclass.imagery.products.stac_search import is_search, read_search
from isoclass.imagery.sensors import ARCHIVE
from isoclass.io import remote
from isoclass.io.package import Member, archive_members, folder_members
from isoclass.io.paths import with_slashes

# A mark is a file whose name shows that a product is there: Landsat's or Sentinel-2's metadata, or any file of HLS.
# Marks that share a folder and a product's name are one product's.
_MARK = re.compile(
    r"(?:.*/)?(?:"
    r"(?P<landsat>[^/]+)_MTL\.(?:txt|xml|json)"
    r"|[^/]*MTD_MSIL(?:1C|2A)\.xml"
    r"|(?P<hls>HLS\.[LS]30\.T\w{5}\.\d{7}T\d{6}\.v2\.\d)\..*"
    r")",
    re.IGNORECASE,
)
MAX_SEARCH_BYTES = 64 << 20
SAFE_DEPTH = 4  # folders between a Sentinel-2 product's metadata and its bands


def open_products(path: str) -> list[Product]:
    """Open the product that a folder, an archive, a metadata file or a STAC item stands for, or those of a search.

    Return none for a path that does not exist, and for a folder or a JSON file that is no product, which GDAL may still
    read.
    """
    is_mark = bool(_MARK.fullmatch(with_slashes(path)))
    is_manifest = path.endswith("manifest.safe")
    is_archive = bool(ARCHIVE.search(path))
    if remote.is_remote(path):
        if is_mark or is_manifest or is_archive:
            raise FileError(f"{path} is a product on a server; download it, or give the address of its STAC item")
    elif not os.path.exists(path):
        return []
    with understood(path):
        if os.path.isdir(path):
            return _in_folder(path)
        if is_archive:
            return [_in_archive(path)]
        if is_mark:
            return [_beside_mark(path, path)]
        if is_manifest:
            return _in_folder(os.path.dirname(path) or ".")
        return _in_json(path)


def band_in_product(path: str) -> tuple[Product, BandInfo] | None:
    """Return the product whose metadata lies beside or above a band's file, and what that says of the band."""
    path = os.path.abspath(path)
    for mark in filter(os.path.isfile, _possible_marks(path)):
        with suppress(FileError), understood(mark):  # without its metadata, the file is an image like any other
            product = _beside_mark(mark, mark)
            for layer in product.layers:
                is_this_file = os.path.normcase(layer.gdal_name) == os.path.normcase(path)
                if is_this_file and layer.name in product.bands:
                    return product, product.bands[layer.name]
            return None
    return None


def _possible_marks(band_path: str) -> list[str]:
    """Return the paths at which the mark of a band file's product would lie, whether or not they exist."""
    folder, file = os.path.split(band_path)
    if _MARK.fullmatch(file):
        return [band_path]
    name = re.sub(r"(_S[RT])?_B\w+\.\w+$", "", file, flags=re.IGNORECASE)
    marks = [os.path.join(folder, f"{name}_MTL.{form}") for form in ("txt", "xml", "json")]
    granules = os.path.normcase(band_path).find(os.path.normcase("/GRANULE/"))
    if granules >= 0:
        top = band_path[: granules + 1]
        marks += [f"{top}MTD_MSIL1C.xml", f"{top}MTD_MSIL2A.xml"]
    return marks


def _in_json(path: str) -> list[Product]:
    """Open the STAC item in a JSON file, or the items of a search. Other STAC documents are refused."""
    fetched = fetch(path, MAX_SEARCH_BYTES)
    if fetched.content.lstrip().startswith(b"<"):
        raise FileError(f"{path} gives a web page or XML, and not a STAC item; check the address and its credentials")
    document = json.loads(fetched.content)
    if not isinstance(document, dict):
        return []
    if "assets" in document and document.get("type") == "Feature":
        products = [read_item(path, document, fetched.address)]
    elif is_search(document):
        products = read_search(path, document, fetched.address)
    elif "stac_version" in str(document):
        raise FileError(f"{path} is a STAC catalogue, and not an item; give its items, or a saved search")
    else:
        products = []
    return [replace(product, metadata=(path,)) for product in products]


def _in_folder(path: str) -> list[Product]:
    """Open the one product that is in a folder, or else one level below it, or else the folder's STAC item."""
    at_the_top = folder_members(path, 0)
    members = at_the_top
    if not any(map(_MARK.fullmatch, members)):
        members = folder_members(path, 1)
    mark = _only_mark(path, members, "name one of them, or its MTL file, or give them all with `composite=median`")
    if mark:
        return [_beside_mark(path, members[mark].path)]
    documents = [member.path for name, member in at_the_top.items() if name.lower().endswith(".json")]
    if len(documents) == 1:
        return _in_json(documents[0])
    return []


def _beside_mark(path: str, mark_path: str) -> Product:
    """Open the product whose files lie in the folder of this mark. Messages call it by `path`."""
    folder, mark = os.path.split(mark_path)
    depth = 0
    if "MTD_MSIL" in mark.upper():
        depth = SAFE_DEPTH
    members = folder_members(folder, depth)
    metadata = tuple(member.path for name, member in members.items() if _MARK.fullmatch(name))
    return replace(_read(path, mark, members), metadata=metadata)


def _is_metadata(name: str) -> bool:
    """Return whether a file marks a product and must be read. HLS is marked by its images."""
    return bool(_MARK.fullmatch(name)) and "HLS." not in name


def _in_archive(path: str) -> Product:
    """Open the one product in a zip or tar archive, from the folder that holds its metadata."""
    members = archive_members(path, _is_metadata)
    mark = _only_mark(path, members, "unpack it, and name one of them")
    if not mark:
        prefix = "/vsizip" if path.lower().endswith(".zip") else "/vsitar"
        example = next((name for name in members if name.lower().endswith(remote.IMAGE_SUFFIXES)), "IMAGE.tif")
        raise FileError(
            f"{path} holds no product that isoclass knows, which are Landsat Collection 2, Sentinel-2 and HLS; "
            f"name the images in it, as in {prefix}/{path}/{example}"
        )
    folder = mark[: mark.rfind("/") + 1]
    inside = {}
    for name, member in members.items():
        if name.startswith(folder):
            inside[name.removeprefix(folder)] = member
    return replace(_read(path, mark.removeprefix(folder), inside), metadata=(path,))


def _only_mark(path: str, members: Mapping[str, Member], remedy_for_several: str) -> str | None:
    """Return the name of the member that marks the one product among these."""
    marks = {}
    for name in members:
        found = _MARK.fullmatch(name)
        folder, file = os.path.split(name)
        if found and not file.startswith("."):
            marks[folder, found["landsat"] or found["hls"]] = name
    if len(marks) > 1:
        examples = ", ".join(product or folder for folder, product in list(marks)[:3])
        raise FileError(f"{path} holds {len(marks)} products, such as {examples}; {remedy_for_several}")
    return next(iter(marks.values()), None)


def _read(path: str, mark: str, members: Mapping[str, Member]) -> Product:
    """Read a product with the reader for the maker that its mark shows."""
    found = _MARK.fullmatch(mark)
    assert found
    if found["hls"]:
        return read_hls(path, found["hls"], members)
    if found["landsat"]:
        return read_landsat(path, members[mark].read(), members)
    return read_sentinel2(path, members[mark].read(), members)
