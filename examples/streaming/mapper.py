"""A Hadoop Streaming mapper: writes each word, a tab and 1."""

import sys


def main() -> None:
    for line in sys.stdin:
        for word in line.split():
            print(f"{word}\t1")


if __name__ == "__main__":
    main()
