#include "cli/perf_flags.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/quantity.h"

#define ALL "record report top diff annotate"
#define LIVE "record top"
#define LIST_THE_NAMES "file:// is not read. Give the names as a list: \"$(paste -sd, FILE)\"."

struct perf_flags {
	/* These three are lists: of words, of letters and of words. */
	const char *commands, *letters, *names;
	const char *advice;
	/* Where the spelling is ours too: whether this use can only be perf's. */
	bool (*is_perfs)(const struct flag_use *use);
};

static bool has_word(const char *list, const char *word, size_t length)
{
	for (const char *end; *list; list = end + !!*end) {
		end = strchrnul(list, ' ');
		if ((size_t)(end - list) == length && !strncmp(list, word, length))
			return true;
	}
	return false;
}

static bool has_no_duration(const struct flag_use *use)
{
	return !use->value || (!isdigit((unsigned char)*use->value) &&
			       parse_duration(use->value, &(uint64_t){ 0 }));
}

static bool is_directory(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool has_no_folder(const struct flag_use *use)
{
	return !use->value || !is_directory(use->value);
}

static bool has_no_format(const struct flag_use *use)
{
	static const char *const formats[] = { "text", "json", "svg", "html" };

	for (size_t i = 0; use->value && i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(use->value, formats[i]))
			return false;
	}
	return true;
}

static bool has_computation(const struct flag_use *use)
{
	return use->value &&
	       has_word("delta delta-abs ratio wdiff cycles", use->value, strcspn(use->value, ":"));
}

static bool has_column_number(const struct flag_use *use)
{
	return use->value && strlen(use->value) == 1 && strchr("0123456789", *use->value);
}

static bool has_file_of_names(const struct flag_use *use)
{
	return use->value && strstr(use->value, "file://");
}

static bool is_program(const char *path)
{
	return !access(path, X_OK) && !is_directory(path);
}

static bool is_program_in_path(const char *name)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		if (is_program(path))
			return true;
	}
	return false;
}

/* A service's cgroup is often named after its program. Where both exist, nothing is run. */
static bool has_cgroup(const struct flag_use *use)
{
	if (!use->value || *use->value == '-')
		return false;
	if (strchr(use->value, '/'))
		return !is_program(use->value);

	AUTO_FREE char *cgroup = xasprintf("/sys/fs/cgroup/%s", use->value);

	return is_directory(cgroup) || !is_program_in_path(use->value);
}

