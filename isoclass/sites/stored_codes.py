"""What a raster of class codes says of its codes, whether it is a map or holds sites or zones."""

from collections.abc import Collection, Mapping

from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.stored_legend import foreign_legend, own_classes, with_colours
from isoclass.legend.classes import MapClass, number_classes
from isoclass.legend.colours import Colour
from isoclass.legend.covers import in_usual_colours
from isoclass.legend.labels import Label


class StoredCodes:
    """The names, colours and lineage that a raster carries."""

    def __init__(
        self,
        path: str,
        lineage: Lineage,
        own: list[MapClass] | None,
        names: Mapping[Label, str] | None = None,
        colours: Mapping[Label, Colour] | None = None,
    ) -> None:
        """`own` is the classes of a raster that isoclass made. `names` and `colours` are another program's legend."""
        self._path = path
        self.lineage = lineage
        self.own = own
        self.names = dict(names or {})  # by label
        self._colours = dict(colours or {})
        self._own_by_code: dict[Label, MapClass] = {}
        for map_class in own or ():
            self._own_by_code[map_class.id] = map_class
            if map_class.name:
                self.names[map_class.original_label] = map_class.name

    @staticmethod
    def of_raster(raster: Raster) -> "StoredCodes":
        """Read what a file, or its sidecar, says of its codes."""
        with raster.dataset() as dataset:
            lineage = Lineage.of(dataset.tags())
            own = own_classes(raster.path, dataset)
            if own is not None:
                return StoredCodes(raster.path, lineage, own)
            names, colours = foreign_legend(dataset)
        return StoredCodes(raster.path, lineage, None, names, colours)

    def label_of(self, code: Label) -> Label:
        """Return the label that a code stands for: the code itself, or in an isoclass image the original label."""
        if code in self._own_by_code:
            return self._own_by_code[code].original_label
        return code

    def name_of_code(self, code: Label) -> str | None:
        """Return the name of a pixel value, if it has one."""
        if self.own is None:
            return self.names.get(code)
        if code in self._own_by_code:
            return self._own_by_code[code].name
        return None

    def numbered(self, labels: Collection[Label]) -> dict[Label, MapClass]:
        """Make a class of each label, with its stored name, and its stored colour or else its usual one."""
        if self.own is not None:
            own_by_label = {map_class.original_label: map_class for map_class in self.own}
            if own_by_label.keys() >= set(labels):
                return {label: map_class for label, map_class in own_by_label.items() if label in labels}
        plain = number_classes(labels, self.names, self._path)
        every_id = {map_class.id for map_class in plain.values()}
        classes, _ = in_usual_colours(list(plain.values()), every_id)
        return with_colours(dict(zip(plain, classes)), self._colours)
