"""Inputs on servers: bounded patience, failures that GDAL would pass over, and files that change meanwhile."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, urljoin, urlsplit

import rasterio
from rasterio.env import ensure_env_with_credentials

from isoclass.addresses import Address, public_name, redacted, whole_name
from isoclass.errors import FileError
from isoclass.io.gdal_log import listening, shows_failure
from isoclass.io.gdal_network import Reply, ask_for_headers, forget, get_from_storage, get_from_web
from isoclass.runtime.parallel import wait_for_servers

IMAGE_SUFFIXES = (".tif", ".tiff", ".jp2")
SIDECARS = (".aux.xml", ".msk", ".MSK")
RETRIES = 3
FIRST_DELAY = 0.4  # seconds
STALL_SECONDS = 10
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
# The file on the server, within a name such as NETCDF:"/vsis3/b/a.nc":band or zip+https://host/a.zip!b.tif.
_UP_TO_ARCHIVE = r'[^"}!?]*?\.(zip|tar|tgz|gz)(?=/)'
_UP_TO_DELIMITER = r'[^"}!]*'
_SERVED_PART = f"({_REMOTE.pattern})({_UP_TO_ARCHIVE}|{_UP_TO_DELIMITER})"

_lock = threading.Lock()
_cached_versions: dict[str, str | None] = {}  # of the files whose bytes GDAL may be keeping in this process


def is_remote(name: str) -> bool:
    """Return whether a name stands for something on a server."""
    return bool(_REMOTE.search(name)) and not os.path.exists(name)


def patience() -> dict[str, str]:
    """Return GDAL's settings for retries and timeouts, less those that the user has made."""
    return {key: value for key, value in PATIENCE.items() if key not in os.environ}


def opening_settings(name: str, with_every_sidecar: bool) -> dict[str, str]:
    """Return GDAL's settings for opening a file on a server.

    GDAL would ask for some forty sidecar files. Unless `with_every_sidecar` is set, a TIFF or JPEG 2000 outside an
    archive is limited to two: its .aux.xml and its .msk.
    """
    settings = {"GDAL_DISABLE_READDIR_ON_OPEN": os.environ.get("GDAL_DISABLE_READDIR_ON_OPEN", "TRUE")}
    path, _, _query = name.partition("?")
    _, suffix = os.path.splitext(path.lower())
    is_in_archive = name.count("/vsi") > 1 or "!" in name
    if suffix in IMAGE_SUFFIXES and not is_in_archive and not with_every_sidecar:
        settings["CPL_VSIL_CURL_ALLOWED_EXTENSIONS"] = f"{suffix},.aux.xml,.msk"
    return settings


class ServedFile(Address):
    """The name of a raster on a server, with the version that the server had when it was opened."""

    version: str | None  # None if the server tells none
    has_answered: bool  # whether the server has said that the file exists

    def drop_stale_bytes(self) -> None:
        """Make GDAL forget what it fetched of another version, as a long-lived program or a Dask worker may have."""
        name = _served_name(self)
        with _lock:
            if _cached_versions.get(name, self.version) != self.version:
                forget(name)
            _cached_versions[name] = self.version

    def check_unchanged(self) -> None:
        """Refuse a file that has been replaced, since its pixels may be partly old and partly new."""
        if not self.version:
            return
        present_version = _version(_ask_for_headers(self.whole))
        if present_version is not None and present_version != self.version:
            raise FileError(f"{self} changed on its server while it was being read; run again")

    def check_still_served(self) -> None:
        """Refuse a file that its server no longer gives out, as when a token has expired."""
        if not self.has_answered:
            return
        error = _ask_for_headers(self.whole).error
        if error:
            raise _unfetched(self, error) from None


def look_for(address: str, with_sidecars: bool) -> ServedFile:
    """Ask a server about a raster, and return its name with its present version.

    For a TIFF or JPEG 2000 on the web, raise FileError if it cannot be fetched. With `with_sidecars`, its sidecar files
    are asked about at the same time, where GDAL would ask for one after another.
    """
    name = whole_name(address)
    is_web_image = name.startswith("http") and address.lower().endswith(IMAGE_SUFFIXES)
    names = [name]
    if is_web_image and with_sidecars and "?" not in name:
        names += [name + ending for ending in SIDECARS]
    replies = _ask_all_at_once(names)
    if is_web_image:  # Anything else may be a folder or a service, which has no headers of its own.
        for asked in names:
            error = replies[asked].error
            may_be_absent = asked != name  # as a sidecar may
            if error and (shows_failure(error) or not may_be_absent):
                raise _unfetched(address, error)
    file = ServedFile(name)
    file.version = _version(replies[name])
    file.has_answered = not replies[name].error
    return file


