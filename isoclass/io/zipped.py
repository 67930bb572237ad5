"""Test the checksums of the members of a zip file, which GDAL passes over unless it reads one from end to end."""

import os
import zlib
from collections.abc import Iterable

from isoclass.errors import FileError
from isoclass.io.paths import existing_start, with_slashes

PREFIX = "/vsizip/"
PIECE_BYTES = 1 << 20


def verify_zipped(gdal_names: Iterable[str]) -> None:
    """Raise FileError if one of these files is a damaged member of a local zip file."""
    for name in gdal_names:
        if not name.startswith(PREFIX):
            continue
        archive, member = _split(name.removeprefix(PREFIX))
        if os.path.isfile(archive):
            _verify_member(archive, member)


def _split(path: str) -> tuple[str, str]:
    """Return the part of a path such as {a.zip}/b.tif or a.zip/b.tif that exists, and the rest."""
    if path.startswith("{"):
        path = path[1:].replace("}", "", 1)
    archive = existing_start(path)
    return archive, with_slashes(path.removeprefix(archive)).strip("/")


def _verify_member(path: str, name: str) -> None:
    """Raise FileError if a member of a zip file fails its checksum, which Python tests on reading it to its end.

    `name` may be empty if the archive has only one member.
    """
    import zipfile

    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError):  # GDAL will say what it makes of it
        return
    with archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if name or len(members) > 1:
            members = [member for member in members if _as_gdal_names_it(member.filename) == name]
        for member in members:
            try:
                with archive.open(member) as content:
                    while content.read(PIECE_BYTES):
                        pass
            except RuntimeError:  # a password, or a kind of compression that Python lacks
                return
            except (zipfile.BadZipFile, zlib.error, EOFError) as error:
                raise FileError(
                    f"{path} is damaged: the checksum of {member.filename} fails; fetch it again"
                ) from error


def _as_gdal_names_it(member_name: str) -> str:
    return member_name.replace("\\", "/").removeprefix("./")
