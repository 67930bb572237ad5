"""Run a classifier on one scene, or on many."""

from dataclasses import replace
from functools import partial

from isoclass.cli.classifier_options import Classifying, Clustering, Supervision
from isoclass.errors import UsageError
from isoclass.io.request import Job
from isoclass.methods.shared.base import Method


def run_classifier(
    method: Method, role: Clustering | Supervision, shared: Classifying, layers: str | None = None
) -> None:
    job = role.added_to(Job(shared.out.target, layers=layers))
    method.check_teachers(job.training is not None, job.signatures is not None)
    if shared.each or shared.input_list:
        from isoclass.cli.batch import run_batch

        run_batch(method, replace(job, out=replace(job.out, by_position=False), may_be_empty=True), shared)
    elif shared.skip_existing:
        raise UsageError("--skip-existing resumes a batch; add --each or --input-list")
    else:
        from isoclass.cli.execute import execute
        from isoclass.tools.classify import classify

        execute(partial(classify, method, shared.images.request, job), shared.running, shared.scheduler)
