"""A table of classes compares names as the rest of the program does."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from isoclass.io.tables.recoding import read_recoding


def test_spellings_of_one_name_give_one_class():
    Path("names.csv").write_text("cluster,class,name\n1,4,Bare soil\n2,,bare_soil\n3,4,BARE_SOIL\n")
    recoding = read_recoding("names.csv")
    assert [(map_class.id, map_class.name) for map_class in recoding.classes] == [(4, "Bare soil")]
    assert [recoding.targets[cluster].id for cluster in (1, 2, 3)] == [4, 4, 4]


def test_threads_may_read_tables_with_long_cells_at_once():
    rows = [f"{cluster},water,{'x' * 200_000}" for cluster in range(1, 21)]
    Path("names.csv").write_text("\n".join(["cluster,name,remark", *rows]))
    usual_limit = csv.field_size_limit()
    with ThreadPoolExecutor(4) as pool:
        recodings = list(pool.map(read_recoding, ["names.csv"] * 8))
    assert all(len(recoding.targets) == 20 for recoding in recodings)
    assert csv.field_size_limit() == usual_limit


@pytest.mark.parametrize(("name", "encoding"), [("Вода", "utf-8"), ("غابة", "utf-8"), ("forêt", "cp1252")])
def test_one_short_name_is_read_in_its_own_encoding(name, encoding):
    Path("names.csv").write_bytes(f"cluster,name\n1,{name}\n2,water\n".encode(encoding))
    assert read_recoding("names.csv").targets[1].name == name
