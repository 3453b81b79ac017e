"""A Hadoop Streaming reducer: adds up the counts of each word, whose lines arrive together."""

import sys
from itertools import groupby


def main() -> None:
    pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
    for word, group in groupby(pairs, key=lambda pair: pair[0]):
        print(f"{word}\t{sum(int(count) for _, count in group)}")


if __name__ == "__main__":
    main()
