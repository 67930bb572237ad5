"""Find the product that a path stands for."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from xml.etree.ElementTree import ParseError

from isoclass.errors import FileError
from isoclass.io import remote
from isoclass.io.package import Member, archive_members, folder_members
from isoclass.scene.products.hls import read_hls
from isoclass.scene.products.landsat import read_landsat
from isoclass.scene.products.product import Product
from isoclass.scene.products.sentinel2 import read_sentinel2
from isoclass.scene.products.stac import fetch, read_item
from isoclass.scene.sensors import ARCHIVE
from isoclass.stats.bands import BandInfo

# What marks a product. Files that share the first group and a folder are one product's.
_MARK = re.compile(
    r"(?:.*/)?(?:([^/]+)_MTL\.(?:txt|xml|json)|[^/]*MTD_MSIL(?:1C|2A)\.xml|(HLS\.[LS]30\.T\w{5}\.\d{7}T\d{6}\.v2\.\d)\..*)",
    re.IGNORECASE,
)
SAFE_DEPTH = 4  # folders between a Sentinel-2 product's metadata and its bands


def open_product(path: str) -> Product | None:
    """None for a folder or a JSON file that is no product, which GDAL may still read."""
    is_remote, file = remote.is_remote(path), path.partition("?")[0] if remote.is_remote(path) else path
    is_marked = bool(_MARK.fullmatch(file)) or file.endswith("manifest.safe")
    if is_remote and (is_marked or ARCHIVE.search(file)):
        raise FileError(f"{path} is a product on a server; download it, or give the address of its STAC item")
    if not is_remote and not os.path.exists(path):
        return None
    with _understood(path):
        if os.path.isdir(path):
            members = folder_members(path, 0)
            members = members if any(map(_MARK.fullmatch, members)) else folder_members(path, 1)
            return _in_folder(path, mark[1].path) if (mark := _only_mark(path, members)) else None
        if ARCHIVE.search(path):
            return _in_archive(path)
        if is_marked:
            return _in_folder(path, path) if _MARK.fullmatch(file) else open_product(os.path.dirname(path) or ".")
        document = json.loads(fetch(path))
        if isinstance(document, dict) and "assets" in document and document.get("type") == "Feature":
            return replace(read_item(path, document), metadata=(path,))
        if isinstance(document, dict) and "stac_version" in str(document):
            raise FileError(f"{path} is a STAC catalogue or search result, and not an item; give one of its items")
        return None


def band_in_product(path: str) -> BandInfo | None:
    """What the metadata beside or above a band's file says of it. Without that, the file is an image like any other."""
    folder, file = os.path.split(full := os.path.abspath(path))
    name = re.sub(r"(_S[RT])?_B\w+\.\w+$", "", file, flags=re.IGNORECASE)
    marks = [full] if _MARK.fullmatch(file) else [f"{folder}/{name}_MTL.{form}" for form in ("txt", "xml", "json")]
    marks += [
        f"{folder.partition('/GRANULE/')[0]}/MTD_MSIL{level}.xml" for level in ("1C", "2A") if "/GRANULE/" in full
    ]
    for mark in filter(os.path.isfile, marks):
        with suppress(FileError), _understood(mark):
            product = _in_folder(mark, mark)
            return next((product.bands.get(each.name) for each in product.layers if each.gdal_name == full), None)
    return None


def _in_folder(path: str, mark: str) -> Product:
    folder, name = os.path.split(mark)
    members = folder_members(folder, SAFE_DEPTH if "MTD_MSIL" in name.upper() else 0)
    product = _read(path, name, members)
    return replace(product, metadata=tuple(each.path for name, each in members.items() if _MARK.fullmatch(name)))


def _in_archive(path: str) -> Product:
    members = archive_members(path, lambda name: _MARK.fullmatch(name) and "HLS." not in name)
    if not (mark := _only_mark(path, members)):
        raise FileError(
            f"{path} holds no product that isoclass knows, which are Landsat Collection 2, Sentinel-2 and HLS; "
            f"name the images in it, as in /vsi{'zip' if path.lower().endswith('zip') else 'tar'}/{path}/IMAGE.tif"
        )
    folder = mark[0][: mark[0].rfind("/") + 1]
    inside = {name.removeprefix(folder): each for name, each in members.items() if name.startswith(folder)}
    return replace(_read(path, mark[0].removeprefix(folder), inside), metadata=(path,))


def _only_mark(path: str, members: Mapping[str, Member]) -> tuple[str, Member] | None:
    marks = {
        (os.path.dirname(name), found[1] or found[2]): (name, member)
        for name, member in members.items()
        if (found := _MARK.fullmatch(name)) and not os.path.basename(name).startswith(".")
    }
    if len(marks) > 1:
        names = ", ".join(name or folder for folder, name in list(marks)[:3])
        raise FileError(
            f"{path} holds {len(marks)} products, such as {names}; name one, or its MTL file, or use `each`"
        )
    return next(iter(marks.values()), None)


def _read(path: str, mark: str, members: Mapping[str, Member]) -> Product:
    found = _MARK.fullmatch(mark)
    if found and found[2]:
        return read_hls(path, found[2], members)
    return (read_landsat if found and found[1] else read_sentinel2)(path, members[mark].read(), members)


@contextmanager
def _understood(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, ParseError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:80]
        raise FileError(f"the metadata of {path} is cut short or not understood ({cause}); fetch it again") from error
