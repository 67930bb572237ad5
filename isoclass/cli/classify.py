"""From a classifier's options to the pipeline."""

from functools import partial
from types import ModuleType

from isoclass.cli.execute import execute
from isoclass.cli.requests import Options, exactly_one, parameters_from, raster_target, scene_request, sites_request
from isoclass.errors import UsageError
from isoclass.tools.classify import Job, classify


def run_classifier(method: ModuleType, options: Options) -> None:
    """`method` has a `fit` function and a `Parameters` dataclass."""
    if "training" in options:
        exactly_one(options, "training", "signatures")
    parameters = parameters_from(options, method.Parameters)

    def job_for(own: Options) -> Job:
        return Job(
            method.fit,
            parameters,
            scene_request(own),
            raster_target(own),
            sites_request(own, "training"),
            own.get("signatures"),
            own.get("exclude", ()),
            own.get("save_signatures"),
            own.get("layers"),
            tuple(own.get("other_inputs", ())),
            own.get("by_position", False),
        )

    if options["each"] or options["input_list"]:
        from isoclass.cli.batch import run_batch

        run_batch(job_for, options)
    elif options["skip_existing"]:
        raise UsageError("--skip-existing resumes a batch; add --each or --input-list")
    else:
        execute(partial(classify, job_for(options)), options)
