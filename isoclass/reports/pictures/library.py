"""Load matplotlib, whatever the account's settings, and whether or not it has a home folder."""

import logging
import os
import shutil
import sys
from contextlib import suppress
from importlib import import_module

from isoclass.errors import IsoclassError

BACKEND_VARIABLE = "MPLBACKEND"
FOLDER_VARIABLE = "MPLCONFIGDIR"


def load_matplotlib() -> None:
    """Import the slow parts of matplotlib, or say how to install it."""
    logging.getLogger("matplotlib").setLevel(logging.CRITICAL)  # Cron would mail its remarks on caches and fonts.
    users_folder = os.environ.get(FOLDER_VARIABLE)
    try:
        _import_with_any_backend()
        import_module("matplotlib.style")
        import_module("matplotlib.figure")
    except ImportError as error:
        raise IsoclassError(
            f"pictures need matplotlib ({error}); install it by running pip install matplotlib"
        ) from error
    finally:
        _remove_temporary_folder(users_folder)


def _import_with_any_backend() -> None:
    """Import matplotlib itself, which would fail if the environment named a backend that is not installed here.

    Our pictures need no backend. The variable still takes effect if it can, for a notebook's own pictures.
    """
    if "matplotlib" in sys.modules or not os.environ.get(BACKEND_VARIABLE):
        return
    backend = os.environ.pop(BACKEND_VARIABLE)
    try:
        matplotlib = import_module("matplotlib")
    finally:
        os.environ[BACKEND_VARIABLE] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


def _remove_temporary_folder(users_folder: str | None) -> None:
    """Remove the folder that matplotlib makes when it has nowhere to keep its list of fonts.

    It leaves that to an exit handler, and our commands end without running those.
    """
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder is None or folder == users_folder:
        return
    if os.path.basename(folder).startswith("matplotlib-"):
        shutil.rmtree(folder, ignore_errors=True)
