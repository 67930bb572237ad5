"""Load matplotlib, whatever the account's settings, and whether or not it has a home folder."""

import logging
import os
import shutil
from importlib import import_module

from isoclass.errors import IsoclassError

FOLDER_VARIABLE = "MPLCONFIGDIR"


def load_matplotlib() -> None:
    logging.getLogger("matplotlib").setLevel(logging.CRITICAL)  # its remarks on caches and fonts would wake cron
    os.environ.pop("MPLBACKEND", None)  # a notebook's backend, if missing here, fails the import
    chosen = os.environ.get(FOLDER_VARIABLE)
    try:
        for name in ("matplotlib.style", "isoclass.reports.pictures.maps", "isoclass.reports.pictures.spectra"):
            import_module(name)
    except ImportError as error:
        raise IsoclassError(
            f"pictures need matplotlib ({error}); install it by running pip install '.[plot]' in the clone of isoclass"
        ) from error
    finally:
        # With nowhere to keep its font list it makes a temporary folder, for exit handlers that we never run.
        if (made := os.environ.get(FOLDER_VARIABLE)) != chosen and os.path.basename(made or "").startswith(
            "matplotlib-"
        ):
            shutil.rmtree(made or "", ignore_errors=True)
