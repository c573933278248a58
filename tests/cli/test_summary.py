"""The summary of written profiles, whose right answers are known."""

import json
import random
import re

import pytest

from support.reports import profile
from support.summaries import answers, follow_next_steps, places, screen, summary
from support.tool import ROOT, stacktally

__all__ = ["profile"]

LIBC = "/usr/lib/libc.so.6"
KERNEL = "[kernel.kallsyms]"
START = f"_start;__libc_start_main@{LIBC};main"
THREAD = f"clone3@{LIBC};start_thread@{LIBC}"
CPU = {"types": ("samples/count", "cpu/nanoseconds")}
WALL = {"types": ("samples/count", "wall/nanoseconds")}
MILLISECOND = 1_000_000


def within(dso, *names):
    return ";".join(f"{name}@{dso}" for name in names)


def system_call(name, *below):
    return within(KERNEL, "entry_SYSCALL_64_after_hwframe", f"__x64_sys_{name}", *below)


def blocked_in(function, call="futex"):
    return f"{function}@{LIBC};" + system_call(call, "schedule", "__schedule")


def test_library_and_kernel_time_goes_to_the_function_that_asked_for_it(profile):
    path = profile((f"{START};load;parse", [20]),
                   (f"{START};load;parse;" + within(LIBC, "malloc", "_int_malloc"), [30]),
                   (f"{START};save;write@{LIBC};" + system_call("write", "ext4_write"), [40]),
                   (f"{START};load", [10]))
    assert places(path) == {"parse": 50, "save": 40, "load": 10}
    assert answers(path) == ["parse", "write (in the kernel), from save", "load"]
    assert "path: main > load > parse\n" in screen(path)
    assert "inside: 30.0% malloc; 20.0% its own code\n" in screen(path)
    assert {name: layer["weight"] for name, layer in summary(path)["code"].items()} == {
        "program": 30, "libraries": 30, "runtime": 0, "kernel": 40}


def test_stripped_code_stands_under_its_nearest_named_caller(profile):
    zlib = within("/usr/lib/libz.so.1", "deflate", "libz.so.1+0x10")
    path = profile((f"{START};packer;{zlib}", [50]),
                   (f"{START};packer;{zlib};libz.so.1+0x20@/usr/lib/libz.so.1", [30]),
                   (f"{START};unpacker;app+0x40", [15]),
                   (f"{THREAD};tool+0x1@/bin/tool;memcpy@{LIBC}", [5]))
    assert answers(path) == ["in libz.so.1, under deflate, from packer", "in app, under unpacker",
                             "memcpy, from code in tool"]


def test_a_function_with_two_callers_has_two_paths(profile):
    path = profile((f"{START};reads;hash", [60]), (f"{START};writes;hash;hash", [40]))
    assert [(each["callers"], each["weight"])
            for each in summary(path)["running"]["places"][0]["paths"]] == [
                (["main", "reads"], 60), (["main", "writes"], 40)]


def test_small_functions_add_up_under_their_caller(profile):
    path = profile(*[(f"{START};compile;{phase};{phase}_{number}", [1])
                     for phase, count in (("parse", 60), ("optimise", 30))
                     for number in range(count)], (f"{START};compile;emit", [10]))
    assert places(path) == {"parse": 60, "optimise": 30, "emit": 10}
    assert answers(path)[0] == "parse and the many functions below it"


def test_closures_and_inlined_copies_count_for_their_function(profile):
    fold = "~core::iter::fold#/rustc/1/library/core/iter.rs:1"
    path = profile((f"{START};app::sum#a.rs:3;{fold};~app::sum::{{{{closure}}}}#a.rs:4", [5]),
                   (f"{START};app::run;~app::sum#a.rs:3", [4]))
    assert places(path) == {"app::sum": 9}


@pytest.mark.parametrize("runtime, start, own, library, loop", [
    ("/usr/bin/python3.11", "Py_RunMain", "price@[python]#/srv/shop.py:7",
     "loads@[python]#/usr/lib/python3.11/json/__init__.py:1", "_PyEval_EvalFrameDefault"),
    ("/usr/lib/jvm/libjvm.so", "JavaCalls::call_helper", "price@[java]#Shop.java:7",
     "java.util.HashMap.get@[java]#HashMap.java:1", "InterpreterRuntime::resolve"),
    ("/usr/bin/node", "node::Start", "price@[js]#/srv/shop.js:7",
     "merge@[js]#/srv/node_modules/lodash/merge.js:1", "Builtins_InterpreterEntryTrampoline"),
    ("/usr/lib/libruby-3.1.so.3.1", "ruby_run_node", "price@[ruby]#/srv/shop.rb:7",
     "Set.add@[ruby]#/usr/lib/ruby/3.1.0/set.rb:1", "vm_exec_core"),
    ("/usr/bin/php8.2", "php_execute_script", "price@[php]#/srv/shop.php:7",
     "render@[php]#/srv/vendor/twig/Template.php:1", "execute_ex"),
], ids=["python", "java", "js", "ruby", "php"])
def test_a_scripts_function_is_the_answer_not_its_runtime_or_libraries(profile, runtime, start,
                                                                       own, library, loop):
    outer = within(runtime, "_start", "main", start)
    path = profile((f"{outer};{own};{loop}@{runtime}", [30]),
                   (f"{outer};{own};{library};{loop}@{runtime}", [70]))
    (place,) = summary(path)["running"]["places"]
    assert (place["name"], place["weight"], place["line"], place["paths"]) == ("price", 100, 7, [])
    assert place["calls"][0]["name"] == library.split("@")[0]


