"""Reserved values of the class image, and the limits that the manual states."""

UNCLASSIFIED = 0
NODATA = 255
MAX_CLASSES = 254
ID_COUNT = 256  # the values of a class image, reserved ones too, and so the length of a table that ids index
MAX_BANDS = 1024
MAX_STORED_BANDS = 8192  # in one file or variable, from which bands are chosen or dates are merged
DEFAULT_MEMORY = 1 << 30
SAMPLE = 250_000  # the pixels that statistics are fitted on by default
MAX_TABLE_BYTES = 64 << 20
MAX_SIGNATURE_BYTES = 512 << 20
# Beyond this a float is some program's spelling of nodata, such as -3.4e38.
MAX_MAGNITUDE = 1e38
LARGEST_EXACT = 2**53  # Above this, a float holds only some of the whole numbers.
MAX_SCENES = 10_000  # of a composite
