"""Which applications need the definitions of another, and so must come after it in an empty cluster."""

from collections.abc import Mapping, Sequence, Set
from typing import TypeVar

T = TypeVar("T")


def prerequisites(defines: Mapping[T, Set[str]], uses: Mapping[T, Set[str]]) -> dict[T, list[T]]:
    """Of two that need each other, the later one does not wait, since both would wait for ever."""
    definer = {name: each for each, names in reversed(list(defines.items())) for name in names}
    earlier: dict[T, list[T]] = {each: [] for each in uses}

    def waits_for(one: T, other: T) -> bool:
        seen, left = set(), [one]
        while left and (each := left.pop()) != other:
            left += [] if each in seen else earlier.get(each, [])
            seen.add(each)
        return each == other

    for each, names in uses.items():
        wanted = (definer[name] for name in sorted(names - defines.get(each, set())) if name in definer)
        earlier[each] += (other for other in dict.fromkeys(wanted) if not waits_for(other, each))
    return earlier


def depths(earlier: Mapping[T, Sequence[T]]) -> dict[T, int]:
    """How many steps come before each."""
    found = dict.fromkeys(earlier, 0)
    while (
        more := {each: max((found.get(o, 0) + 1 for o in earlier[each]), default=0) for each in earlier}
    ) != found:
        found = more
    return found
