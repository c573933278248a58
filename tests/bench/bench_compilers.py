"""How much faster a real program gets when it is built again from a recording.

Each is measured on other input than it was recorded on.
"""

from pathlib import Path

from bench.measure import run
from support import workloads
from support.compilers import FOR_AUTOFDO, FOR_BOLT, bolt, output_of
from support.tool import BINARY

DUKTAPE = Path("/usr/share/duktape")
SCRIPT = """
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
var seen = {}, items = [];
for (var i = 0; i < %d; i++) {
    var text = JSON.stringify({ id: i, name: "item" + (i * 7919) %% 1000, tags: [i %% 7, i / 3] });
    var item = JSON.parse(text.replace(/item(\\d+)/, "thing$1"));
    seen[item.name] = (seen[item.name] || 0) + fib(%d);
    items.push(item.name);
}
items.sort();
"""
TRAINING, TRIAL = SCRIPT % (20000, 10), SCRIPT % (25000, 9)


def recorded(bench, ending, *command):
    recording, data = bench.scratch / "recorded.pb.gz", bench.scratch / f"profile{ending}"
    run([BINARY, "record", "-F", "4999", "-o", recording, "--", *command])
    run([BINARY, "export", recording, "-o", data])
    return data


def compare(bench, title, guided, plain, *arguments):
    medians = bench.compare(title, {"with the profile": lambda: run([guided, *arguments]),
                                    "without": lambda: run([plain, *arguments])}, show=["cpu"])
    speed_up = medians["without"]["cpu"] / medians["with the profile"]["cpu"] - 1
    bench.figure("percent faster", 100 * speed_up)


def duktape(*flags):
    return workloads.build("run_duktape.c", DUKTAPE / "duktape.c", f"-I{DUKTAPE}", *FOR_AUTOFDO,
                           *FOR_BOLT, "-lm", *flags, compiler="clang")


def bench_autofdo(bench):
    data = recorded(bench, ".afdo", duktape(), TRAINING)
    compare(bench, "clang -fprofile-sample-use: the JavaScript engine Duktape",
            duktape(f"-fprofile-sample-use={data}"), duktape(), TRIAL)


def bench_bolt(bench):
    guided = bench.scratch / "bolted"
    bolt(duktape(), recorded(bench, ".fdata", duktape(), TRAINING), guided, "-split-functions")
    compare(bench, "BOLT: the JavaScript engine Duktape", guided, duktape(), TRIAL)


def bench_go(bench):
    sources = Path(output_of("go", "env", "GOROOT").strip()) / "src"
    plain, guided = bench.scratch / "gofmt", bench.scratch / "gofmt-guided"
    output_of("go", "build", "-pgo=off", "-o", plain, "cmd/gofmt")
    data = recorded(bench, ".pprof", plain, "-l", sources / "net", sources / "crypto")
    output_of("go", "build", f"-pgo={data}", "-o", guided, "cmd/gofmt")
    compare(bench, "go build -pgo: gofmt", guided, plain,
            "-l", sources / "syscall", sources / "math")
