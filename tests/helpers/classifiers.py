"""Every classifier, with what it needs to run on the sample."""

import numpy as np
import rasterio
from support import SHORE, TRAINING, write

from isoclass.cli.main import COMMANDS, command

OPTIONS = {name: {spelling for param in command(name).params for spelling in param.opts} for name in COMMANDS}
CLASSIFIERS = [name for name in COMMANDS if "--each" in OPTIONS[name]]
BANDS = {"rgb": "3,4,5", "threshold": "4"}
HOLE = np.s_[100:140, 37:300]


def arguments(name):
    words = ["--training", TRAINING] if "--training" in OPTIONS[name] else []
    return words + (["--bands", BANDS[name]] if name in BANDS else [])


def shore_with_a_hole(path, **layout):
    with rasterio.open(SHORE) as image:
        pixels = image.read()
        pixels[3][HOLE] = 0
        return write(path, pixels, nodata=0, transform=image.transform, **layout)
