"""As much of PySpark as mrflow's driver uses, in one process that starts at once.

It lets the plain tests put hundreds of scripts through the cluster's code. It is as unkind as Spark may be:
it keeps nothing, so each use of a dataset runs its tasks again, and a shuffle mixes the order of items.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

files: dict[str, str] = {}
SparkFiles = SimpleNamespace(get=files.get)
StorageLevel = SimpleNamespace(DISK_ONLY=None)


class RDD:
    def __init__(self, count: int, compute: Callable[[int], Iterable[Any]]) -> None:
        self.count, self.compute = count, compute

    def mapPartitionsWithIndex(self, work: Callable[[int, Iterable[Any]], Iterable[Any]]) -> RDD:
        return RDD(self.count, lambda index: work(index, self.compute(index)))

    def mapPartitions(self, work: Callable[[Iterable[Any]], Iterable[Any]]) -> RDD:
        return self.mapPartitionsWithIndex(lambda _, items: work(items))

    def flatMap(self, work: Callable[[Any], Iterable[Any]]) -> RDD:
        return self.mapPartitions(lambda items: (made for item in items for made in work(item)))

    def filter(self, test: Callable[[Any], bool]) -> RDD:
        return self.mapPartitions(lambda items: filter(test, items))

    def partitionBy(self, count: int, choose: Callable[[Any], int]) -> RDD:
        items = self.collect()
        random.Random(0).shuffle(items)
        return RDD(count, lambda index: [item for item in items if choose(item[0]) % count == index])

    def collect(self) -> list[Any]:
        return [item for index in range(self.count) for item in self.compute(index)]

    def persist(self, _: None) -> RDD:
        return self

    def unpersist(self) -> None:
        pass


class SparkContext:
    defaultParallelism = 3

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def addFile(self, path: str) -> None:
        files[Path(path).name] = path

    def setJobDescription(self, _: str) -> None:
        pass

    def broadcast(self, value: object) -> SimpleNamespace:
        return SimpleNamespace(value=value)

    def parallelize(self, items: list[Any], count: int) -> RDD:
        return RDD(
            count, lambda index: items[index * len(items) // count : (index + 1) * len(items) // count]
        )

    def union(self, all_of: list[RDD]) -> RDD:
        places = [(one, index) for one in all_of for index in range(one.count)]
        return RDD(len(places), lambda index: places[index][0].compute(places[index][1]))

    def runJob(self, one: RDD, work: Callable[[Iterable[Any]], list[Any]], chosen: list[int]) -> list[Any]:
        return [item for index in chosen for item in work(one.compute(index))]
