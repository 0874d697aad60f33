"""Measuring deflated data in constant memory, before a library inflates them at once."""

import zlib
from typing import BinaryIO

_CHUNK_BYTES = 4096  # Deflate expands it a thousandfold at most.


def count_inflated_bytes(stream: BinaryIO, window_bits: int, compressed_byte_count: int, max_byte_count: int) -> int:
    """Return the inflated size of the data at the position of `stream`, or any count above `max_byte_count`.

    Parameters:
        stream: The data, of which at most `compressed_byte_count` bytes are read.
        window_bits: The container format, as in `zlib.decompressobj`.

    Raises:
        EOFError: If the data end early.
        zlib.error: If the data are corrupt.
    """
    inflater, byte_count = zlib.decompressobj(window_bits), 0
    for start in range(0, compressed_byte_count, _CHUNK_BYTES):
        byte_count += len(inflater.decompress(stream.read(min(_CHUNK_BYTES, compressed_byte_count - start))))
        if inflater.eof or byte_count > max_byte_count:
            return byte_count
    raise EOFError
