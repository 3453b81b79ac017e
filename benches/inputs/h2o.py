"""Tables in the shape of those of H2O's database benchmark, with five million rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from .fields import Field, Ints, blocks, decimals, digits, render

ROWS = 5_000_000


def measure(rng: Generator, n: int) -> Field:
    """Numbers below 100, with six places."""
    return decimals(rng.integers(0, 100_000_000, n), 6)


def groups(rng: Generator, scale: float) -> Iterator[bytes]:
    """Three keys of text and three of numbers. id3 and id6 have 100 rows a value, the others 100 values."""
    many = max(1, round(ROWS * scale / 100))
    yield b"id1,id2,id3,id4,id5,id6,v1,v2,v3\n"
    for _, n in blocks(ROWS * scale):
        id1, id2, id3, id4, id5, id6, v1, v2 = (
            rng.integers(1, highest + 1, n) for highest in (100, 100, many, 100, 100, many, 5, 15)
        )
        yield render(
            "id", digits(id1, 3), ",id", digits(id2, 3), ",id", digits(id3, 10), ",", digits(id4), ",",
            digits(id5), ",", digits(id6), ",", digits(v1), ",", digits(v2), ",", measure(rng, n), "\n",
        )  # fmt: skip


def keys(rng: Generator, count: int, rows: int, is_left: bool) -> Ints:
    """Shuffled keys that take `count` values equally often. A tenth of those are not on the other side."""
    values = np.arange(rows) % count + 1
    return rng.permutation(values if is_left else values + count // 10)


def join_table(rng: Generator, scale: float, key_count: int, is_left: bool = False) -> Iterator[bytes]:
    """Up to three keys, each as a number and as text, and a measure. The last key is unique."""
    counts = [10, max(10, round(ROWS * scale / 1000)), max(10, round(ROWS * scale))][:key_count]
    columns = [keys(rng, count, counts[-1], is_left) for count in counts]
    header = [f"id{first + index}" for first in (1, 4) for index in range(key_count)]
    yield ",".join([*header, "v1\n" if is_left else "v2\n"]).encode()
    for start, n in blocks(counts[-1]):
        cells: list[Field | str] = []
        for prefix in ("", "id"):
            for column in columns:
                cells += [prefix, digits(column[start : start + n]), ","]
        yield render(*cells, measure(rng, n), "\n")
