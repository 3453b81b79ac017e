"""Measures how fast `mrflow lsp` answers on a long script that is half typed.

    python benches/lsp.py target/release/mrflow

The script has 500 lines, uses a library, and loads 60 files. Some of its statements are broken. Before each
request the text is changed, as by a key press. So the server must parse it again, while it also finds the
diagnostics. The exit status is 1 if one request in twenty of some kind takes more than 50 ms.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LINES = 500
FILES = 60
ROWS = 100_000
LIMIT_MS = 50

LIBRARY = """\
# Keeps the rows whose field is large.
fn big(rows, field, limit) = rows | where field >= limit
fn share(part, whole) = let ratio = part / whole; round(100 * ratio, 1)
"""

BLOCK = """\
# Report {n}
let sales_{n} = load "data/{file}"
  | where quantity > least and city != "Oslo"
  | set total = price * quantity, place = lower(city)
sales_{n}
  | clean.big(total, {n})
  | reduce revenue = sum(total), orders = count() by place
  | store "out/{n}"
"""

BROKEN = [
    'load "data/{file}" | where price >',
    "let half_{n} = (1 +",
    'load "data/{file}" | mpa city | count',
]
LAST_LINE = "sales_0 | clean.big(price, least) | count by city | sort by "


def file_name(number: int) -> str:
    return f"sales-{number % FILES}.{['csv', 'jsonl', 'csv.gz'][number % 3]}"


def write_project(root: Path) -> None:
    rows = [{"id": n, "city": f"city {n % 97}", "price": n % 500 / 4, "quantity": n % 9} for n in range(ROWS)]
    table = "\n".join(
        ["id,city,price,quantity"] + [",".join(map(str, row.values())) for row in rows]
    ).encode()
    contents = [table, "\n".join(map(json.dumps, rows)).encode(), gzip.compress(table)]
    (root / "data").mkdir()
    for number in range(FILES):
        (root / "data" / file_name(number)).write_bytes(contents[number % 3])
    (root / "clean.mr").write_text(LIBRARY)


def script_lines(with_mistakes: bool) -> list[str]:
    lines = ['use "clean.mr" as clean', "param least = 2"]
    number = 0
    while len(lines) < LINES - 10:
        lines += BLOCK.format(n=number, file=file_name(number)).splitlines()
        if with_mistakes and number % 10 == 5:
            lines.append(BROKEN[number // 10 % 3].format(n=number, file=file_name(number)))
        number += 1
    lines += ["# The end"] * (LINES - 1 - len(lines))
    return [*lines, LAST_LINE if with_mistakes else LAST_LINE + "count"]


class Client:
    def __init__(self, program: Path, root: Path) -> None:
        self.server = subprocess.Popen([program, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.uri = (root / "job.mr").as_uri()
        self.version = 0
        self.diagnosed_version = 0
        self.request("initialize", {"capabilities": {}, "rootUri": root.as_uri()})
        self.send({"method": "initialized", "params": {}})

    def send(self, message: dict[str, object]) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self.server.stdout
        length = int(self.server.stdout.readline().split(b":")[1])
        message: dict[str, Any] = json.loads(self.server.stdout.read(len("\r\n") + length))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.diagnosed_version = message["params"].get("version")
        return message

    def request(self, method: str, params: object) -> object:
        self.send({"id": 1, "method": method, "params": params})
        while "id" not in (answer := self.receive()):
            pass
        if "error" in answer:
            sys.exit(f"{method} failed: {answer['error']['message']}")
        return answer["result"]

    def set_text(self, lines: list[str]) -> None:
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        text = "\n".join(lines).replace("# Report 0", f"# Version {self.version}")
        if self.version == 1:
            opened = {"textDocument": {**document, "languageId": "mrflow", "text": text}}
            self.send({"method": "textDocument/didOpen", "params": opened})
        else:
            changed = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send({"method": "textDocument/didChange", "params": changed})

    def wait_for_diagnostics(self) -> None:
        while self.diagnosed_version != self.version:
            self.receive()

    def ask(self, method: str, column: int, expected: str) -> None:
        """Asks about the last line, and makes sure that the answer is a real one."""
        params = {
            "textDocument": {"uri": self.uri},
            "position": {"line": LINES - 1, "character": column},
            "newName": "renamed",
            "context": {"includeDeclaration": True, "triggerKind": 1},
            "options": {"tabSize": 2, "insertSpaces": True},
        }
        answer = json.dumps(self.request(f"textDocument/{method}", params))
        if expected not in answer:
            sys.exit(f"the answer to {method} lacks {expected!r}: {answer[:200]}")

    def stop(self) -> None:
        self.request("shutdown", None)
        self.send({"method": "exit"})
        self.server.wait()


def measure(client: Client, lines: list[str], rounds: int, work: Callable[[], None]) -> list[float]:
    """The milliseconds from a change of the text to the end of `work`."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        client.set_text(lines)
        work()
        times.append(1000 * (time.perf_counter() - start))
        client.wait_for_diagnostics()
    return times


def measure_all(client: Client, rounds: int) -> dict[str, list[float]]:
    broken = script_lines(with_mistakes=True)
    times = {"first diagnostics": measure(client, broken, 1, client.wait_for_diagnostics)}
    times["diagnostics"] = measure(client, broken, rounds, client.wait_for_diagnostics)

    def add(name: str, lines: list[str], method: str, column: int, expected: str) -> None:
        times[name] = measure(client, lines, rounds, lambda: client.ask(method, column, expected))

    add("complete a field", broken, "completion", len(LAST_LINE), '"city"')
    add("complete a stage", broken, "completion", LAST_LINE.index("count"), '"where"')
    add("complete a path", [*broken[:-1], 'load "data/'], "completion", len('load "data/'), "sales-1.jsonl")
    add("hover", broken, "hover", LAST_LINE.index("count"), "keeps for each key")
    add("definition", broken, "definition", LAST_LINE.index("big"), "clean.mr")
    add("references", broken, "references", LAST_LINE.index("least"), "job.mr")
    add("prepare rename", broken, "prepareRename", LAST_LINE.index("least"), "start")
    add("rename", broken, "rename", LAST_LINE.index("least"), "renamed")
    # A script with a syntax error is not formatted.
    add("formatting", script_lines(with_mistakes=False), "formatting", 0, "newText")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mrflow", type=Path, help="a release build")
    parser.add_argument("--rounds", type=int, default=100, help="how often each request is made")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        client = Client(arguments.mrflow.resolve(), Path(folder))
        times = measure_all(client, arguments.rounds)
        client.stop()

    print("| after a change | median, ms | 95th percentile, ms | slowest, ms |\n| --- | --- | --- | --- |")
    too_slow = []
    for name, values in times.items():
        high = sorted(values)[len(values) * 95 // 100]
        print(f"| {name} | {statistics.median(values):.1f} | {high:.1f} | {max(values):.1f} |")
        if high > LIMIT_MS and "diagnostics" not in name:
            too_slow.append(name)
    if too_slow:
        sys.exit(f"slower than {LIMIT_MS} ms: {', '.join(too_slow)}")


if __name__ == "__main__":
    main()
