"""What a method is given to learn from: training sites, a saved model, or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from isoclass.bands.matching import StoredBands
from isoclass.imagery.source import Source
from isoclass.io.request import SitesRequest
from isoclass.io.signatures.saved_model import SavedModel
from isoclass.records import record
from isoclass.sites.patches import Sites


@record
class Examples:
    """The training sites or the saved model that a method is given, if any.

    They are gathered in two steps. A saved model is read before the image, whose bands it chooses. Sites are opened
    after the image, onto its grid.
    """

    exclude: Sequence[str]  # the classes to leave out, as the user typed them
    saved: SavedModel | None = None
    saved_path: str = ""
    stored_bands: StoredBands | None = None
    sites: Sites | None = None

    @classmethod
    def read(cls, path: str | None, exclude: Sequence[str], by_position: bool) -> "Examples":
        """Read the saved model, if there is one."""
        if path is None:
            return cls(exclude)
        from isoclass.io.signatures.files import read_model

        saved = read_model(path).without(exclude, path)
        return cls(exclude, saved, path, StoredBands(path, saved.signatures.bands, by_position))

    def with_sites(self, requests: Sequence[SitesRequest], source: Source) -> "Examples":
        """Return the examples with the requested sites opened, if there are any.

        They lie on the full grid, so that sites outside a window train too, and the window's map is a cut of the whole.
        """
        if not requests:
            return self
        from isoclass.sites.several_files import open_training

        return replace(self, sites=open_training(requests, source.full_grid))

    def files(self) -> set[str]:
        """Return the files that the sites or the saved model are read from."""
        if self.sites:
            return self.sites.files()
        return {self.saved_path} if self.saved else set()

    @property
    def origin(self) -> dict[str, Any]:
        """The parameters, for the report, that say where the examples came from and which classes were left out."""
        origin: dict[str, Any] = {}
        if self.sites:
            origin["training"] = self.sites.path
            origin["field"] = self.sites.field
        origin["signatures"] = self.saved_path
        origin["exclude"] = self.exclude
        return {name: value for name, value in origin.items() if value}
