"""Settings of the whole process, for one that does nothing but serve."""

import gc
import sys

from resight.domain.allocator import release_freed_memory, set_thresholds
from resight.domain.settings import MEBIBYTE
from resight.sync.jobs import Jobs

TRIM_SECONDS = 2


def tune_process(jobs: Jobs) -> None:
    """Call it once everything is loaded."""
    # A full collection would walk every imported module, and hold up all requests for tens of milliseconds.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)
    # A search lets go of the GIL dozens of times, and by default can wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
    # Pillow holds a large picture in blocks of 16 MiB. Left to itself, glibc comes to take those from
    # each thread's pool and keep them there, so pictures that took turns would still add up.
    set_thresholds(mapped_bytes=15 * MEBIBYTE, kept_bytes=15 * MEBIBYTE)
    # It keeps what a load, a merge or a fit has freed: hundreds of megabytes, over the pools of many threads.
    jobs.every(TRIM_SECONDS, "release-memory", release_freed_memory, exclusive=False)