def _ask_all_at_once(names: list[str]) -> dict[str, Reply]:
    """Ask for the headers of several files in parallel, and return the reply for each name."""
    replies = {}

    def _ask(name: str) -> None:
        replies[name] = _ask_for_headers(name)

    wait_for_servers([partial(_ask, name) for name in names])
    return replies


def check_unchanged(inputs: Iterable[str]) -> None:
    """Raise FileError if any input on a server has changed since it was opened. All are asked about in parallel."""
    wait_for_servers([file.check_unchanged for file in inputs if isinstance(file, ServedFile)])


class Document(NamedTuple):
    """A small file that has been read whole."""

    content: bytes
    address: str  # where it was found, after any redirects


def fetch(address: str, limit: int) -> Document:
    """Fetch a document of at most `limit` bytes."""
    reply = _get(whole_name(address), limit)
    if reply.error:
        raise _unfetched(address, reply.error)
    for header, value in reply.headers:
        if header == "location":
            address = resolved(address, value)
    return Document(reply.content, address)


def resolved(base: str, link: str) -> str:
    """Return the full address of a link in the document at `base`.

    A user name and password in `base` carry over only to a link with the same scheme and host.
    """
    if re.match(r"/vsi\w+[/?]", link):
        return public_name(link)
    home = urlsplit(_url(whole_name(base)))
    target = urlsplit(link)
    if not target.scheme:
        as_web = home._replace(scheme="http").geturl()  # urljoin does not know schemes such as s3
        target = urlsplit(urljoin(as_web, link))._replace(scheme=home.scheme)
    _login, _, home_host = home.netloc.rpartition("@")
    if target.scheme == home.scheme and target.netloc == home_host:
        target = target._replace(netloc=home.netloc)
    return public_name(target.geturl())


def _url(name: str) -> str:
    """Spell a name such as /vsis3/bucket/key as s3://bucket/key."""
    if name.startswith("/vsicurl?"):
        options = parse_qs(name.removeprefix("/vsicurl?"))
        return options.get("url", [name])[0]
    name = re.sub(r"^/vsicurl(_streaming)?/", "", name)
    return re.sub(r"^/vsi(\w+)/", r"\1://", name)


def _served_name(address: str) -> str:
    """Return the /vsi name of the file on the server, without any driver prefix or path inside an archive."""
    name = whole_name(address)
    served_part = re.search(_SERVED_PART, name)
    if served_part:
        name = served_part[0]
    name = re.sub(r"^(s3|gs|az)://", r"/vsi\1/", name)
    if name.startswith("/vsi"):
        return name
    return f"/vsicurl/{name}"


@ensure_env_with_credentials
def _ask_for_headers(name: str) -> Reply:
    with rasterio.Env(**patience()):
        return ask_for_headers(_served_name(name))


@ensure_env_with_credentials
def _get(name: str, limit: int) -> Reply:
    """Fetch a document of at most `limit` bytes, from the web or from cloud storage."""
    with rasterio.Env(**patience(), GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        url = name.removeprefix("/vsicurl/")
        if url.startswith(("http://", "https://")):
            return get_from_web(url, limit)
        return get_from_storage(_served_name(name), limit)


def _version(reply: Reply) -> str | None:
    """Return what tells one version of a file from another: its ETag, or else its date of change, or else None."""
    if reply.error:
        return None
    headers = dict(reply.headers)
    return headers.get("etag") or headers.get("last-modified")


def _unfetched(address: str, cause: str) -> FileError:
    return FileError(
        f"{address} could not be fetched ({redacted(cause, address)}); "
        "check the address, its credentials and the server, or try again later"
    )


@contextmanager
def every_request_answered(file: ServedFile) -> Iterator[None]:
    """Raise FileError if a server fails a request, even where GDAL only logs that and takes a mask to be absent.

    An error leaves here without the errors that caused it, since those quote the whole address.
    """
    file.drop_stale_bytes()
    failure = None
    with listening(file, file_exists=file.has_answered) as troubles:
        try:
            yield
        except FileError as error:
            failure = type(error)(redacted(str(error), file))
    if troubles.cause and (failure or troubles.has_failed):
        failure = _unfetched(file, troubles.cause)
    if failure is None:
        return
    if not troubles.cause:
        file.check_still_served()  # GDAL may log nothing of a refusal, and report only that bytes are missing.
    if not shows_failure(troubles.cause):
        file.check_unchanged()  # A file that has been replaced looks damaged.
    raise failure from None
