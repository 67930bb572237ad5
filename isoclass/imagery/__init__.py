"""Everything that gives pixels, as a `Source`.

`opening.open_source` starts from a leaf, which holds the pixels (`files/`, `memory/`), or from a `composite/` of many.
It puts `wrappers/` around that, to mask it, crop it and stack further layers on it. The layers above see only the
`Source` that results.
"""
