"""Runs every bench_*(bench) function of the files bench_TOPIC.py beside this one."""

import argparse
import importlib
import sys
import tempfile
import traceback
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
TOPICS = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, help="runs of each contender")
    parser.add_argument("topics", nargs="*", default=TOPICS)
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no topic {', '.join(unknown)}; there are: {', '.join(TOPICS)}")
    return options


def main():
    options = parse_options()
    sys.path[0] = str(FOLDER.parent)
    from bench.harness import Bench
    from support import toolchains

    toolchains.put_on_path()
    verdicts, broken = [], []
    for topic in options.topics:
        for name, function in vars(importlib.import_module(f"bench.bench_{topic}")).items():
            if not name.startswith("bench_"):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                bench = Bench(Path(scratch), options.runs)
                try:
                    function(bench)
                except Exception:
                    traceback.print_exc()
                    broken.append(name)
                verdicts += bench.verdicts
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets met")
    if broken:
        sys.exit(f"could not run: {', '.join(broken)}")


if __name__ == "__main__":
    main()
