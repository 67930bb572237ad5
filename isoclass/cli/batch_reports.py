"""The reports of many scenes in one stream: JSON as a line each, CSV as one table that names the input."""

import json

from isoclass.cli.delivery import NOWHERE, PRINTER, deliver
from isoclass.errors import IsoclassError
from isoclass.reports.report import Column, Table


class Reports:
    def __init__(self, destination: str, style: str) -> None:
        self._destination, self._style = destination, style
        self.closed_pipe: BrokenPipeError | None = None
        self._header = ""

    def deliver(self, scene: str, report: str) -> IsoclassError | None:
        if self._destination.upper() != PRINTER:
            report = self._joined(scene, report)
        try:
            deliver(report, NOWHERE if self.closed_pipe else self._destination)
        except BrokenPipeError as error:
            self.closed_pipe = error
        except IsoclassError as error:
            return error
        return None

    def _joined(self, scene: str, report: str) -> str:
        if self._style == "json":
            return json.dumps(json.loads(report)) + "\n"
        if self._style == "text":
            return report + "\n"
        header, *rows = report.splitlines(keepends=True)
        title, name = Table([Column("input")], [[scene]]).csv().splitlines()
        lines = [f"{name},{row}" for row in rows]
        if header != self._header:
            self._header = header
            lines.insert(0, f"{title},{header}")
        return "".join(lines)