def test_an_installed_tool_is_not_charged_to_its_launcher(profile):
    path = profile(("<module>@[python]#/usr/bin/tool:8;"
                    "reformat@[python]#/usr/lib/python3/dist-packages/tool/core.py:5;"
                    "sub@[python]#/usr/lib/python3.11/re.py:1", [1]))
    assert places(path) == {"reformat": 1}


def test_a_runtimes_own_threads_are_named_for_their_work(profile):
    path = profile((f"{THREAD};" + within("/opt/libjvm.so", "WorkerThread::run", "trim"), [2]),
                   (f"{THREAD};" + within("/opt/libjvm.so", "WorkerThread::run", "steal"), [1]))
    assert places(path) == {"garbage collection": 3}


def test_folded_stacks_have_no_plumbing_either():
    text = screen("-", input="_start;__libc_start_main;main;run;_PyEval_EvalFrameDefault 5\n"
                             "start_thread;idle;do_syscall_64;schedule;__schedule 3\n"
                             "__schedule 1\n_start;__libc_start_main 1\n")
    assert re.search(r"50.0%  run\n.*30.0%  idle\n", text, re.DOTALL)


def wait(stack, milliseconds, state="sleeping", tid=1):
    return stack, [1, milliseconds * MILLISECOND], {"state": state, "pid": 1, "tid": tid}


def test_idle_threads_are_set_apart_from_waits_in_work(profile):
    path = profile(
        *[wait(f"{THREAD};worker;queue_pop;" + blocked_in("pthread_cond_wait"), 900, tid=tid)
          for tid in range(2, 6)],
        wait(f"{THREAD};worker;handle;commit;LockRow;" + blocked_in("pthread_mutex_lock"), 300),
        wait(f"{THREAD};worker;handle;fetch_user;" + blocked_in("poll", "poll"), 200),
        wait(f"{THREAD};worker;handle;flush;" + blocked_in("fsync", "fsync"), 100, "disk"),
        wait(f"{START};" + blocked_in("pthread_join"), 1000),
        wait(f"{THREAD};worker;handle", 50, "running"),
        wait(f"{THREAD};worker;handle;" + within(KERNEL, "__schedule"), 20, "runnable"), **WALL)
    assert answers(path) == [
        "commit waits for a lock, in pthread_mutex_lock", "fetch_user waits in poll",
        "flush waits in fsync", "handle", "worker waits in pthread_cond_wait",
        "main waits in pthread_join"]
    result = summary(path)
    assert [result[name]["weight"] // MILLISECOND
            for name in ("running", "blocked", "idle", "runnable")] == [50, 600, 4600, 20]
    assert result["idle"]["places"][0]["threads"] == 4 and result["cpu_ns"] == 50 * MILLISECOND


@pytest.mark.parametrize("stack, tid, kind", [
    ("PostgresMain;ReadCommand;SocketBackend;pq_getbyte;pq_recvbuf;secure_read;WaitEventSetWait;"
     + blocked_in("epoll_wait"), 1, "idle"),
    ("PostgresMain;CopyGetData;pq_getbyte;secure_read;WaitEventSetWait;"
     + blocked_in("epoll_wait"), 1, "blocked"),
    ("serve;read_request;" + blocked_in("recv"), 2, "idle"),
    ("worker;read_reply;" + blocked_in("recv"), 2, "blocked"),
    ("worker;query;read_row;" + blocked_in("recv"), 2, "blocked"),
    ("read_page;" + blocked_in("recv"), 1, "blocked"),
    ("lru_maintainer_thread;" + blocked_in("usleep"), 2, "idle"),
    ("worker;retry;" + blocked_in("usleep"), 2, "blocked"),
    (blocked_in("usleep"), 1, "blocked"),
    (f"read@{LIBC};" + system_call("read", "pipe_read", "schedule"), 1, "idle"),
    (f"convert;read@{LIBC};" + system_call("read", "pipe_read", "schedule"), 1, "blocked"),
], ids=lambda value: str(value)[:30])
def test_waiting_for_the_next_request_or_round_is_idle(profile, stack, tid, kind):
    root = START if tid == 1 else THREAD
    result = summary(profile(wait(f"{root};{stack}", 100, tid=tid), **WALL))
    assert result[kind]["percent"] == 100


