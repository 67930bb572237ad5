"""Estimate true areas and accuracies for the ground that a reference sampled, and for no other."""

from collections.abc import Sequence

import numpy as np

from isoclass.errors import FileError
from isoclass.limits import ID_COUNT, NODATA
from isoclass.maps.class_map import ClassMap
from isoclass.maps.reference.features import SamplePoints
from isoclass.maps.reference.spread import is_spread_over_map
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.sites.strata import STRATUM, Strata
from isoclass.stats.assessment import AreaEstimates, Heading
from isoclass.stats.estimates import Estimates, Tally, stratified_estimates

SAME_AREA = 0.001  # the share by which two measures of the same ground may differ
BEYOND_CHANCE = 2  # A difference of more than this many 95% margins is not put down to chance.
UNCLASSIFIED_ROW = -1  # of the confusion matrix


def estimate_areas(
    class_map: ClassMap, rows: Sequence[Heading], matrix: np.ndarray, points: SamplePoints | None
) -> AreaEstimates:
    """Estimate each class's true area and accuracies, with their margins, from the confusion matrix.

    Samples are weighted by the strata that they were drawn from, if they record those, or else by the areas of the
    map's classes. `rows` are those of the matrix, of which the last is for unclassified pixels.
    """
    hectares = _sum_by_row(class_map.areas.hectares, rows)
    areas = _sum_by_row(class_map.areas.sizes, rows)

    if points and points.design:
        tally = _tally_by_own_strata(points, points.design, rows)
    else:
        tally = Tally.by_map_class(matrix, areas)
    estimates = stratified_estimates(tally)
    area_without_samples = tally.areas[tally.drawn == 0].sum()
    missed_share = area_without_samples / tally.areas.sum()

    # The frame is the ground that the sample stands for. That is all the sampled strata, unless its design says less.
    frame_share = 1 - missed_share
    mapped_hectares = hectares[:UNCLASSIFIED_ROW]
    hectares_margins = hectares.sum() * frame_share * estimates.margins.shares
    if _records_its_frame(points, class_map.areas.has_hectares) and _covers_only_part(estimates, areas.sum()):
        frame_share = estimates.area / areas.sum()
        hectares_per_unit = hectares.sum() / areas.sum()  # 1, or NaN for a map without hectares
        hectares_margins = hectares_per_unit * estimates.margins.areas
        is_smaller_than_its_strata = frame_share < 1 - missed_share - SAME_AREA
        if is_smaller_than_its_strata:
            mapped_hectares = hectares_per_unit * estimates.area * estimates.mapped_shares
            journal.note(
                f"the sample covers only {100 * frame_share:.4g}% of {class_map.name}, and the estimates are for "
                "that part"
            )
    elif points:
        _refuse_unless_spread(class_map, points, missed_share)
    _tell_of_thin_strata(tally, rows, points, missed_share)

    is_unknown = _cannot_be_estimated(matrix, areas, missed_share)

    def where_known(values: np.ndarray) -> np.ndarray:
        return np.where(is_unknown, np.nan, values)

    return AreaEstimates(
        frame_hectares=hectares.sum() * frame_share,
        frame_share=frame_share,
        overall=estimates.accuracy.overall,
        producers=where_known(estimates.accuracy.producers),
        shares=where_known(estimates.shares),
        mapped_hectares=mapped_hectares,
        overall_margin=estimates.margins.overall,
        users_margins=estimates.margins.users,
        producers_margins=where_known(estimates.margins.producers),
        shares_margins=where_known(estimates.margins.shares),
        hectares_margins=where_known(hectares_margins),
    )


def _cannot_be_estimated(matrix: np.ndarray, areas: np.ndarray, missed_share: float) -> np.ndarray:
    """Return whether each class is on the map but has no sample there, while some strata are left out.

    Most of such a class probably lies in those strata.
    """
    is_unsampled = (matrix.sum(axis=1) == 0) & (areas > 0)
    return is_unsampled[:UNCLASSIFIED_ROW] & (missed_share > 0)