/* The first row that fits counts. */
static const struct perf_flags table[] = {
	/* Spellings that mean something else here. */
	{ "record", "d", "data",
	  "Data addresses are not recorded; --memory shows who holds memory. Here -d takes a duration.",
	  has_no_duration },
	{ "top", "G", "",
	  "Use --cgroup PATH. Here -G is --inverted, and a command to run goes after --.",
	  has_cgroup },
	{ "diff", "c", "compute",
	  "Rows are compared by share, or by weight with --absolute. Here -c is --comms.",
	  has_computation },
	{ "diff", "o", "order",
	  "Rows are sorted by their change. Here -o is --output; for a file called 1, write ./1.",
	  has_column_number },
	{ "diff", "f", "", "Leave it out. Here -f is --format: text, json, svg or html.",
	  has_no_format },
	{ "report top annotate", "", "source",
	  "Leave it out: annotations show source. Here it is short for --source-dir DIR.",
	  has_no_folder },
	{ "report diff annotate", "cdS", "comms dsos symbols", LIST_THE_NAMES, has_file_of_names },
	{ "top", "", "comms dsos symbols", LIST_THE_NAMES, has_file_of_names },

	/* What is sampled. */
	{ "record", "G", "", "Use --cgroup PATH or --container NAME." },
	{ LIVE, "u", "uid", "Use -p \"$(pgrep -u USER)\", or --cgroup with the user's slice." },
	{ LIVE, "i", "no-inherit inherit",
	  "Children are always followed. -t samples only the threads that it names." },
	{ LIVE, "", "all-user", "Add :u to the event, as in -e cpu-clock:u." },
	{ LIVE, "", "all-kernel", "Add :k to the event, as in -e cpu-clock:k." },
	{ "top", "K", "hide_kernel_symbols", "Use -e cpu-clock:u." },
	{ "top", "U", "hide_user_symbols", "Use -e cpu-clock:k." },
	{ "record", "", "user-callchains kernel-callchains",
	  "Both halves of a stack are recorded. `report --hide` and `--show` take frames away." },
	{ "record", "D", "delay", "Record all of it, and choose with `report --time START,STOP`." },
	{ "record", "", "switch-events", "Use --off-cpu or --wall." },
	{ "record", "", "off-cpu-thresh", "Use --min-block DURATION." },
	{ "record", "s", "stat", "Use `report -s tid -n` on the recording." },
	{ "record", "",
	  "switch-output switch-output-event switch-max-files timestamp-filename max-size overwrite tail-synthesize",
	  "Use `stacktally agent`, with --window, --keep and --max-disk." },
	{ "record", "", "control", "Use -d DURATION, or stop the recording with SIGINT." },
	{ "record", "", "filter exclude-perf setup-filter",
	  "Events are narrowed only by -p, -t, --cgroup, --container and -C." },
	{ LIVE, "m", "mmap-pages",
	  "Stacks are counted in the kernel: --map-entries sets the room." },
	{ LIVE, "", "group", "Use -e A,B. Each event is sampled by itself." },
	{ LIVE, "", "pfm-events", "Use -e, with a name from `perf list` or a raw code." },
	{ "record", "", "dry-run", "`stacktally doctor` checks whether this host can record." },
	{ "record", "", "strict-freq", "Leave it out. `stacktally info` shows the rate." },
	{ "record", "TPz",
	  "timestamp timestamp-boundary period compression-level buildid-all buildid-mmap all-cgroups namespaces sample-identifier",
	  "Leave it out: the file is compressed, and has times, weights, build ids and cgroups." },
	{ "record", "BN", "no-buildid no-buildid-cache kcore",
	  "Leave it out: names are in the file, and there is no build-id cache." },
	{ "record", "IRSWkn",
	  "intr-regs user-regs raw-samples snapshot aux-sample weight clockid no-samples phys-data data-page-size code-page-size transaction running-time sample-cpu clang-opt clang-path",
	  "Only stacks, their weights and their times are recorded. This needs perf." },
	{ LIVE, "r",
	  "realtime affinity aio mmap-flush no-buffering per-thread threads synth num-thread-synthesize proc-map-timeout no-bpf-event overwrite all-cgroups namespaces",
	  "Leave it out: stacks are counted in the kernel, and no buffer of samples is read." },

	/* Which samples and rows are shown. */
	{ "diff", "C", "", "Use --comms LIST." },
	{ "report diff annotate", "C", "cpu socket-filter",
	  "A profile does not keep each sample's CPU. Use `record -C CPUS`." },
	{ "report", "", "symbol-filter", "Use -S LIST or --focus REGEX." },
	{ "report", "U", "hide-unresolved", "Use --hide REGEX, which takes matching frames away." },
	{ "report top", "H", "", "Use --hierarchy." },
	{ "record report", "", "latency parallelism",
	  "Samples are not weighed by parallelism. `stacktally timeline` shows the cores in use." },
	{ "report", "T", "threads tasks", "Use -s pid,tid,comm." },
	{ "report", "", "show-cpu-utilization", "Use -s dso: the kernel has a row of its own." },
	{ "report", "F", "", "Use -s KEYS, -n and --show-total-period." },
	{ "report top", "", "fields", "Use -s KEYS, -n and --show-total-period." },
	{ "top", "Ef", "entries count-filter", "Use --percent-limit PERCENT." },
	{ "report top annotate", "", "group group-sort-idx skip-empty show-ref-call-graph",
	  "Use `report --sample-type A,B`." },
	{ "report top", "", "switch-on switch-off show-on-off-events time-quantum ns samples",
	  "`stacktally timeline` finds a period, and `report --time START,STOP` shows it." },
	{ "report", "", "branch-history", "Use -b for taken branches, and -g for stacks." },
	{ "diff", "b", "baseline-only",
	  "The rows of both profiles are shown. -S LIST chooses some." },
	{ "diff", "p", "period", "Use --absolute." },
	{ "diff", "Ft", "formula field-separator",
	  "Use --json, which has the figures of both sides." },
	{ "diff", "", "stream", "Leave it out: the call paths that changed are shown." },
	{ "report top diff annotate", "",
	  "mem-mode itrace total-cycles cycles-hist raw-trace stitch-lbr disable-order data-type",
	  "A profile has only stacks, their weights and their times. This needs perf." },

	/* Output. */
	{ "report", "I", "show-info header header-only stats mmaps", "Use `stacktally info`." },
	{ "report diff annotate", "D", "dump-raw-trace", "Use `stacktally export -f folded`." },
	{ "top", "D", "dump-symtab", "Use -v, which says where names come from." },
	{ "report top", "w", "column-widths pretty",
	  "Columns fit their text. Use --full-names, or `report -t SEP` for CSV." },
	{ "top", "", "stdio", "Use `stacktally record -d DURATION --report`." },
	{ "annotate", "", "tui gtk", "Use `stacktally report`, which annotates on a terminal." },
	{ "report top", "", "tui gtk", "Leave it out: a terminal gets the interactive report." },
	{ "annotate", "", "stdio2", "Use --stdio." },
	{ ALL, "", "stdio-color", "A terminal gets colours, unless NO_COLOR is set." },
	{ "report diff annotate", "f", "", "Leave it out: only perf.data must be the user's own." },
	{ ALL, "", "force", "Leave it out: only perf.data must be the user's own." },

	/* Names and annotation. */
	{ "report top annotate", "k", "",
	  "Use --debug-dir DIR when recording, or with `symbolize`." },
	{ "report diff annotate", "m", "modules", "Leave it out: modules are always named." },
	{ ALL, "", "vmlinux ignore-vmlinux kallsyms symfs",
	  "Use --debug-dir DIR when recording, or with `symbolize`." },
	{ ALL, "", "demangle demangle-kernel",
	  "Names are always demangled. --full-names keeps template arguments." },
	{ "top", "", "sym-annotate", "Use `stacktally annotate -S SYMBOL` on a recording." },
	{ "report", "", "percent-type", "Use `stacktally annotate --percent-type`." },
	{ ALL, "", "prefix prefix-strip", "Use --source-dir DIR." },
	{ "report top annotate", "M", "disassembler-style objdump addr2line asm-raw",
	  "Leave it out: the disassembler is built in, and has one style." },
	{ "annotate", "lP", "print-line full-paths skip-missing",
	  "Leave it out: each function is shown by source line, under its file's name." },
	{ "report", "", "full-source-path", "Use -s srcline or -s srcfile." },
};

static bool has_flag(const struct perf_flags *row, const struct flag_use *use)
{
	if (use->letter)
		return strchr(row->letters, use->letter);

	size_t length = strcspn(use->name, "=");
	/* perf takes "no-" before any name. */
	size_t negation = strncmp(use->name, "no-", strlen("no-")) ? 0 : strlen("no-");

	return has_word(row->names, use->name, length) ||
	       (!use->is_ours && has_word(row->names, use->name + negation, length - negation));
}

const char *perf_flag_advice(const char *command, const struct flag_use *use)
{
	for (const struct perf_flags *row = table; row < table + ARRAY_SIZE(table); row++) {
		if (has_word(row->commands, command, strlen(command)) && has_flag(row, use) &&
		    (!use->is_ours || (row->is_perfs && row->is_perfs(use))))
			return row->advice;
	}
	return NULL;
}
