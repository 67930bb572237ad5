"""Inputs on servers: bounded patience, and failures that GDAL would pass over."""

import logging
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rasterio

from isoclass.errors import FileError

SIDECARS = (".aux.xml", ".msk", ".MSK")
RETRIES, FIRST_DELAY, STALL_SECONDS = 3, 0.4, 10
# GDAL's own settings in the environment win over these.
PATIENCE = {
    "GDAL_HTTP_MAX_RETRY": str(RETRIES),
    "GDAL_HTTP_RETRY_DELAY": str(FIRST_DELAY),
    "GDAL_HTTP_RETRY_CODES": "0,408,429,500,502,503,504",  # 0 is a connection that dropped or stalled
    "GDAL_HTTP_CONNECTTIMEOUT": str(STALL_SECONDS),
    "GDAL_HTTP_LOW_SPEED_TIME": str(STALL_SECONDS),
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
}
_REMOTE = re.compile(r"\b(https?|ftp|s3|gs|az)://|/vsi(curl|s3|gs|az|adls|oss|swift|webhdfs)")
_lock = threading.Lock()
_GAVE_UP = re.compile(r"response code on .*: (0|408|429|5\d\d)$|signalled an error")


def is_remote(name: str) -> bool:
    return bool(_REMOTE.search(name)) and not os.path.exists(name)


def patience() -> dict[str, str]:
    return {key: value for key, value in PATIENCE.items() if key not in os.environ}


def opening_settings(name: str, with_every_sidecar: bool) -> dict[str, str]:
    """GDAL would ask for some forty sidecars. A file that holds its own grid needs two at most."""
    settings = {"GDAL_DISABLE_READDIR_ON_OPEN": os.environ.get("GDAL_DISABLE_READDIR_ON_OPEN", "TRUE")}
    suffix = os.path.splitext(name.partition("?")[0])[1].lower()
    if suffix in (".tif", ".tiff", ".jp2") and name.count("/vsi") + name.count("!") < 2 and not with_every_sidecar:
        settings["CPL_VSIL_CURL_ALLOWED_EXTENSIONS"] = f"{suffix},.aux.xml,.msk"
    return settings


def fetch(address: str, limit: int) -> bytes:
    """A small document, from a server that need not take ranges."""
    from http.client import HTTPException
    from urllib.request import urlopen

    if not address.startswith(("http://", "https://")):
        raise FileError(f"{address} is not on a web server; download it, or give its https address")
    for attempt in range(RETRIES + 1):
        time.sleep(attempt * FIRST_DELAY)
        try:
            with urlopen(address, timeout=STALL_SECONDS) as reply:
                if len(content := reply.read(limit + 1)) > limit:
                    raise FileError(f"{address} is over the limit of {limit >> 20} MiB for such a file; check it")
                return content
        except (OSError, HTTPException) as error:
            cause = str(error)
            if str(getattr(error, "code", 0)) not in PATIENCE["GDAL_HTTP_RETRY_CODES"].split(","):
                break
    raise unfetched(address, cause)


def unfetched(path: str, cause: str) -> FileError:
    return FileError(f"{path} could not be fetched ({cause}); check the address and the server, or try again later")


class _Troubles(logging.Handler):
    usual_level = logging.NOTSET

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.has_failed = False
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.has_failed |= bool(_GAVE_UP.search(text := record.getMessage()))
            if found := re.search(r"(HTTP (error|response) code|CURL error)[^']*?(?= - |'|$)", text):
                self.texts.insert(0 if found[0].endswith(": 0") else len(self.texts), found[0])  # 0 tells least


@contextmanager
def every_request_answered(path: str) -> Iterator[None]:
    """GDAL takes a mask or a sidecar that a server failed to send for one that is not there, and only logs it."""
    handler, logger = _Troubles(), logging.getLogger("rasterio")
    with _lock:
        if not any(isinstance(each, _Troubles) for each in logger.handlers):
            _Troubles.usual_level = logger.level
            logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))  # at which rasterio logs GDAL's errors
        logger.addHandler(handler)
    try:
        with rasterio.Env():  # which has GDAL's messages logged in this thread too
            yield
    except FileError as error:
        if not handler.texts:
            raise
        raise unfetched(path, handler.texts[-1]) from error
    finally:
        with _lock:
            logger.removeHandler(handler)
            if not any(isinstance(each, _Troubles) for each in logger.handlers):
                logger.setLevel(_Troubles.usual_level)
    if handler.has_failed and handler.texts:
        raise unfetched(path, handler.texts[-1])