def _sum_by_row(by_id: np.ndarray, rows: Sequence[Heading]) -> np.ndarray:
    """Add up values that are indexed by the map's ids into one for each row of the confusion matrix."""
    return np.array([by_id[list(row.ids)].sum() for row in rows])


def _tally_by_own_strata(points: SamplePoints, design: Strata, rows: Sequence[Heading]) -> Tally:
    """Tally the points by the strata that they were drawn from. A last stratum stands for those that were deleted."""
    areas = np.append(design.areas, design.deleted_area)
    strata = design.of_features[points.features]

    # Each point's class on the map and its true class, as indices of `rows`.
    no_row = len(rows)
    row_of_id = np.full(ID_COUNT, no_row)
    row_of_label = {}
    for index, row in enumerate(rows):
        row_of_id[list(row.ids)] = index
        row_of_label.update(dict.fromkeys(row.labels, index))
    mapped = row_of_id[points.ids]
    true = np.array([row_of_label.get(label, no_row) for label in points.labels])
    class_count = len(rows) - 1  # The last row is for unclassified pixels.

    def count_by_stratum(classes: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(areas), no_row + 1))
        np.add.at(counts, (strata[is_counted], classes[is_counted]), 1)
        return counts[:, :class_count]

    is_on_map = points.ids != NODATA
    return Tally(
        areas=areas,
        drawn=np.bincount(strata, minlength=len(areas)),
        right=count_by_stratum(true, mapped == true),
        mapped=count_by_stratum(mapped, is_on_map),
        true=count_by_stratum(true, is_on_map),
    )


def _records_its_frame(points: SamplePoints | None, has_hectares: bool) -> bool:
    """Return whether the sample says how much ground it was drawn from, in the units of the map's areas."""
    if not (points and points.design and points.design.frame):
        return False
    return points.design.frame.is_in_hectares == has_hectares


def _covers_only_part(estimates: Estimates, map_area: float) -> bool:
    """Return whether the sampled area is smaller than the map's, by more than the error of its estimate allows."""
    doubt = BEYOND_CHANCE * np.nan_to_num(estimates.area_margin) + SAME_AREA * map_area
    return bool(estimates.area + doubt < map_area)


def _refuse_unless_spread(class_map: ClassMap, points: SamplePoints, missed_share: float) -> None:
    """Refuse points that are not spread over the whole map, since the estimates would be given for all of it."""
    design = points.design
    if design and design.frame and len(points.features) >= design.frame.size:
        return  # The sample is whole, and its frame is known.
    if is_spread_over_map(class_map, points, missed_share):
        return

    give_frame = "give the `mask` or `window` that they were drawn in"
    label_in_order = "label the points from the top, wherever they lie, and restore any deleted rows"
    if not design:
        remedy = f"restore the field {STRATUM}, which holds a sample's design, or {give_frame}"
    elif design.frame:
        remedy = label_in_order
    else:
        remedy = f"{give_frame}, or if there was none, {label_in_order}"
    raise FileError(
        f"the labelled points of {points.path} are not spread over {class_map.name} as a sample of all of it "
        f"would be, so the estimates would be false; {remedy}"
    )


def _tell_of_thin_strata(
    tally: Tally, rows: Sequence[Heading], points: SamplePoints | None, missed_share: float
) -> None:
    """Remark on the strata that have no sample, or only one."""
    if points and points.design:
        titles = ["a stratum"] * len(tally.areas)
        whole = "the sampled area"
    else:
        titles = [row.title for row in rows]
        whole = "the map"
    left_out = f"so the area-adjusted estimates leave out that {100 * missed_share:.3g}% of {whole}"

    if points and points.design and points.design.deleted_area:
        journal.warn(f"{points.path} has lost all the rows of a stratum, {left_out}; restore them")
    elif missed_share:
        unsampled = [title for title, drawn, area in zip(titles, tally.drawn, tally.areas) if area and not drawn]
        journal.note(f"no sample lies in {phrase(unsampled)}, {left_out}")
    sampled_once = [title for title, drawn in zip(titles, tally.drawn) if drawn == 1]
    if sampled_once:
        journal.note(
            f"only one sample lies in {phrase(sampled_once)}, and intervals need two in every class of the map"
        )
