"""Unpacking an app from a zip or tar archive that nobody vouches for."""

from __future__ import annotations

import gzip
import io
import re
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from vxml_engine.events import Event
from vxml_engine.interpreter.settings import START_DOCUMENT

MAX_ENTRIES = 20_000
MAX_DEPTH = 32
EXPANSION = 4
"""The files may take this many times the size that an archive is allowed."""
TAR_OVERHEAD = 4096
"""Bytes of headers and padding for each entry."""
MAX_READ = 1 << 20

Entry = tuple[str, Callable[[], IO[bytes] | None] | None]
"""A name, and how to read the file, unless it is a folder."""


def unpack(archive: Path, folder: Path, max_bytes: int) -> None:
    """Make `folder`, whole or not at all, with the start document at its top, or raise `error.archive`."""
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder.parent) as scratch:
        (root := Path(scratch, "app")).mkdir()
        try:
            with archive.open("rb") as file:
                _extract(_entries(file, max_bytes), root, max_bytes)
        except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError,
                NotImplementedError, RecursionError) as error:  # fmt: skip
            raise _refusal(f"this is not a sound zip, tar or tar.gz archive: {error}") from None
        try:
            _top(root).rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise the same archive was unpacked meanwhile.
                raise


def _extract(entries: Iterator[Entry], root: Path, max_bytes: int) -> None:
    left = max_bytes
    for number, (name, read) in enumerate(entries):
        if number >= MAX_ENTRIES:
            raise _refusal(f"the archive has more than {MAX_ENTRIES} entries")
        parts = _parts(name)
        if not read or not (source := read()):
            continue
        path = root.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            target = path.open("xb")
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise _refusal(f"{name!r} is in the archive twice, or as both a file and a folder") from None
        with source, target:
            while chunk := source.read(MAX_READ):  # The sizes in headers may lie.
                if (left := left - target.write(chunk)) < 0:
                    raise _too_large(max_bytes)


def _parts(name: str) -> list[str]:
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if name.startswith(("/", "\\")) or any(not part.strip(". ") or ":" in part for part in parts):
        raise _refusal(f"{name!r} leads outside the app's folder")
    if (
        len(parts) > MAX_DEPTH
        or len(name) > 1024
        or any(len(part.encode(errors="replace")) > 255 for part in parts)
    ):
        raise _refusal(f"the name {name[:80]!r} is too long")
    return parts


def _entries(file: io.BufferedReader, max_bytes: int) -> Iterator[Entry]:
    if (magic := file.peek(4)[:4]) in (b"PK\x03\x04", b"PK\x05\x06"):
        return _zip_entries(file)
    stream: Any = _Bounded(gzip.open(file) if magic[:2] == b"\x1f\x8b" else file, max_bytes)  # noqa: SIM115
    return _tar_entries(stream)


def _zip_entries(file: IO[bytes]) -> Iterator[Entry]:
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise _not_plain(entry.filename)
            # Python cannot bound how far bzip2 and LZMA expand in one step.
            if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise _refusal(f"{entry.filename!r} is encrypted, or compressed otherwise than by deflate")
            if entry.header_offset < 0:
                raise zipfile.BadZipFile("an entry lies before its start")
            yield (
                entry.filename,
                None if entry.filename.endswith(("/", "\\")) else partial(archive.open, entry),
            )


def _tar_entries(stream: IO[bytes]) -> Iterator[Entry]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            if not (entry.isreg() or entry.isdir()):
                raise _not_plain(entry.name)
            yield entry.name, partial(archive.extractfile, entry) if entry.isreg() else None


class _Bounded:
    """tarfile reads a header of any length into memory."""

    def __init__(self, stream: io.BufferedIOBase, max_bytes: int) -> None:
        self._stream, self._max_bytes = stream, max_bytes

    def read(self, size: int) -> bytes:
        if self._stream.tell() > self._max_bytes + MAX_ENTRIES * TAR_OVERHEAD:
            raise _too_large(self._max_bytes)
        return self._stream.read(size)


def _top(folder: Path) -> Path:
    """People archive an app's folder as often as its contents."""
    while True:
        inside = [each for each in folder.iterdir() if not each.name.startswith((".", "__MACOSX"))]
        if starts := [each for each in inside if each.name.lower() == START_DOCUMENT and each.is_file()]:
            if not (folder / START_DOCUMENT).exists():
                starts[0].rename(folder / START_DOCUMENT)
            return folder
        if len(inside) != 1 or not inside[0].is_dir():
            raise _refusal(f"the archive has no {START_DOCUMENT} at its top")
        folder = inside[0]


def _refusal(cause: str) -> Event:
    return Event("error.archive", cause)


def _not_plain(name: str) -> Event:
    return _refusal(f"{name!r} is a link or a device; an archive may hold only files and folders")


def _too_large(max_bytes: int) -> Event:
    return _refusal(f"the files take more than {max_bytes / 1e6:g} MB; http.max_upload_megabytes raises that")
