"""The options that classifiers share."""

from dataclasses import replace

from isoclass.cli import options
from isoclass.cli.options import ImageOut, Images, Running, SiteChoice, file
from isoclass.errors import UsageError
from isoclass.io.request import Job
from isoclass.parameters import parameter
from isoclass.records import keyword_record, record


@record
class Clustering:
    save_signatures: str | None = file("Save the clusters, to apply them to other scenes.")

    def added_to(self, job: Job) -> Job:
        return replace(job, save_signatures=self.save_signatures)


@record
class ClusteringFromMeans(Clustering):
    signatures: str | None = file("Start from the means of these signatures.")
    by_position: bool = options.by_position()

    def added_to(self, job: Job) -> Job:
        return replace(super().added_to(job), signatures=self.signatures, by_position=self.by_position)


@keyword_record
class Supervision:
    training: str | None = options.training()
    signatures: str | None = file("Saved signatures, in place of --training.")
    by_position: bool = options.by_position()
    sites: SiteChoice
    exclude: tuple[str, ...] = options.exclude()

    def added_to(self, job: Job) -> Job:
        sites = self.sites.optional(self.training, "--training")
        return replace(
            job, training=sites, signatures=self.signatures, by_position=self.by_position, exclude=self.exclude
        )


@keyword_record
class SavingSupervision(Supervision):
    save_signatures: str | None = file("Save the whole model, to apply it to other scenes.")

    def added_to(self, job: Job) -> Job:
        if self.save_signatures and self.save_signatures.lower().endswith((".gsg", ".sig")):
            raise UsageError(f"{self.save_signatures}: only our own format holds a mixture; end the name in .json")
        return replace(super().added_to(job), save_signatures=self.save_signatures)


@keyword_record
class Classifying:
    images: Images
    out: ImageOut
    each: bool = parameter(
        False, "Classify each input on its own. OUT is a folder, or a pattern with {stem} or {date}."
    )
    input_list: str | None = file("As --each, with a scene on each line of this file; - is standard input.")
    skip_existing: bool = parameter(False, "Pass over scenes whose OUT exists.")
    scheduler: str | None = parameter(None, "Work on this Dask cluster.", "ADDRESS|FILE")
    running: Running
