"""Tell glibc when to keep freed memory, and when to hand it back. With another C library, nothing is done."""

from isoclass.runtime import system

M_TRIM_THRESHOLD = -1  # glibc's numbers for these settings
M_MMAP_THRESHOLD = -3


def reuse_freed_blocks() -> None:
    """Make glibc keep freed memory. By default it hands each block back, and the system must clear it again."""
    if mallopt := system.c_function("mallopt"):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 64 << 20)


def release_freed_memory() -> None:
    """Hand back the freed memory that lies between blocks in use, which still counts towards the process's size."""
    if malloc_trim := system.c_function("malloc_trim"):
        malloc_trim(0)
