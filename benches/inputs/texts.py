"""Inputs that are lines of text."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from .fields import Field, blocks, digits, names, pick, render, table, zipf


def zipf_lines(rng: Generator, vocabulary: Field, count: float) -> Iterator[bytes]:
    """Lines of 4 to 20 words, the vocabulary's first words being the most frequent."""
    rank = zipf(rng, len(vocabulary), 1.05)
    for _, lines in blocks(count):
        ends = np.cumsum(rng.integers(4, 21, lines))
        gaps = np.full((ends[-1], 1), ord(" "), np.uint8)
        gaps[ends - 1] = ord("\n")
        yield render(vocabulary.take(rank(len(gaps)), axis=0), gaps)


def ranked_words(rng: Generator, size: int) -> list[str]:
    """Invent words, the first ones short."""
    return names(rng, np.minimum(2.5 + 0.5 * np.log(np.arange(1, size + 1)), 8.5), non_ascii=0.03)


def words(rng: Generator, scale: float) -> Iterator[bytes]:
    """Zipf text of 200k words."""
    return zipf_lines(rng, table(ranked_words(rng, 200_000)), 3_200_000 * scale)


def prose(rng: Generator, scale: float) -> Iterator[bytes]:
    """Zipf text of 50k words, each also capitalised and with punctuation after it."""
    forms = (
        form
        for rank, word in enumerate(ranked_words(rng, 50_000))
        for form in (word, word.capitalize(), word + ",", word + ".;!?"[rank % 4])
    )
    return zipf_lines(rng, table(forms), 3_200_000 * scale)


def chinese(rng: Generator, scale: float) -> Iterator[bytes]:
    """Zipf text of about 150k words of one to four Chinese characters."""
    characters = rng.integers(0x4E00, 0x4E00 + 3500, (200_000, 4))
    lengths = rng.choice([1, 2, 2, 3, 4], len(characters))
    found = dict.fromkeys("".join(map(chr, row[:n])) for row, n in zip(characters, lengths, strict=True))
    return zipf_lines(rng, table(found), 2_400_000 * scale)


def urls(rng: Generator, scale: float) -> Iterator[bytes]:
    """100k Zipf addresses of about 90 bytes, alike in their first 42."""
    parts = names(rng, [12.0] * 100_000)
    addresses = table(
        f"https://shop.example.com/catalog/products/{parts[i % 50]}/{part}?campaign={parts[i % 7]}"
        for i, part in enumerate(parts)
    )
    rank = zipf(rng, len(addresses), 0.8)
    for _, n in blocks(2_600_000 * scale):
        yield render(addresses.take(rank(n), axis=0), "\n")


def sales(rng: Generator, scale: float) -> Iterator[bytes]:
    """`brand amount`: 400 brands, integer amounts."""
    brands = table(name.title() for name in names(rng, [7.0] * 400))
    for _, n in blocks(18_000_000 * scale):
        yield render(pick(rng, brands, n), " ", digits(rng.integers(1, 10_000, n)), "\n")


def measurements(rng: Generator, scale: float) -> Iterator[bytes]:
    """`station;12.3`: 413 stations, one decimal, as in the One Billion Row Challenge."""
    means = [7.0] * 380 + [16.0] * 33
    stations = table(name.title() for name in names(rng, means, non_ascii=0.06))
    climate = rng.normal(170, 90, len(stations))
    readings = table(f"{tenths / 10:.1f}" for tenths in range(-999, 1000))
    for _, n in blocks(18_000_000 * scale):
        ids = rng.integers(0, len(stations), n)
        tenths = np.rint(rng.normal(climate[ids], 100)).clip(-999, 999).astype(np.int64)
        yield render(stations.take(ids, axis=0), ";", readings.take(tenths + 999, axis=0), "\n")


def pairs(rng: Generator, scale: float) -> Iterator[bytes]:
    """`key int`: 100k keys, values below a million."""
    keys = table(names(rng, [8.0] * 100_000))
    for _, n in blocks(14_000_000 * scale):
        yield render(pick(rng, keys, n), " ", digits(rng.integers(0, 1_000_000, n)), "\n")


def access_log(rng: Generator, scale: float) -> Iterator[bytes]:
    """Apache combined log: 50k Zipf paths, 12% of the statuses 400 or above."""
    sections = ["/api/v1/{}", "/static/{}.js", "/blog/{}.html", "/shop/item/{}", "/img/{}.png"]
    paths = table(sections[i % 5].format(n) for i, n in enumerate(names(rng, [9.0] * 50_000)))
    rank = zipf(rng, len(paths), 1.0)
    methods = table(["GET"] * 8 + ["POST", "HEAD"])
    statuses = table(
        ["200"] * 78 + ["301"] * 3 + ["304"] * 7 + ["404"] * 7 + ["400", "401", "403", "500", "503"]
    )
    referers = table(["-", "-", "https://example.com/", "https://example.org/search?q=shoes"])
    agents = table([
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0 Safari/537.36",
        "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
        "curl/8.5.0",
    ])  # fmt: skip
    networks = table(["192.0.2.", "198.51.100.", "203.0.113."])
    for start, n in blocks(1_400_000 * scale):
        second = np.arange(start, start + n) // 2
        yield render(
            pick(rng, networks, n), digits(rng.integers(1, 255, n)), " - - [",
            digits(second // 86_400 % 31 + 1, 2), "/Mar/2025:", digits(second // 3600 % 24, 2),
            ":", digits(second // 60 % 60, 2), ":", digits(second % 60, 2), ' +0000] "',
            pick(rng, methods, n), " ", paths.take(rank(n), axis=0), ' HTTP/1.1" ',
            pick(rng, statuses, n), " ", digits(rng.integers(0, 200_000, n)), ' "',
            pick(rng, referers, n), '" "', pick(rng, agents, n), '"\n',
        )  # fmt: skip


def records(rng: Generator, scale: float) -> Iterator[bytes]:
    """Lines of 100 bytes that start with a random key of ten letters, as in TeraSort."""
    fillers = table(letter * 72 for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    for start, n in blocks(2_000_000 * scale):
        keys = rng.integers(ord("a"), ord("z") + 1, (n, 10), np.uint8)
        yield render(keys, " ", digits(np.arange(start, start + n), 15), " ", pick(rng, fillers, n), "\n")


def playlists(rng: Generator, scale: float) -> Iterator[bytes]:
    """A small file that holds many pairs: each line has 48 of 500 songs."""
    songs = table(names(rng, [4.0] * 500))
    for _, n in blocks(20_000 * scale):
        chosen = np.sort(rng.random((n, len(songs))).argsort(axis=1)[:, :48], axis=1)
        gaps = np.tile(table(" " * 47 + "\n"), (n, 1))
        yield render(songs.take(chosen.ravel(), axis=0), gaps)
