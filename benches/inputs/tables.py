"""Inputs that are CSV or JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from .fields import blocks, decimals, digits, names, pick, render, side_by_side, table, zipf

CUSTOMERS = 1_000_000


def customers(rng: Generator, scale: float) -> Iterator[bytes]:
    """Shuffled ids 1..N, 60 countries; a fifth of the names are quoted."""
    countries = table(name.title() for name in names(rng, [7.0] * 60))
    parts = [name.title() for name in names(rng, [6.0] * 40_000, non_ascii=0.03)]
    people = table(
        f'"{last}, {first}"' if i % 5 == 0 else f"{first} {last}"
        for i, (first, last) in enumerate(zip(parts[::2], parts[1::2], strict=True))
    )
    ids = rng.permutation(max(1, round(CUSTOMERS * scale))) + 1
    yield b"customer_id,name,country,signup_year\n"
    for start, n in blocks(len(ids)):
        yield render(
            digits(ids[start : start + n]), ",", pick(rng, people, n), ",",
            pick(rng, countries, n), ",", digits(rng.integers(2005, 2026, n)), "\n",
        )  # fmt: skip


def orders(rng: Generator, scale: float) -> Iterator[bytes]:
    """Amounts in cents; 60% shipped; 2% of the ids match no customer; some notes quoted."""
    statuses = table(["shipped"] * 6 + ["pending", "pending", "returned", "cancelled"])
    notes = table(["none", "gift", "express", "standard"] * 2 + ['"ring, then wait"', '"a ""big"" box"'])
    days = table(str(np.datetime64("2024-01-01") + day) for day in range(730))
    highest = max(1, round(CUSTOMERS * scale * 1.02))
    yield b"order_id,customer_id,date,note,status,amount\n"
    for start, n in blocks(5_000_000 * scale):
        yield render(
            digits(np.arange(start + 1, start + n + 1)), ",",
            digits(rng.integers(1, highest + 1, n)), ",", pick(rng, days, n), ",",
            pick(rng, notes, n), ",", pick(rng, statuses, n), ",",
            digits(rng.integers(100, 100_000, n)), "\n",
        )  # fmt: skip


def events(rng: Generator, scale: float) -> Iterator[bytes]:
    """JSON Lines: 200 countries, a nested object, a list, and some escapes."""
    countries = table(name.title() for name in names(rng, [7.0] * 200, non_ascii=0.03))
    days = table(str(np.datetime64("2024-01-01") + day) for day in range(730))
    plans = table(["free", "free", "team", "business"])
    kinds = table(["view", "view", "click", "purchase", "refund"])
    tags = table(["", '"mobile"', '"mobile","returning"', '"said \\"hello\\""'])
    for start, n in blocks(1_600_000 * scale):
        yield render(
            '{"id":', digits(np.arange(start + 1, start + n + 1)), ',"day":"', pick(rng, days, n),
            '","user":{"id":', digits(rng.integers(1, CUSTOMERS, n)), ',"plan":"', pick(rng, plans, n),
            '"},"country":"', pick(rng, countries, n), '","event":"', pick(rng, kinds, n),
            '","tags":[', pick(rng, tags, n), '],"amount":', digits(rng.integers(1, 100_000, n)), "}\n",
        )  # fmt: skip


def clicks(rng: Generator, scale: float) -> Iterator[bytes]:
    """A month of page views by 100k users, in visits of about eight views, and not in order of time."""
    users = table(f"u{number}" for number in range(1, 100_001))
    sections = ["/Shop/{}", "/blog/{}", "/Help/{}?from=Menu", "/search?q={}"]
    pages = table(sections[i % 4].format(n) for i, n in enumerate(names(rng, [8.0] * 5_000)))
    rank = zipf(rng, len(pages), 0.9)
    countries = table(name.title() for name in names(rng, [7.0] * 80))
    days = table(str(np.datetime64("2025-03-01") + day) for day in range(31))
    yield b"click_id,user_id,ts,page,country,load_ms\n"
    for start, n in blocks(3_000_000 * scale):
        visits = n // 8 + 1
        visit = rng.integers(0, visits, n)
        user = rng.integers(0, len(users), visits)[visit]
        second = rng.integers(0, 30 * 86_400, visits)[visit] + rng.integers(0, 3600, n)
        yield render(
            digits(np.arange(start + 1, start + n + 1)), ",", users.take(user, axis=0), ",",
            days.take(second // 86_400, axis=0), "T", digits(second // 3600 % 24, 2), ":",
            digits(second // 60 % 60, 2), ":", digits(second % 60, 2), "Z,", pages.take(rank(n), axis=0), ",",
            countries.take(user % len(countries), axis=0), ",",
            digits(rng.lognormal(5.5, 1, n).astype(np.int64)), "\n",
        )  # fmt: skip


def baskets(rng: Generator, scale: float) -> Iterator[bytes]:
    """JSON Lines with a nested customer, and a list of one to six items that are records."""
    countries = table(name.title() for name in names(rng, [7.0] * 60))
    products = table(names(rng, [9.0] * 20_000))
    for start, n in blocks(800_000 * scale):
        sizes = rng.integers(1, 7, (n, 1))
        items = [
            (sizes > place) * side_by_side(
                ',{"product":"' if place else '{"product":"', pick(rng, products, n),
                '","quantity":', digits(rng.integers(1, 10, n)),
                ',"price":', decimals(rng.integers(50, 20_000, n), 2), "}",
            )
            for place in range(6)
        ]  # fmt: skip
        yield render(
            '{"id":', digits(np.arange(start + 1, start + n + 1)),
            ',"customer":{"id":', digits(rng.integers(1, CUSTOMERS, n)),
            ',"country":"', pick(rng, countries, n), '"},"items":[', *items, "]}\n",
        )  # fmt: skip


def links(rng: Generator, scale: float) -> Iterator[bytes]:
    """The edges of a graph of 200k pages. Every page has a link, and a few pages get most of them."""
    pages = rng.permutation(max(2, round(200_000 * scale)))
    rank = zipf(rng, len(pages), 0.8)
    yield b"page,target\n"
    for start, n in blocks(10 * len(pages)):
        row = np.arange(start, start + n)
        page = np.where(row < len(pages), row, rng.integers(0, len(pages), n))
        yield render(digits(page), ",", digits(pages[rank(n)]), "\n")


def points(rng: Generator, scale: float) -> Iterator[bytes]:
    """Points in the plane, around eight centres."""
    centres = rng.uniform(2e6, 8e6, (8, 2))
    yield b"id,x,y\n"
    for start, n in blocks(500_000 * scale):
        x, y = rng.normal(centres[rng.integers(0, len(centres), n)], 5e5).clip(0).astype(np.int64).T
        ids = np.arange(start + 1, start + n + 1)
        yield render(digits(ids), ",", decimals(x, 4), ",", decimals(y, 4), "\n")
