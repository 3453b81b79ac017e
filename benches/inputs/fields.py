"""Random fields, and records made of them.

Every field is a NUL-padded byte matrix with one row per record. Fields are
laid side by side and the padding is dropped, so no Python code runs per record.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Field = NDArray[np.uint8]
Ints = NDArray[np.int64]

BLOCK_ROWS = 250_000
LETTERS = "etaoinshrdlcumwfgypbvkjxqz"
NON_ASCII = "éèüöäñçøłžжя中語"


def table(texts: Iterable[str]) -> Field:
    """Encode texts as one NUL-padded row each."""
    packed = np.array([text.encode() for text in texts])
    return packed.view(np.uint8).reshape(len(packed), -1)


def digits(values: Ints, min_width: int = 1) -> Field:
    """Format non-negative integers in decimal, zero-filled to `min_width`."""
    width = max(len(str(int(values.max()))), min_width)
    out = np.empty((len(values), width), np.uint8)
    for place in range(width):
        digit = values % 10 + ord("0")
        out[:, -1 - place] = digit if place < min_width else digit * (values > 0)
        values = values // 10
    return out


def decimals(units: Ints, places: int) -> Field:
    """Format non-negative integers with a point before their last `places` digits."""
    return np.insert(digits(units, places + 1), -places, ord("."), axis=1)


def side_by_side(*parts: Field | str) -> Field:
    """Make one field of several fields and literal text."""
    rows = next(len(part) for part in parts if not isinstance(part, str))
    return np.hstack([np.repeat(table([p]), rows, axis=0) if isinstance(p, str) else p for p in parts])


def render(*parts: Field | str) -> bytes:
    """Concatenate fields and literal text, record by record."""
    flat = side_by_side(*parts)
    return bytes(flat[flat != 0].data)


def blocks(rows: float) -> Iterator[tuple[int, int]]:
    """Yield the (first row, row count) of each block."""
    total = max(1, round(rows))
    for start in range(0, total, BLOCK_ROWS):
        yield start, min(BLOCK_ROWS, total - start)


def pick(rng: Generator, choices: Field, n: int) -> Field:
    """Draw `n` rows uniformly."""
    return choices.take(rng.integers(0, len(choices), n), axis=0)


def zipf(rng: Generator, size: int, exponent: float) -> Callable[[int], Ints]:
    """Return a sampler of ranks in `range(size)` with weight (rank + 1) ** -exponent."""
    cdf = np.cumsum(np.arange(1, size + 1, dtype=np.float64) ** -exponent)
    cdf /= cdf[-1]
    return lambda n: np.searchsorted(cdf, rng.random(n)).astype(np.int64)


def names(rng: Generator, means: Iterable[float], non_ascii: float = 0.0) -> list[str]:
    """Invent one distinct lower-case word for each mean length."""
    weights = 1 / np.arange(4, len(LETTERS) + 4)
    pool = "".join(rng.choice(list(LETTERS), 1 << 20, p=weights / weights.sum()))
    found: dict[str, None] = {}
    for mean in means:
        while True:
            length = min(24, 1 + int(rng.poisson(mean - 1)))
            start = int(rng.integers(0, len(pool) - length))
            word = pool[start : start + length]
            if rng.random() < non_ascii:
                at = int(rng.integers(0, length))
                word = word[:at] + NON_ASCII[start % len(NON_ASCII)] + word[at + 1 :]
            if word not in found:
                found[word] = None
                break
    return list(found)
