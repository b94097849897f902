"""Finds the files in folders and archives. An archive is read in memory, and never unpacked to disk."""

import io
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from namespacecheck.dumps.state_files import state_entries
from namespacecheck.formats.errors import BadDump, NotADump, Unopened

STDIN = "-"
MAX_BYTES = 4 * 2**30
"""Of one file, and of all the files that are read from one archive."""
MAX_PACKED_FILE = 512 * 2**20
MAX_UNPACKED = 32 * 2**30
"""Of one archive, with the logs that are passed over."""
MAX_ENTRIES = 1_000_000
MAX_NAME = 4096
MAX_LAYERS = 6
"""A .tar.gz has two."""

_HEAD, _CHUNK, _TAR_BLOCK = 2**16, 2**24, 512
_DUMP_NAME = re.compile(r"\.(?:json|ya?ml)(?:\.[^/]*)?$", re.IGNORECASE)
_LOG_NAME = re.compile(r"\.log(?:\.[^/]*)?$")
_FIELD = re.compile(rb"apiVersion|metadata|items")
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
_OTHER_PACKERS = {b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf\x27\x1c": "7-Zip", b"Rar!\x1a\x07": "RAR"}
_UNPACK = "Unpack it yourself, and name the result."
_COPY_AGAIN = "Copy or download it again."


class File(NamedTuple):
    path: str
    """A file in an archive has the archive's path before its own."""
    content: bytearray | BadDump
    named: bool
    """Whether the user named this very file."""
    stray: bool
    """Whether it is in an archive that the user did not name, which may be anything, such as a chart."""


def has_dump_name(path: str) -> bool:
    return bool(_DUMP_NAME.search(path))


def label(path: str) -> str:
    # A name that is not UTF-8 has surrogates, which no report can hold.
    path = str(path).encode(errors="backslashreplace").decode()
    return "standard input" + path[1:] if path.partition("/")[0] == STDIN else path


def files_of(given: str) -> Iterator[File]:
    """Those of a file, a folder, an archive or `-`."""
    if given == STDIN or not os.path.isdir(given):
        yield from _from_disk(given, named=True)
        return
    paths, refused, entered = [], list[OSError](), set()
    state: set[str] = set()

    def is_read(parent: str, name: str) -> bool:
        return not _is_hidden(name) and os.path.join(parent, name) not in state

    for parent, folders, names in os.walk(given, onerror=refused.append, followlinks=True):
        # Links can lead to one folder by endlessly many paths.
        if (real := os.path.realpath(parent)) in entered:
            folders.clear()
            continue
        entered.add(real)
        state |= state_entries(parent)
        folders[:] = sorted(name for name in folders if is_read(parent, name))
        paths += [os.path.join(parent, name) for name in names if is_read(parent, name)]
    for error in refused:
        yield File(error.filename, Unopened(str(error.strerror)), error.filename == given, stray=False)
    for path in sorted(paths):
        yield from _from_disk(path, named=False)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and name not in (".", "..")


def _is_collected_log(path: str) -> bool:
    """A program may log whole objects, which are then no part of the cluster's state."""
    return "logs/" in path and bool(_LOG_NAME.search(path)) and not has_dump_name(path)


def _from_disk(path: str, *, named: bool) -> Iterator[File]:
    fault: BadDump
    try:
        if not named and _is_collected_log(path):
            raise NotADump("it is a log")
        if not named and not stat.S_ISREG(os.stat(path).st_mode):
            raise NotADump("it is not a regular file")  # Opening a pipe would wait for a writer.
        with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as file:
            source = _Stream(file, size=os.fstat(file.fileno()).st_size)
            yield from _Unpacker().files(File(path, bytearray(), named, stray=False), source, 0)
        return
    except FileNotFoundError as error:
        is_link = not named and not has_dump_name(path)
        fault = NotADump("it is a link to nothing") if is_link else Unopened(str(error.strerror))
    except OSError as error:
        fault = Unopened(str(error.strerror))
    except _PastLimit as error:
        fault = Unopened(str(error), _UNPACK)
    except NotADump as error:
        fault = error
    yield File(path, fault, named, stray=False)


class _PastLimit(Exception):
    """Ends the reading of the outermost archive."""


class _Stream:
    """Shows its first bytes, and seeks only forwards, so that tarfile can read a pipe."""

    def __init__(
        self, source: IO[bytes] | io.BufferedIOBase, meter: Callable[[int], None] | None = None, size: int = 0
    ) -> None:
        self.source = source
        self.size = size
        """Where it is known beforehand."""
        self._meter = meter
        self._position = 0
        self.head = self._fetch(_HEAD)
        self.last = b""

    def _fetch(self, size: int) -> bytes:
        data = self.source.read(size)
        if self._meter:
            self._meter(len(data))
        return data

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _CHUNK:  # tarfile reads a header whole, however long it claims to be.
            raise _PastLimit(f"it has a header larger than the limit of {_size(_CHUNK)}")
        data = self.head[self._position : self._position + size]
        if len(data) < size and len(self.head) == _HEAD:
            data += self._fetch(size - len(data))
        self._position += len(data)
        self.last = data
        return data

    def seek(self, position: int, _whence: int = 0) -> int:
        if position < self._position:
            raise OSError("an entry lies before the one that it follows")
        while self._position < position and self.read(min(position - self._position, _CHUNK)):
            pass
        return self._position

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def whole(self, limit: int, advice: str) -> bytearray:
        data = bytearray()
        while max(self.size, self._position) <= limit:
            if not (part := self.read(_HEAD)):
                return data
            data += part
        raise Unopened(f"it is larger than the limit of {_size(limit)}", advice)


@dataclass
class _Unpacker:
    """Reads one file on disk, and counts what comes out of it."""

    entries: int = 0
    unpacked: int = 0
    read: int = 0

    def files(self, file: File, stream: _Stream, layers: int) -> Iterator[File]:
        head = stream.head
        if head[257:262] == b"ustar":
            unpack = self._tar
        elif head.startswith(b"PK\x03\x04"):
            unpack = self._zip
        elif head.startswith((b"\x1f\x8b", b"\xfd7zXZ\x00")) or _BZIP2.match(head):
            unpack = self._decompress
        else:
            yield file._replace(content=self._content(file, stream, layers))
            return
        # Most dumps are not packed, and these take long to load.
        import lzma
        import tarfile
        import zipfile

        damage = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
        try:
            if layers == MAX_LAYERS:
                raise Unopened(f"it is packed more than {MAX_LAYERS} times, which is the limit", _UNPACK)
            yield from unpack(file, stream, layers + 1)
        except Unopened as error:
            yield file._replace(content=error)
        except (*damage, tarfile.TarError, zipfile.BadZipFile):
            # The libraries' own messages may quote what they read.
            yield file._replace(content=Unopened("it is packed, and is cut off or damaged", _COPY_AGAIN))

    def _content(self, file: File, stream: _Stream, layers: int) -> bytearray | BadDump:
        head = stream.head
        for magic, packer in _OTHER_PACKERS.items():
            if head.startswith(magic):
                return Unopened(f"it is packed with {packer}, which is not supported", _UNPACK)
        is_long = len(head) == _HEAD
        if is_long and not (
            file.named or has_dump_name(file.path) or _FIELD.search(head.replace(b"\0", b""))
        ):
            return NotADump("it holds no Kubernetes objects")
        try:
            if not layers:
                return stream.whole(MAX_BYTES, "Dump each kind to a file of its own.")
            data = stream.whole(MAX_PACKED_FILE, _UNPACK)
        except Unopened as error:
            return error
        self.read += len(data)
        if self.read > MAX_BYTES:
            raise _PastLimit(f"its files are together larger than the limit of {_size(MAX_BYTES)}")
        return data

    def _decompress(self, file: File, stream: Any, layers: int) -> Iterator[File]:
        import bz2
        import gzip
        import lzma

        opener: Any = {b"\x1f": gzip.open, b"B": bz2.open}.get(stream.head[:1], lzma.open)
        with opener(stream) as unpacked:
            yield from self.files(file, _Stream(unpacked, self._count), layers)

    def _tar(self, file: File, stream: Any, layers: int) -> Iterator[File]:
        import tarfile

        with tarfile.TarFile(fileobj=stream) as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                if not (member := self._member(file, entry.name)) or entry.isdir():
                    continue
                if isinstance(member.content, BadDump):
                    yield member
                elif entry.isreg() and (source := archive.extractfile(entry)):
                    yield from self.files(member, _Stream(source, size=entry.size), layers)
                else:
                    yield member._replace(content=NotADump("it is a link, or no regular file"))
        # tarfile takes a missing or damaged header for the end.
        if stream.last != bytes(_TAR_BLOCK):
            raise EOFError
        while stream.read(_CHUNK):
            pass  # The checksum of a compressed archive comes last.

    def _zip(self, file: File, stream: _Stream, layers: int) -> Iterator[File]:
        import zipfile

        on_disk = layers == 1 and stream.size
        source = stream.source if on_disk else io.BytesIO(stream.whole(MAX_PACKED_FILE, _UNPACK))
        with zipfile.ZipFile(source) as archive:
            for entry in archive.infolist():
                if not (member := self._member(file, entry.filename)) or entry.is_dir():
                    continue
                # zipfile does not limit what one read of any other method unpacks.
                is_plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                if entry.flag_bits & 1 or not is_plain:
                    raise Unopened("it is encrypted, or packed by a method other than deflate", _UNPACK)
                if isinstance(member.content, BadDump):
                    yield member
                elif stat.S_ISLNK(entry.external_attr >> 16):
                    yield member._replace(content=NotADump("it is a link, or no regular file"))
                else:
                    with archive.open(entry) as unpacked:
                        yield from self.files(member, _Stream(unpacked, self._count, entry.file_size), layers)

    def _member(self, archive: File, name: str) -> File | None:
        self.entries += 1
        if self.entries > MAX_ENTRIES:
            raise _PastLimit(f"it has more entries than the limit of {MAX_ENTRIES:,}")
        if len(name) > MAX_NAME:
            raise _PastLimit(f"it has a name longer than the limit of {MAX_NAME:,} characters")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if any(map(_is_hidden, parts)):
            return None
        path = "/".join([archive.path, *parts])
        content = NotADump("it is a log") if _is_collected_log(path) else bytearray()
        return File(path, content, named=False, stray=not archive.named)

    def _count(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > MAX_UNPACKED:
            raise _PastLimit(f"it unpacks to more than the limit of {_size(MAX_UNPACKED)}")


def _size(limit: int) -> str:
    return f"{limit // 2**30} GiB" if limit >= 2**30 else f"{limit // 2**20} MiB"
