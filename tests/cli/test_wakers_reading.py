"""What the reading commands make of a stack with a waker."""

import json
import re

import pytest

from support.reports import shares, write_profile
from support.summaries import screen, summary
from support.tool import stacktally

LIBC, KERNEL = "@/lib/libc.so.6", "@[kernel.kallsyms]"
WAITER = f"main;serve;lookup#app.c:7;pthread_mutex_lock{LIBC};__schedule{KERNEL}"
UNLOCK = f"pthread_mutex_unlock{LIBC};do_syscall_64{KERNEL};try_to_wake_up{KERNEL}"
ASLEEP = {"comm": "app", "state": "sleeping"}
BY_APP = {**ASLEEP, "lock": "table_lock", "waker": "janitor", "waker_pid": 5, "waker_tid": 6}
WAITS = [
    (WAITER, f"main;rebuild#app.c:20;{UNLOCK}", 600, BY_APP),
    (WAITER, f"main;lookup#app.c:9;{UNLOCK}", 200, BY_APP),
    (f"main;nap;__schedule{KERNEL}", f"[timer];hrtimer_wakeup{KERNEL}", 150,
     {**ASLEEP, "waker": "[timer]"}),
    (f"main;ask;read{LIBC};__schedule{KERNEL}", "sshd", 50, {**ASLEEP, "waker": "sshd"}),
]


def write(path, with_wakers):
    return write_profile(path, [
        (f"{waiter};[woken by];{waker}" if with_wakers else waiter, [1, milliseconds * 10**6],
         labels) for waiter, waker, milliseconds, labels in WAITS
    ], types=("samples/count", "off_cpu/nanoseconds"))


@pytest.fixture
def woken(tmp_path):
    return write(tmp_path / "woken.pb", True)


@pytest.mark.parametrize("command", [
    ["report"], ["report", "--no-children", "-g", "callee"], ["report", "-s", "symbol_from"],
    ["report", "--focus", "rebuild|nap"], ["report", "--ignore", "rebuild"],
    ["report", "--max-stack", 2], ["report", "--ignore-callees", "serve"],
    ["report", "--hide", "libc"], ["calls", "-S", "lookup"], ["calls", "-S", "main"],
    ["annotate", "--stdio", "-S", "lookup"], ["export", "-f", "dot"],
], ids=lambda words: " ".join(map(str, words)))
def test_the_waiters_rows_are_those_of_a_profile_without_wakers(tmp_path, command):
    outputs = [stacktally(*command, write(tmp_path / "profile.pb", with_wakers)).stdout
               for with_wakers in (True, False)]
    assert outputs[0] == outputs[1] != ""


def test_diff_and_the_summarys_places_leave_wakers_out(tmp_path, woken):
    plain = write(tmp_path / "plain.pb", False)
    assert not re.search("rebuild|woken by|wake", stacktally("diff", plain, woken).stdout)
    assert summary(woken)["blocked"] == summary(plain)["blocked"]


def test_rows_by_waker_and_by_lock(woken):
    assert shares(woken, "-s", "waker", "--no-children") == {
        "rebuild": (60,), "lookup": (20,), "[timer]": (15,), "sshd": (5,)}
    assert shares(woken, "-s", "lock", "--no-children") == {"table_lock": (80,), "[none]": (20,)}
    assert shares(woken, "-s", "waker", "--no-children", "--hide", "rebuild")["main"] == (60,)


def test_the_summary_says_who_waited_on_what_for_whom(woken):
    assert ("  lookup waited 800.00 ms on table_lock, released by rebuild 75%, lookup 25%\n"
            "  ask waited 50.00 ms, woken by sshd 100%\n\n") in screen(woken)
    first = json.loads(stacktally("summary", "--json", woken).stdout)["wakeups"][0]
    assert (first["waiter"], first["lock"], first["weight"]) == ("lookup", "table_lock", 8 * 10**8)
    assert [(each["name"], each["weight"]) for each in first["wakers"]] == [
        ("rebuild", 6 * 10**8), ("lookup", 2 * 10**8)]


def test_folded_stacks_have_each_part_from_its_root_and_read_back_the_same(tmp_path, woken):
    text = stacktally("export", woken).stdout
    assert "app;main;ask;read;__schedule;[woken by];sshd 50000000\n" in text
    assert ";__schedule;[woken by];janitor;main;rebuild;pthread_mutex_unlock;" in text
    folded = tmp_path / "woken.folded"
    folded.write_text(text)
    assert stacktally("export", folded).stdout == text
    assert shares(folded, "--no-children") == {"__schedule": (100,)}
    assert shares(folded, "-s", "waker", "--no-children") == shares(woken, "-s", "waker",
                                                                    "--no-children")


def test_a_marker_with_nothing_before_or_after_it_does_no_harm(tmp_path):
    path = tmp_path / "odd.folded"
    path.write_text("[woken by] 1\na;[woken by] 1\na;[woken by];b;[woken by];c 2\n")
    assert shares(path, "--no-children", "--hide", "^b$") == {"a": (75,), "[woken by]": (25,)}
    assert shares(path, "-s", "waker", "--no-children") == {"[none]": (50,), "c": (50,)}


@pytest.mark.parametrize("options, message", [
    (["--wakers"], "--wakers needs --off-cpu or --wall"),
    (["--off-cpu", "--wakers=soon"], "--wakers takes a duration"),
])
def test_bad_options_are_refused(options, message):
    assert message in stacktally("record", *options, "--", "true", status=2).stderr
