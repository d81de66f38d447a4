"""A gzip file of several members, as `cat` and bgzip make them."""

import gzip
import struct
import zlib

from harness import node

READ_BYTES = 256 << 10  # The reader takes so many bytes of a file at a time.


def member(text):
    """It has every optional part of a header, and its text is stored as it is."""
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x04\x00BC\x00\x00" + b"a.csv\0" + b"note\0"
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)
    return header + zlib.compress(text, 0, -15) + struct.pack("<II", zlib.crc32(text), len(text))


def test_a_read_may_end_anywhere_between_two_members(ws):
    spare = len(member(b"x" * 262_000)) - 262_000
    shifts = range(-12, 40)
    for shift in shifts:
        first = member(b"n,text\n1," + b"x" * (READ_BYTES - spare - 10 - shift) + b"\n")
        assert len(first) == READ_BYTES - shift
        content = first + member(b"2,y\n")
        assert gzip.decompress(content).endswith(b"x\n2,y\n")
        ws.write(f"in/{shift}.csv.gz", content)
    rows = ws.preview(node("file", path="in/*.csv.gz", columns=["n"]), "--rows", 1000)
    assert rows == [(1,), (2,)] * len(shifts)
