"""Put a page together from its title, its data, and the files of markup, style and script beside this one."""

import base64
import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from isoclass.runtime.text import plain_data, printable
from isoclass.version import __version__

SHARED_SCRIPTS = ("elements", "names", "work", "csv", "handover", "spectrum")
HANDOVER_MARK = "<!-- handover -->"
# By this policy, the browser itself keeps the page off the network.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
TEMPLATE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="isoclass {version}">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"""


def document(title: str, body: str) -> str:
    """Return the HTML of a whole page."""
    style = _asset("shared", "page.css")
    return TEMPLATE.format(policy=POLICY, version=__version__, title=escaped(title), style=style, body=body)


def workbench(folder: str, scripts: Sequence[str], data: Mapping[str, Any]) -> str:
    """Return the part of a page on which the user works: a folder's markup and style, the data, and the scripts."""
    data_text = json.dumps(plain_data(data), separators=(",", ":"))
    data_text = data_text.replace("<", "\\u003c")  # A name that holds "</script>" must not end the element.
    sources = [_asset("shared", f"{name}.js") for name in SHARED_SCRIPTS]
    sources += [_asset(folder, f"{name}.js") for name in scripts]
    parts = [
        f"<style>{_asset(folder, 'page.css')}</style>",
        '<noscript><p class="warning">This page needs JavaScript. Open it in a browser.</p></noscript>',
        _asset(folder, "page.html").replace(HANDOVER_MARK, _asset("shared", "handover.html")),
        f'<script type="application/json" id="data">{data_text}</script>',
        '<script>"use strict";',
        *sources,
        "</script>",
    ]
    return "\n".join(parts)


def data_address(media_type: str, content: bytes) -> str:
    """Return an address that holds the content itself."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def escaped(text: str) -> str:
    """Return a user's text as HTML that shows that very text."""
    return escape(printable(text))


def _asset(folder: str, name: str) -> str:
    return files(__package__).joinpath(folder, name).read_text("utf-8")
