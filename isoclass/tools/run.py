"""What surrounds every tool: its threads, its guarded outputs, its messages, and the report's file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from isoclass.errors import IsoclassError
from isoclass.imagery.source import Source
from isoclass.io.arguments import optional_path
from isoclass.io.publish import Outputs
from isoclass.io.raster.formats import claim_raster
from isoclass.io.request import RasterTarget
from isoclass.io.staging import StagedOutput
from isoclass.models.opening import working
from isoclass.reports.report import Report
from isoclass.runtime import journal
from isoclass.runtime.parallel import Resources

R = TypeVar("R", bound=Report)


class Run:
    """One run of a tool, which keeps its outputs from replacing its inputs or appearing half written.

    The tool names its inputs by `begin`, claims every output before any work, and publishes them at the end.
    """

    def __init__(
        self,
        command: str,
        options: Mapping[str, Any],
        resources: Resources,
        messages: list[journal.Message],
        resume: bool,
    ) -> None:
        """With `resume`, side outputs may be replaced, since an unfinished run may have left them."""
        self.command = command
        self.resources = resources
        self.style: str = options.get("report_style", "text")
        self.resume = resume
        self._overwrite: bool = options.get("overwrite", False)
        self._report_path = optional_path(options.get("report_file"))
        self._messages = messages
        self._report_output: StagedOutput | None = None
        self._written: list[str] = []
        self.outputs = Outputs((), self._overwrite)

    def begin(self, inputs: Iterable[str | None]) -> None:
        """Name the files that are read, which no output may replace."""
        self.outputs = Outputs([path for path in inputs if path], self._overwrite)
        self._report_output = self.claim_side(self._report_path)

    def begin_image(self, source: Source, out: RasterTarget, *other_inputs: str | None) -> StagedOutput:
        """Begin a run that makes one image of another, and claim that image."""
        self.begin([*source.files(), *other_inputs])
        return self.claim_image(out)

    def claim(self, path: str) -> StagedOutput:
        """Check that the main output may be written, and give it a place to be staged in."""
        return self.outputs.claim(path)

    def claim_side(self, path: str | None) -> StagedOutput | None:
        """Claim an optional output beside the main one, or return None if it has no path."""
        if path is None:
            return None
        return self.outputs.claim(path, replace=self.resume)

    def claim_image(self, target: RasterTarget) -> StagedOutput:
        """Claim a raster output, together with its sidecar files."""
        return claim_raster(self.outputs, target)

    def publish(self, *outputs: StagedOutput | None) -> None:
        """Move finished outputs from where they were staged to their own paths. Give the main one last."""
        self.outputs.publish(*outputs)
        self._written += [output.target for output in outputs if output]

    def finish(self, report: R) -> R:
        """Complete a tool's report, and write its file. That comes last, so that a failure costs no other output."""
        report = replace(report, command=self.command, messages=tuple(self._messages), files=tuple(self._written))
        if self._report_output:
            self._report_output.write(report.render(self.style))
        self.publish(self._report_output)
        return report


@contextmanager
def start_run(command: str, options: Mapping[str, Any], resume: bool = False) -> Iterator[Run]:
    """Set up a run by a public function's options. Whatever it has not published at its end is discarded."""
    with journal.recording() as messages, working(options) as resources:
        run = Run(command, options, resources, messages, resume)
        try:
            yield run
        except IsoclassError:
            run.outputs.check_files_unchanged()  # Such a change is the likelier cause of whatever went wrong.
            raise
        finally:
            run.outputs.discard()
