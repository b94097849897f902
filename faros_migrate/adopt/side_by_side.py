"""Works on a few applications at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from faros_migrate.engine.progress import Advance

T = TypeVar("T")
R = TypeVar("R")
_AT_ONCE = 4
"""Each runs helm, flux or sops, which take a core and much memory."""


def side_by_side(work: Callable[[T], R], items: Sequence[T], what: str, advance: Advance) -> list[R]:
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        futures = [pool.submit(work, item) for item in items]
        advance(what, 0, len(items))
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            advance(what, done, len(items))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
