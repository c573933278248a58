"""Work for programs as Debian ships them. Each command runs for at least a second."""

import sys

SQL = ("create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
       "where i < 400000) select i, hex(randomblob(12)) s, i * 0.37 f from n; "
       "create index by_s on t(s); "
       "select count(*), max(printf('%f', f)) from t group by substr(s, 1, 1); "
       "select count(*) from t a join t b on a.s = b.s where a.s like '%A%';")
PERL = ("my %h; for my $i (1 .. 150000) { my $s = sprintf('%x-%g', $i * 7919, $i / 3); "
        "$s =~ s/(\\d+)/<$1>/g; $h{$s} = [split /-/, $s] } my @k = sort { $a cmp $b } keys %h")
PYTHON = ("import json, re, zlib, hashlib, decimal\n"
          "for i in range(250):\n"
          "    text = json.dumps([{'k': str(n), 'v': n / 7} for n in range(1000)])\n"
          "    re.findall(r'\\d+\\.\\d', text); sorted(json.loads(text), key=lambda e: e['k'])\n"
          "    hashlib.sha256(zlib.compress(text.encode())); decimal.Decimal(i + 1).ln()\n")

COMMANDS = {
    "sqlite3": ["sqlite3", ":memory:", SQL],
    "perl": ["perl", "-e", PERL],
    "xz": ["xz", "-3", "--threads=1", "--stdout", "/usr/bin/perl"],
    "python3": [sys.executable, "-c", PYTHON],
}
