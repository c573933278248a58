"""`summary` against `report -g none` on one large profile."""

from bench.bench_report import STACKS, report, write_profile
from bench.measure import run
from support.tool import BINARY


def bench_summary(bench):
    profile = write_profile(bench.scratch / "summary.pb.gz", STACKS)
    bench.compare(f"summary on {STACKS:,} stacks", {
        "summary": lambda: run([BINARY, "summary", profile]),
        "report -g none": report(profile, "-g", "none"),
    }, ratio_at_most={"wall": 1})
