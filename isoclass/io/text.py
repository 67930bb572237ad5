"""Read a text file that a user saved."""

import json

from isoclass.errors import FileError
from isoclass.runtime import system

SPREADSHEET_ENCODING = "cp1252"
PIECE_BYTES = 1 << 16
ANY_MESS = 1.1  # charset_normalizer would reject a text that looks odd to it, as a table may.


def read_bytes(path: str, limit: int) -> bytes:
    """Return a whole file, or refuse it if it has more than `limit` bytes."""
    return _read_at_most(path, path, limit)


def _read_at_most(source: str | int, path: str, limit: int) -> bytes:
    """Read a file or an open descriptor to its end. Messages call it by `path`."""
    content = bytearray()
    try:
        with open(source, "rb", closefd=not isinstance(source, int)) as file:
            # One read would first claim memory for the whole limit, which Windows commits at once.
            while len(content) <= limit and (piece := file.read(PIECE_BYTES)):
                content += piece
    except FileNotFoundError:
        raise FileError(f"{path} does not exist; check the name") from None
    except OSError as error:
        raise FileError(f"{path} cannot be read ({error.strerror}); name a readable file") from error
    if len(content) > limit:
        raise FileError(
            f"{path} is over the limit of {limit >> 20} MiB for such a file; check that it is the right one"
        )
    return bytes(content)


def read_text(path: str, limit: int) -> str:
    """Return the text of a file that a program wrote, in any encoding of Unicode."""
    content = read_bytes(path, limit)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError:
        _refuse_if_binary(path, content)
        raise FileError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_table_text(path: str, limit: int) -> str:
    """Return the text of a file as spreadsheets and Windows editors save it."""
    return _decoded(path, read_bytes(path, limit), SPREADSHEET_ENCODING)


def read_standard_input(limit: int) -> str:
    """Return the text that comes on standard input."""
    name = "standard input"
    return _decoded(name, _read_at_most(0, name, limit), system.pipe_encoding())


def _decoded(path: str, content: bytes, code_page: str) -> str:
    """Return the text of bytes that are in Unicode or in this code page."""
    from charset_normalizer import from_bytes

    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", code_page], threshold=ANY_MESS)
    text = readings.best()
    if text is None:
        _refuse_if_binary(path, content)
        raise FileError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as 'CSV UTF-8'")
    for reading in readings:
        # Text in a code page is hardly ever valid UTF-8, but a few words of Russian may look likelier garbled.
        if text.encoding == code_page and reading.encoding == "utf_8":
            return str(reading)
    return str(text)


def _refuse_if_binary(path: str, content: bytes) -> None:
    """Refuse a file that saving in another encoding would not help."""
    if b"\0" in content:
        raise FileError(f"{path} is a binary file, where text is needed; the manual lists the formats that are read")
