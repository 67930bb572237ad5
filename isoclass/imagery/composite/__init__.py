"""One image from many scenes.

`opening` takes the steps in order. It makes a `listing` of the scenes, chooses them by the `season`, finds their
`common_bands` and `units`, settles the `common_grid`, and hands all that to `assembly`.

The `source` then works by `cells`, which are rectangles of the composite's grid. The `supply` reads each block of a
scene once and cuts it into `pieces` for the cells that it reaches, and `merging` takes the quantiles of those.
"""
