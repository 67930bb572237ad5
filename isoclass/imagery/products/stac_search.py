"""The saved result of a STAC search, which lists many items."""

import os

from isoclass.errors import FileError
from isoclass.imagery.products.metadata import understood
from isoclass.imagery.products.product import Product
from isoclass.imagery.products.stac import read_item
from isoclass.imagery.products.stac_assets import Json
from isoclass.io import remote
from isoclass.runtime import journal, system
from isoclass.runtime.parallel import CONNECTIONS, map_with_messages


def is_search(document: Json) -> bool:
    """Return whether a JSON document is a collection of STAC items, and not of other features."""
    features = document.get("features")
    if not isinstance(features, list):
        return False
    return all(isinstance(item, dict) and "assets" in item for item in features)


def read_search(path: str, document: Json, home: str) -> list[Product]:
    """Return the product of each item of a search, which was found at `home`."""
    items = document["features"]
    if not items:
        raise FileError(f"{path} is a search that found no item; search again, over more dates or with more cloud")
    if _link(document, "next"):
        journal.warn(f"{path} is only one page of a search, with {len(items)} items; save and give the others too")

    def read(item: Json) -> Product:
        name = f"{path} ({item.get('id')})"
        with understood(name):
            return read_item(name, item, _home_of(item, home))

    return map_with_messages(read, items, CONNECTIONS)  # An item may need its product's metadata from a server.


def _home_of(item: Json, search_home: str) -> str:
    """Return where an item's relative addresses start: at any file of its own, unless they lie by the search."""
    own_file = _link(item, "self")
    addresses = [str(asset.get("href")) for asset in item["assets"].values()]
    if not own_file or all(map(remote.is_remote, addresses)):
        return search_home
    if remote.is_remote(search_home):
        resolved = remote.resolved(search_home, own_file)
        if remote.is_remote(resolved):  # A server may not lead to local files.
            return resolved
        return search_home
    folder = os.path.dirname(search_home)
    lie_by_the_search = any(os.path.exists(os.path.join(folder, address)) for address in addresses)
    if lie_by_the_search:
        return search_home
    if remote.is_remote(own_file):
        return own_file
    return os.path.join(folder, system.without_file_scheme(own_file))


def _link(document: Json, relation: str) -> str | None:
    """Return the address of a document's link of this kind, or None if it has none."""
    for link in document.get("links") or ():
        if link.get("rel") == relation:
            return link.get("href")
    return None
