"""Files on servers: in archives, and as they change."""

import os
import shutil
from contextlib import suppress

import numpy as np
import pytest
from server import serving
from support import SHORE, classify, read, refusal, write

from isoclass.runtime import system

PIXELS = read(SHORE)


def replacing(path, other):
    """Return a fault that replaces the file once its pixels are being read."""

    os.truncate(other, max(map(os.path.getsize, (path, other))))  # so that a reply under way is not cut short

    def fault(name, start):
        if name == path and start > 0:
            with suppress(FileNotFoundError):
                system.patiently(lambda: os.replace(other, path))  # Another reply may have the file open.

    return fault


@pytest.mark.parametrize("layout", [{}, {"compress": "deflate"}])
def test_a_file_that_changes_gives_no_output(layout):
    write("in.tif", PIXELS, **layout)
    os.mkdir("later")
    write("later/in.tif", PIXELS[:, :, ::-1], **layout)
    with serving(fault=replacing("in.tif", "later/in.tif")) as server:
        assert "changed on its server" in refusal("kmeans", f"{server.url}/in.tif", "out.tif", "--threads", 1)


@pytest.mark.parametrize("words", [["first.tif", "SERVED"], ["first.tif", "--zones", "SERVED"]])
def test_every_input_of_area_is_watched(words):
    classes = 1 + PIXELS[0] % 3
    write("first.tif", classes)
    write("in.tif", classes)
    os.mkdir("later")
    write("later/in.tif", classes[::-1])
    with serving(fault=replacing("in.tif", "later/in.tif")) as server:
        words = [word.replace("SERVED", f"{server.url}/in.tif") for word in words]
        assert "changed on its server" in refusal("area", *words)


@pytest.mark.parametrize("form", ["zip+{}/a.zip!in.tif", "/vsizip//vsicurl/{}/a.zip/in.tif"])
def test_an_image_in_an_archive_on_a_server(form):
    expected, _ = classify("kmeans", write("in.tif", PIXELS))
    shutil.make_archive("a", "zip", base_dir="in.tif")
    with serving(is_forked=True) as server:
        assert np.array_equal(classify("kmeans", form.format(server.url))[0], expected)


def test_a_later_run_in_one_process_reads_the_new_file():
    with serving(is_forked=True) as server:
        for pixels in PIXELS, PIXELS[:, ::-1]:
            expected, _ = classify("kmeans", write("in.tif", pixels))
            assert np.array_equal(classify("kmeans", f"{server.url}/in.tif")[0], expected)
