"""The one path of every classifier: check outputs, fit, label, count, publish, report."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from isoclass.io.raster.grid import Window
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.writer import Content, ImageWriter
from isoclass.io.request import RasterTarget, SceneRequest, SitesRequest
from isoclass.io.signatures.files import dump_signatures, read_signatures
from isoclass.limits import NODATA
from isoclass.methods.shared.clusters import Clustering
from isoclass.methods.shared.model import Method, Model
from isoclass.reports.classes import class_report, describe_scene
from isoclass.reports.report import Report
from isoclass.runtime import journal
from isoclass.scene.compatibility import units_for
from isoclass.scene.pixel_area import PixelArea
from isoclass.scene.sampling import in_scan_order, on_lattice
from isoclass.scene.scene import Scene
from isoclass.scene.selection import StoredBands
from isoclass.scene.sites import Sites, open_sites
from isoclass.scene.training import train
from isoclass.stats.fit import LOW_FIT, FitMeasure
from isoclass.stats.rules import Labelled, NothingRule, Rule
from isoclass.stats.signatures import Signatures
from isoclass.tools.run import Run


@dataclass(frozen=True)
class Job:
    method: Method
    parameters: Any  # the method's frozen dataclass
    scene: SceneRequest
    out: RasterTarget
    training: SitesRequest | None = None
    signatures: str | None = None
    exclude: tuple[str, ...] = ()
    save_signatures: str | None = None
    layers: str | None = None  # the rule's side output, such as confidence
    other_inputs: tuple[str, ...] = ()
    by_position: bool = False
    may_be_empty: bool = False  # in a series, a scene that its mask covers gets a map of nodata


def classify(job: Job, run: Run) -> Report:
    stored = read_signatures(job.signatures).without(job.exclude, job.signatures) if job.signatures else None
    bands = StoredBands(job.signatures, stored.bands, job.by_position) if stored and job.signatures else None
    with Scene(job.scene, run.resources, bands) as scene, ExitStack() as writers:
        # Sites outside a window still train, so that its map is a cut of the whole image's.
        sites = open_sites(job.training, scene.full_grid) if job.training else None
        image = run.begin_image(scene, job.out, *(sites.files() if sites else ()), job.signatures, *job.other_inputs)
        layers_target = RasterTarget(job.layers) if job.layers else None
        layers_image = run.claim_image(layers_target, is_side=True) if layers_target else None
        signature_file = run.claim_side(job.save_signatures)
        run.resources.blocks.check_inputs(scene.files())

        is_supervised = not isinstance(job.parameters, Clustering)
        if is_empty := job.may_be_empty and scene.is_wholly_masked():
            journal.note(f"the mask covers all of {scene.name}, so its map is all nodata")
            fit = Model(
                stored if stored and is_supervised else Signatures(scene.band_infos, ()),
                NothingRule(),
                "No pixel is left to classify.",
            )
            signature_file = None
        else:
            fit = job.method(scene, job.parameters, _given_signatures(job, scene, sites, stored))
        parameters = {name: getattr(job.parameters, name) for name in job.parameters.__dataclass_fields__} | fit.derived

        lineage = Lineage(not is_supervised or fit.signatures.are_clusters, fit.signatures.training)
        content = Content(scene.grid, run.command, parameters, classes=fit.signatures.classes, lineage=lineage)
        writer = writers.enter_context(ImageWriter(image, job.out, content, run.resources))
        layers_writer = None
        layers_image = layers_image if fit.layer_names else None
        if layers_image and layers_target:
            content = Content(scene.grid, run.command, parameters, "float32", np.nan, fit.layer_names)
            layers_writer = writers.enter_context(ImageWriter(layers_image, layers_target, content, run.resources))
        pixel_area = PixelArea(scene.grid)
        tally, tallies, lattice = _label(scene, fit, pixel_area, writer, layers_writer)
        if tally[0, NODATA] == scene.grid.window.size and not is_empty:
            raise scene.no_valid_pixel()
        share = _fitting_share(scene, fit.signatures, lattice) if is_supervised else None

        if signature_file:
            members = [replace(each, population=int(tally[0, each.map_class.id])) for each in fit.signatures.members]
            signature_file.write(dump_signatures(fit.signatures.with_members(members), signature_file.target))
        sources = {"training": job.training and job.training.path, "signatures": job.signatures, "exclude": job.exclude}
        sources["field"] = sites.field if sites else None
        parameters |= {name: value for name, value in sources.items() if value}
        report = class_report(
            run.command, describe_scene(scene, job.out.path), parameters, fit, pixel_area, tally, tallies, share
        )
        run.publish(signature_file, layers_image, image)
        return report


def _given_signatures(job: Job, scene: Scene, sites: Sites | None, stored: Signatures | None) -> Signatures | None:
    if sites:
        return train(scene.uncropped(), sites, job.exclude, keep=True)
    if stored is None or job.signatures is None:
        return None
    scene.check_room_for(len(stored))
    theirs, ours = units_for(scene, job.signatures, stored)
    converted = replace(stored, bands=theirs).in_units_of(ours)
    if stored.weights is None and converted.weights is not None:  # distances are in the image's units
        weights = converted.weights / np.median(converted.weights)
        converted = replace(converted, weights=None if np.allclose(weights, 1) else weights)
    return converted


def _fitting_share(scene: Scene, signatures: Signatures, pixels: np.ndarray) -> float | None:
    if not pixels.size:
        return None
    if (share := FitMeasure(signatures).share(pixels)) < LOW_FIT:
        journal.warn(
            f"only {share:.0%} of the pixels of {scene.name} fit some class; check for other units, another season, "
            "cloud, or covers that have no class"
        )
    return share


def _label(
    scene: Scene, fit: Model, pixel_area: PixelArea, writer: ImageWriter, layers_writer: ImageWriter | None
) -> tuple[np.ndarray, Counter[str], np.ndarray]:
    windows = scene.windows(extra_bytes=4 * len(fit.layer_names) if layers_writer else 0)
    task = partial(_label_block, fit.rule, pixel_area, layers_writer is not None)
    tally, tallies = np.zeros((2, 256)), Counter[str]()
    lattice = []
    for (labelled, block_tally, picks), window in zip(scene.map(task, "Labelling", windows), windows):
        writer.write(window, labelled.labels)
        if layers_writer and labelled.layers is not None:
            layers_writer.write(window, labelled.layers)
        tally += block_tally
        tallies.update(labelled.tallies)
        lattice.append(picks)
    if tallies["fill"]:
        journal.note(
            f"{tallies['fill']} pixels are taken for fill that the files do not declare; --nodata none keeps them"
        )
    for each in filter(None, (writer, layers_writer)):
        each.finish()
    return tally, tallies, in_scan_order(lattice)


def _label_block(
    rule: Rule, pixel_area: PixelArea, with_layers: bool, scene: Scene, window: Window
) -> tuple[Labelled, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    block = scene.read(window)
    labelled = rule.label(block.pixels, block.valid, with_layers)
    return (
        replace(labelled, tallies={**labelled.tallies, "fill": block.fill}),
        pixel_area.tally(labelled.labels, window),
        on_lattice(scene, window, block),
    )
