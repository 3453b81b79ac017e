"""Finds the jobs, and their versions for the peers.

A job is a script `jobs/SUITE/NAME.mr` with the parameters `data` and `out`. Beside it, `NAME.sql` has its
query for DuckDB and ClickHouse, and `polars_jobs/SUITE.py` has a function `NAME`. Two comments in the script
loosen the check of a peer's output: `# order: any`, and `# tolerance: X`, by which numbers may differ.
`# peers: A B` names the only peers that can do the job.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
THREADS = 2


@dataclass(frozen=True)
class Job:
    script: Path

    @property
    def name(self) -> str:
        return self.script.stem

    @property
    def suite(self) -> str:
        return self.script.parent.name

    def find(self, pattern: str) -> list[str]:
        return re.findall(pattern, self.script.read_text(encoding="utf-8"), re.MULTILINE)

    @property
    def inputs(self) -> list[str]:
        """The paths that it loads from the data folder, in the script's order."""
        return self.find(r'"\{data\}/([^"]+)"')

    @property
    def output_name(self) -> str:
        (form,) = self.find(r"store out as (\w+)")
        return "out.txt" if form == "text" else f"out.{form}"

    @property
    def reads_parquet(self) -> bool:
        return any(name.endswith(".parquet") for name in self.inputs)

    @property
    def allows_any_order(self) -> bool:
        return bool(self.find(r"^# order: any$"))

    @property
    def tolerance(self) -> float:
        return max(map(float, self.find(r"^# tolerance: (\S+)$")), default=0.0)

    def suits(self, peer: str) -> bool:
        return all(peer in names.split() for names in self.find(r"^# peers: (.+)$"))

    def sql(self, peer: str) -> str:
        """The part of the SQL file under the line `-- PEER`, or all of it if it has no such parts."""
        shared, *parts = re.split(
            r"^-- (duckdb|chdb)$", self.script.with_suffix(".sql").read_text(encoding="utf-8"), flags=re.M
        )
        return dict(zip(parts[::2], parts[1::2], strict=True)).get(peer, shared).strip()


JOBS = {script.stem: Job(script) for script in sorted(BENCHES.glob("jobs/*/*.mr"))}
# The typical jobs come first, in a run and in its report.
SUITES = list(dict.fromkeys(["typical", *(job.suite for job in JOBS.values())]))
