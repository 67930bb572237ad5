"""One image from many scenes.

`opening` takes the steps in order. It lists the `scenes`, chooses them by the `season`, finds their `common_bands` and
`units`, and settles the `common_grid`. The `source` then works cell by cell: the `supply` reads each block of a scene
once and cuts it into `pieces` for the cells that it reaches, and `merging` takes the quantiles of those.
"""
