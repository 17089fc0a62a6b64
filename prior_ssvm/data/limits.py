"""Sizes past which input is refused rather than left to exhaust memory. docs/ lists them."""

LINE_BYTES = 64 << 20
SEQUENCE_TOKENS = 1_000_000
SEQUENCE_BYTES = 256 << 20
LATTICE_CELLS = 100_000_000  # a sequence's tokens × labels
COLUMNS = 1_000
CELL_BYTES = 1 << 16  # in a file of columns
TEXT_CHARACTERS = 1_000_000
KERNEL_LABELS = 1_000  # one against one
HEAD_LINES = 1_000  # that a layout is worked out from
TITLE_LINES = 5  # that are skipped unasked

UNPACKS_TOO_FAR = (
    "its contents are over the limit of 64 MiB plus 200 times the file's size; "
    "if that is meant, save it as CSV or JSON lines"
)


def unpacked_bytes(file_bytes: int) -> int:
    """Return the most that a Parquet file or a workbook of that size may hold."""
    return (64 << 20) + 200 * file_bytes
