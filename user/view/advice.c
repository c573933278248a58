#include "view/advice.h"

#include <string.h>

#include "base/text.h"
#include "profile/facts.h"

struct advice {
	const char *key;
	const char *cause;
	const char *remedy;
};

static const struct advice by_cause[] = {
	{ CAUSE_MAPS_FULL, "the kernel's maps filled up between two drains",
	  "Raise --map-entries, or take fewer samples" },
	{ CAUSE_THROTTLED, "the kernel throttled the event",
	  "Lower the rate, or raise kernel.perf_event_max_sample_rate, which can fall by itself" },
	{ CAUSE_SKIPPED, "the CPU was inside a BPF map call or another tracing program",
	  "The kernel runs no BPF program there; perf can see that time" },
	{ CAUSE_USER_TOO_DEEP, "the stack is deeper than 1,024 frames", "The innermost are kept" },
	{ CAUSE_KERNEL_TOO_DEEP, "the kernel's stack is too deep",
	  "Raise kernel.perf_event_max_stack" },
	{ CAUSE_NO_FRAME_POINTER, "code has neither unwind data nor frame pointers",
	  "Build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer" },
	{ CAUSE_BAD_FRAME, "the unwind data did not lead to a caller",
	  "A few are normal, in stack switches and hand-written assembly" },
	{ CAUSE_UNREADABLE, "a page of the stack was not in memory",
	  "A few are normal; many mean that the host swaps" },
	{ CAUSE_32_BIT, "32-bit programs are not walked", "Only the innermost frame is kept" },
	{ CAUSE_COPY_REFUSED, "too many samples came while unwind tables were being built",
	  "Take fewer samples, or record for longer" },
	{ CAUSE_COPY_TOO_SHORT,
	  "the stack went past the 128 KB that is copied until tables are built",
	  "Record for longer" },
	{ CAUSE_TOO_MANY_FILES, "more files were in use than can be held open",
	  "Raise `ulimit -Hn`, or narrow the scope" },
	{ CAUSE_UNCHECKED, "this kernel allows only its own frame-pointer walk",
	  "Update it; `stacktally doctor` says more" },
	{ CAUSE_UNSAFE_IN_NMI, "reading a user stack in an NMI can panic this KVM guest's kernel",
	  "Use -e cpu-clock, update the kernel, or boot with no-kvmapf" },
	{ CAUSE_WOKE_EARLY, "a wait from before the start ended before its stack was read",
	  "Record for longer" },
	{ CAUSE_FILE_STALLED, "a file's filesystem did not answer",
	  "Look for a stalled FUSE or network mount" },
	{ CAUSE_TABLE_TIMEOUT, "a file's unwind table was not built in time",
	  "Raise --symbol-timeout, or record for longer, since it is tried again" },
	{ CAUSE_STRIPPED, "there is no symbol for the code",
	  "Install its debug symbols, or use --debug-dir, --debuginfod or `stacktally symbolize`" },
	{ CAUSE_NO_FILE, "the file was gone, changed or unreadable",
	  "Run as root, and leave it in place while it runs" },
	{ CAUSE_JIT, "JIT code is not listed in /tmp/perf-PID.map",
	  "Have the runtime write that file" },
	{ CAUSE_KERNEL_HIDDEN, "the kernel hides its symbols",
	  "Run with CAP_SYSLOG, and kernel.kptr_restrict at 0 or 1" },
	{ CAUSE_KERNEL_CODE, "kernel code has no symbol, or was unloaded",
	  "For BPF programs, set net.core.bpf_jit_kallsyms to 1" },
};

/* By how the name of the runtime's file starts. */
static const struct advice by_runtime[] = {
	{ "node", .remedy = "Run node with --perf-basic-prof" },
	{ "libnode", .remedy = "Run node with --perf-basic-prof" },
	{ "deno", .remedy = "Run deno with --v8-flags=--perf-basic-prof" },
	{ "libjvm",
	  .remedy = "Run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		    "-XX:+DumpPerfMapAtExit, or run `jcmd PID Compiler.perfmap`" },
	{ "libcoreclr", .remedy = "Run dotnet with DOTNET_PerfMapEnabled=1" },
	{ "beam", .remedy = "Run erl with +JPperf true" },
	{ "ruby", .remedy = "Run ruby with --yjit-perf" },
	{ "libruby", .remedy = "Run ruby with --yjit-perf" },
};

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[FINDING_KINDS] = { "lost", "truncated", "unnamed" };

	return names[kind];
}

static struct advice look_up(const struct profile *profile, const struct diagnosis *diagnosis,
			     const struct finding *finding)
{
	struct advice advice = { .cause = finding->cause,
				 .remedy = "A newer stacktally can say more" };
	const char *call_graph = profile_fact(profile, FACT_CALL_GRAPH);

	for (size_t i = 0; i < ARRAY_SIZE(by_cause); i++) {
		if (!strcmp(by_cause[i].key, finding->cause))
			advice = by_cause[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(by_runtime) && !strcmp(finding->cause, CAUSE_JIT); i++) {
		if (!strncmp(basename(finding->file), by_runtime[i].key, strlen(by_runtime[i].key)))
			advice.remedy = by_runtime[i].remedy;
	}
	if (!profile_fact(profile, FACT_FORMAT) && !strcmp(finding->cause, CAUSE_NO_FILE))
		return (struct advice){ .cause = "the input has no name for the code",
					.remedy = "Give the tool that wrote it the symbols" };
	if (strcmp(finding->cause, CAUSE_NO_FRAME_POINTER) != 0)
		return advice;
	if (!strcmp(diagnosis->truncated_in, MAPPING_JIT))
		return (struct advice){
			.cause = "JIT code keeps no frame pointers",
			.remedy = "Have the runtime keep them (java: -XX:+PreserveFramePointer)"
		};
	if (call_graph && !strcmp(call_graph, "fp"))
		return (struct advice){ .cause = "code has no frame pointers",
					.remedy = "Use --call-graph dwarf, the default" };
	if (profile_count(profile, COUNT_TABLES_REFUSED))
		return (struct advice){ .cause = "there was no room for a file's unwind table",
					.remedy = "Raise --table-memory" };
	return advice;
}

char *advice_for(const struct profile *profile, const struct diagnosis *diagnosis,
		 const struct finding *finding)
{
	struct advice advice = look_up(profile, diagnosis, finding);
	const char *file = finding->file;

	/*
	 * Where stacks end is known for all causes together, so it goes with the one that has most.
	 */
	if (finding->kind == FINDING_TRUNCATED &&
	    finding->size.weight > diagnosis->quality.truncated.weight / 2)
		file = diagnosis->truncated_in;

	AUTO_FREE char *place =
		*file && *file != '[' ? xasprintf(" (most in %s)", basename(file)) : xstrdup("");
	AUTO_FREE char *text = xasprintf("%s%s. %s.", advice.cause, place, advice.remedy);

	return text_printable(text);
}
