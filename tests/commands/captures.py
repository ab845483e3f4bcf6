"""Writes captures byte by byte, as Hindsight's own writer never would."""

import ctypes
import struct
import subprocess

from ncu_reports import field, message, varint

XXHASH = ctypes.CDLL("libxxhash.so.0")


def zstd(content, *options):
    return subprocess.check_output(["zstd", "-1c", f"--stream-size={len(content)}", *options], input=content)


def xxh3(content):
    function = XXHASH.XXH3_64bits
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return struct.pack("<Q", function(content, len(content)))


def marker(role, segments=0, more=b""):
    body = message((1, 1), (4, role), (5, segments)) + more
    return b"\x5c\x2a\x4d\x18" + struct.pack("<I", 16 + len(body)) + b"\x89HIND\r\n\x1a" + xxh3(body) + body


def part(content, frames, more=b""):
    """A part's entry in its marker, and its bytes."""
    stored = b"".join(frames)
    sizes = b"".join(varint(len(frame)) for frame in frames)
    return field(8, field(1, content) + b"\x11" + xxh3(stored) + field(3, sizes) + more), stored


def chunk(number, content):
    return zstd(field(1, field(number, content)))


def stored_frame(number, content):
    """The same without compression, for up to 128 KiB."""
    body = field(1, field(number, content))
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(body)) + (len(body) << 3 | 1).to_bytes(3, "little") + body


def definitions(content=b""):
    return part(0, [chunk(1, content)])


def kernels(rows, column=0):
    return part(2, [chunk(3, field(5, bytes(rows)))], message((4, 1), (5, bytes([column])), (6, rows)))


def capture(*parts, more=b"", segments=1):
    """One segment, or that many copies of it."""
    entries, stored = map(b"".join, zip(*parts))
    return marker(0) + b"".join(marker(1, at, entries + more) + stored for at in range(segments)) + marker(2, segments)
