"""Class names from a raster attribute table: GDAL's, embedded or beside the file, or Esri's .vat.dbf."""

import os
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from isoclass.stats.legend import as_label

NAME, MINIMUM, MAXIMUM, VALUE = "2", "3", "4", "5"  # GDAL's numbers for the uses of a column
GDAL_METADATA = 42112  # a TIFF tag
WIDEST_RANGE = 1 << 16

_VALUE_TITLE = re.compile(r"value|pixel_?value|dn", re.IGNORECASE)
_NAME_TITLE = re.compile(r"class|name|label|cover|categ|desc", re.IGNORECASE)


def attribute_names(dataset: Any, table: ElementTree.Element | None) -> dict[Any, str]:
    """By pixel value. `table` is the one that GDAL found, if any."""
    if table is None and dataset.driver == "GTiff" and os.path.isfile(dataset.name):
        table = _embedded_in_tiff(dataset.name)
    if table is not None:
        rows = [[cell.text or "" for cell in row] for row in table.iterfind("Row")]
        fields = table.findall("FieldDefn")
        columns = {field.findtext("Name", ""): cells for field, cells in zip(fields, zip(*rows))}
        uses = {field.findtext("Usage", ""): field.findtext("Name", "") for field in reversed(fields)}
        return _names(columns, uses, float(table.get("Row0Min", 0)), float(table.get("BinSize", 1)))
    for suffix in (".vat.dbf", ".VAT.DBF"):
        if os.path.isfile(dataset.name + suffix):
            import pyogrio.raw

            meta, _, _, cells = pyogrio.raw.read(dataset.name + suffix, read_geometry=False)
            return _names({title: column.tolist() for title, column in zip(meta["fields"], cells)}, {}, 0, 1)
    return {}


def _names(columns: Mapping[str, Sequence[Any]], uses: Mapping[str, str], first: float, step: float) -> dict[Any, str]:
    """A row holds for one value, for a range, or for the bin that its place gives."""
    texts = [title for title, cells in columns.items() if any(isinstance(as_label(cell), str) for cell in cells)]
    likely = [title for title in texts if _NAME_TITLE.search(title)] or texts
    if not (title := uses.get(NAME) if uses.get(NAME) in columns else next(iter(likely), None)):
        return {}
    value = uses.get(VALUE) or next(filter(_VALUE_TITLE.fullmatch, columns), None)
    names: dict[Any, str] = {}
    for row, name in enumerate(columns[title]):
        if value:
            names[as_label(columns[value][row])] = str(name or "").strip()
            continue
        low, high = first + row * step, first + (row + 1) * step - 1e-9
        if MINIMUM in uses and MAXIMUM in uses:
            low, high = (float(columns[uses[end]][row]) for end in (MINIMUM, MAXIMUM))
        if high - low < WIDEST_RANGE:  # where ranges share an end, the later row has it
            names |= dict.fromkeys(range(-int(-low // 1), int(high // 1) + 1), str(name or "").strip())
    return names


def _embedded_in_tiff(path: str) -> ElementTree.Element | None:
    """GDAL keeps the table in a tag from version 3.12 on, and earlier versions pass over it."""
    with open(path, "rb") as file:
        head = file.read(16)
        order = "<" if head[:2] == b"II" else ">"
        is_big = struct.unpack(f"{order}H", head[2:4])[0] == 43
        count_form, entry = (f"{order}Q", f"{order}HHQQ") if is_big else (f"{order}H", f"{order}HHII")
        file.seek(struct.unpack(f"{order}8xQ" if is_big else f"{order}4xI8x", head)[0])
        (count,) = struct.unpack(count_form, file.read(struct.calcsize(count_form)))
        for tag, _, size, offset in struct.iter_unpack(entry, file.read(count * struct.calcsize(entry))):
            file.seek(offset if tag == GDAL_METADATA else 0)
            if tag == GDAL_METADATA and b"<GDALRasterAttributeTable" in (text := file.read(size)):
                return ElementTree.fromstring(text.rstrip(b"\0")).find(".//GDALRasterAttributeTable")
    return None