def test_waits_of_no_weight_take_no_room(profile):
    path = profile(wait(f"{START};work", 5000, "running"),
                   wait(f"{START};work;" + blocked_in("usleep"), 1), **WALL)
    assert answers(path) == ["work"]


def test_what_ran_is_split_by_command_and_container_and_filters_apply(profile):
    path = profile(*[(f"{START};{comm}_work", [200, weight * MILLISECOND],
                      {"comm": comm, "container": container, "pid": pid})
                     for comm, container, pid, weight in (
                         ("web", "front", 1, 300), ("web", "front", 2, 300),
                         ("db", "back", 3, 400))], **CPU)
    assert "Commands:   web 60% (2 processes), db 40% (1 process)\n" in screen(path)
    assert "Containers: front 60% (2 processes), back 40% (1 process)\n" in screen(path)
    assert "  40.0%  db_work\n" in screen(path, "--comms", "db")
    assert " 100.0%  db_work\n" in screen(path, "--comms", "db", "--percentage", "relative")
    assert places(path, "--hide", "_work$") == {"main": 1000 * MILLISECOND}
    assert summary(path, "--comms", "none")["running"]["places"] == []


def test_only_what_could_change_the_answer_is_said_to_be_missing(profile):
    def caveats(truncated, samples=1000):
        return " ".join(summary(profile(
            (f"{START};run", [samples, samples]), **CPU,
            comments=[f"stacktally.count.truncated.too_deep={truncated}"]))["caveats"])

    assert caveats(10) == ""
    assert caveats(300).startswith("30% truncated: the stack is deeper")
    assert "With 25 samples, a share may be off by 20 points" in caveats(0, 25)


def test_what_the_budget_and_min_block_left_out_is_said(profile):
    def caveats(count, *samples, **types):
        return " ".join(summary(profile(*samples, comments=[f"stacktally.count.{count}"],
                                        **types))["caveats"])

    assert "With 25 samples" in caveats("thinned=975", (START, [1000, 1000]), **CPU)
    assert "40% has no stack" in caveats("thinned=400", (START, [600, 600]),
                                         ("[thinned]", [400, 400]), **CPU)
    assert "2.000 s of waits" in caveats("short_wait_ns=2000000000",
                                         wait(f"{START};{blocked_in('read')}", 500), **WALL)


def test_suggested_commands_run_as_they_are_shown(profile, tmp_path):
    name = "f<a, b>'$(touch made)'"
    path = profile((f"{START};{name}#a.cc:3", [9], {"comm": "a b"}), (START, [1], {"comm": "c"}))
    path = path.rename(tmp_path / "a $b.pb")
    outputs = follow_next_steps(path, "--comms", "a b")
    assert len(outputs) == 2 and all("touch made" in output for output in outputs)
    assert not (ROOT / "made").exists()


def test_any_profile_fits_one_screen_and_its_names_stay_text(profile):
    chance = random.Random(1)
    names = [chance.choice(["ünï", "x", "\x1b[2J", "\udcff", "lock_"]) * chance.randint(1, 90)
             + str(number) for number in range(12)]
    for _ in range(5):
        path = profile(*[
            ([*chance.choices(names, k=chance.randint(0, 9))], [1, chance.randint(0, 10**12)],
             {"state": chance.choice(["running", "sleeping", "disk", "runnable"]),
              "comm": f"command number {chance.randrange(30)}", "container": "c" * 200})
            for _ in range(200)], **WALL,
            comments=[f"stacktally.count.lost.{cause * 200}=50" for cause in "abcdefg"])
        assert "\x1b" not in screen(path)
        assert summary(path)["blocked"]["places"]


def test_the_docs_give_every_key(profile):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    path = profile(wait(f"{START};a#a.c:1;app+0x1", 1, "running"),
                   wait(f"{START};b;" + blocked_in("read"), 1), **WALL)
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/summary.md").read_text()))
    assert {"blocking_call", "unnamed_in", "callers"} <= keys(summary(path)) <= documented
    assert stacktally("summary", path.with_name("absent"), status=1).stdout == ""


def test_weights_are_exact_among_more_stacks_than_places_are_chosen_from():
    lines = [f"main;{phase};f{number} {1 + number % 3}"
             for phase, count in (("parse", 18_000), ("emit", 9_000)) for number in range(count)]
    lines += ["main;hot 4000", "main;emit;flush 2400"]
    result = json.loads(stacktally("summary", "--json", "-", input="\n".join(lines)).stdout)
    assert [(place["name"], place["weight"]) for place in result["running"]["places"]] == [
        ("parse", 36_000), ("emit", 20_400), ("hot", 4000)]
    (leaf,) = result["running"]["places"][1]["leaves"]
    assert (leaf["name"], leaf["weight"]) == ("flush", 2400)
