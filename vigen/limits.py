"""How large an input may be. docs/limits.md states these, and a test compares the two."""

MEGABYTE = 10**6

CHECKPOINT_BYTES = 4000 * MEGABYTE  # the file, what it unpacks to, and its network's tensors
CHECKPOINT_INDEX_BYTES = 20 * MEGABYTE  # the pickle beside the tensors; it becomes objects
NETWORK_PARTS = 10_000  # layers and tensors
YAML_BYTES = MEGABYTE  # the file, and its text with each alias written out
YAML_NESTING = 32
IMAGE_SIZE = 2048  # pixels a side
TABLE_ROWS = 2_000_000
TABLE_BYTES = 500 * MEGABYTE
TABLE_LINE_BYTES = MEGABYTE
WORKBOOK_BYTES = 200 * MEGABYTE  # unpacked; reading takes about ten times that in memory
WORKBOOK_MERGED_CELLS = 500_000


def over(size: int, limit: int) -> str:
    """Return the words for a size in bytes that exceeds its limit."""
    return f"{in_megabytes(size)}, over the limit of {in_megabytes(limit)}"


def in_megabytes(count: int) -> str:
    """Format a number of bytes as whole megabytes, rounded up."""
    return f"{-(-count // MEGABYTE):,} MB"
