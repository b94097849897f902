"""As much of protobuf as Tiller's records need."""

from collections import defaultdict
from collections.abc import Iterator


class Message:
    """The fields that hold bytes, by their numbers."""

    def __init__(self, encoded: bytes) -> None:
        self.all: dict[int, list[bytes]] = defaultdict(list)
        for number, value, _ in fields(encoded):
            if value is not None:
                self.all[number].append(value)

    def __getitem__(self, number: int) -> bytes:
        return (self.all[number] or [b""])[-1]


def field(number: int, value: bytes) -> bytes:
    return _as_varint(number << 3 | 2) + _as_varint(len(value)) + value


def fields(message: bytes) -> Iterator[tuple[int, bytes | None, bytes]]:
    """Each one's number, its value unless that is an integer, and all its bytes. There are no other types."""
    position = 0
    while (start := position) < len(message):
        tag, position = _varint(message, position)
        length, position = _varint(message, position)
        value = None
        if tag & 7 == 2 and position + length <= len(message):
            value, position = message[position : position + length], position + length
        elif tag & 7:
            raise ValueError("not a release")
        yield tag >> 3, value, message[start:position]


def _as_varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _as_varint(number >> 7)


def _varint(message: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("cut off")
