"""The steps by which `sample` gets from its points and some images to what the page for labelling shows."""
