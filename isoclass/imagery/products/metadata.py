"""Fetch a product's metadata, and say what is wrong with any that cannot be used."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from xml.etree.ElementTree import ParseError

from isoclass.errors import FileError
from isoclass.io import remote
from isoclass.io.package import MAX_METADATA_BYTES
from isoclass.io.text import read_bytes

LONGEST_CAUSE = 80


class CutShort(Exception):
    """The text of a metadata file ends too soon."""


def fetch(address: str, limit: int = MAX_METADATA_BYTES) -> remote.Document:
    """Read a metadata file of at most `limit` bytes, on a server or not."""
    if remote.is_remote(address):
        return remote.fetch(address, limit)
    return remote.Document(read_bytes(address, limit), address)


@contextmanager
def understood(path: str) -> Iterator[None]:
    """Turn a failure to read a product's metadata into an error for the user.

    Only broken syntax shows damage. Metadata that is laid out in another way may be perfectly sound.
    """
    try:
        yield
    except (CutShort, JSONDecodeError, ParseError) as error:
        cause = str(error)[:LONGEST_CAUSE]
        raise FileError(f"the metadata of {path} is cut short or malformed ({cause}); fetch it again") from error
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = str(error)[:LONGEST_CAUSE]
        if isinstance(error, KeyError):
            cause = f"it has no {cause}"
        raise FileError(f"the metadata of {path} is not understood ({cause}); name the band files") from error
