#include "view/advice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "profile/facts.h"

#define START_RUNTIME_SOONER "Name it in the command, or start it before the recording"

struct advice {
	const char *key;
	const char *cause;
	/* Only what a test follows, or what is not supported. May be NULL. */
	const char *remedy;
};

static const struct advice by_cause[] = {
	{ CAUSE_MAPS_FULL, "the kernel's maps filled up between two drains",
	  "Raise --map-entries" },
	{ CAUSE_THROTTLED, "the kernel throttled the event",
	  "Lower the rate, or raise kernel.perf_event_max_sample_rate, which can fall by itself" },
	{ CAUSE_SKIPPED, "the CPU was inside a BPF map call or another tracing program",
	  "The kernel runs no BPF program there; perf can see that time" },
	{ CAUSE_NEW_CPU, "many CPUs came online at once, and had no working memory yet",
	  "Bring them online before recording" },
	{ CAUSE_USER_TOO_DEEP, "the stack is deeper than 1,024 frames", "The innermost are kept" },
	{ CAUSE_KERNEL_TOO_DEEP, "the kernel's stack is too deep",
	  "Raise kernel.perf_event_max_stack" },
	{ CAUSE_NO_FRAME_POINTER, "code has neither unwind data nor frame pointers",
	  "Walking through it is not supported" },
	{ CAUSE_BAD_FRAME, "the unwind data did not lead to a caller",
	  "A few are normal, in stack switches and hand-written assembly" },
	{ CAUSE_UNREADABLE, "a page of the stack was not in memory",
	  "A few are normal; many mean that the host swaps" },
	{ CAUSE_32_BIT, "32-bit programs are not walked", "Only the innermost frame is kept" },
	{ CAUSE_COPY_REFUSED, "too many samples came while unwind tables were being built",
	  "Only the first samples of a file are affected" },
	{ CAUSE_COPY_TOO_SHORT,
	  "the walk needed more than the part of the stack that is copied until tables are built",
	  "Only the first samples of a file are affected" },
	{ CAUSE_TOO_MANY_FILES, "more files were in use than can be held open",
	  "Raise `ulimit -Hn`" },
	{ CAUSE_UNCHECKED, "this kernel allows only its own frame-pointer walk",
	  "Update it; `stacktally doctor` says more" },
	{ CAUSE_UNSAFE_IN_NMI, "reading a user stack in an NMI can panic this KVM guest's kernel",
	  "Use -e cpu-clock, update the kernel, or boot with no-kvmapf" },
	{ CAUSE_WOKE_EARLY, "a wait from before the start ended before its stack was read" },
	{ CAUSE_FILE_STALLED, "a file's filesystem did not answer",
	  "Look for a stalled FUSE or network mount" },
	{ CAUSE_TABLE_TIMEOUT, "a file's unwind table was not built in time",
	  "Raise --symbol-timeout, or record for longer, since it is tried again" },
	{ CAUSE_RUNTIME_LATE,
	  "a runtime that started later was not ready yet, so its frames or labels are missing",
	  START_RUNTIME_SOONER },
	{ CAUSE_GO_LAYOUT,
	  "a Go program's table has an unknown layout, so inlined calls have no names",
	  "Use a newer stacktally, or an older Go" },
	{ CAUSE_LABELS, "some of a goroutine's labels were too many, too long or not in memory",
	  "Set at most 32 labels (8 before Go 1.24) of up to 255 bytes each" },
	{ CAUSE_STRIPPED, "there is no symbol for the code",
	  "Install its debug symbols, or use --debug-dir, --debuginfod or `stacktally symbolize`" },
	{ CAUSE_NO_FILE, "the file was gone, changed or unreadable" },
	{ CAUSE_NAMES_TIMEOUT, "a file's symbols were not read in time", "Raise --symbol-timeout" },
	{ CAUSE_NOT_ELF, "the code is mapped from a file that holds no ELF program or library",
	  "Have its runtime list it in /tmp/perf-PID.map or a jitdump" },
	{ CAUSE_INTERPRETED, "an interpreter ran a script whose functions were not read",
	  "This interpreter, or this build of it, is not supported, and debug symbols will not help" },
	{ CAUSE_SCRIPT_NAME,
	  "the name of a script's function was in a page that is not in memory, was past 1 KB, or "
	  "came among too many new ones",
	  "Keep the process out of swap. A name in a mapped file is read once the process has "
	  "touched it" },
	{ CAUSE_JIT, "JIT code is not listed in /tmp/perf-PID.map or a jitdump",
	  "Only a runtime that can write one of those gets names" },
	{ CAUSE_KERNEL_HIDDEN, "the kernel hides its symbols",
	  "Run with CAP_SYSLOG, and kernel.kptr_restrict at 0 or 1" },
	{ CAUSE_KERNEL_CODE, "kernel code has no symbol, or was unloaded" },
};

#define OTHER_JAVA "Unless it is java 8, 11, 17, 21 or 25, run it with -XX:+PreserveFramePointer"
#define JAVA_MAP OTHER_JAVA " -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define DOTNET_MAP "Run .NET with DOTNET_PerfMapEnabled=1 and DOTNET_PerfMapStubGranularity=2"

/* What replaces a cause's remedy where a file's name matches. A test follows each remedy. */
static const struct {
	const char *cause;
	const char *file;
	const char *remedy;
} by_file[] = {
	{ CAUSE_JIT, "node*", "Run node with --perf-basic-prof" },
	{ CAUSE_JIT, "\\[js]", "Run node with --perf-basic-prof" },
	{ CAUSE_JIT, "libnode*", "Run node with --perf-basic-prof" },
	{ CAUSE_JIT, "java", JAVA_MAP },
	{ CAUSE_JIT, "libjvm*", JAVA_MAP },
	{ CAUSE_JIT, "libcoreclr*", DOTNET_MAP },
	{ CAUSE_JIT, "dotnet", DOTNET_MAP },
	{ CAUSE_NOT_ELF, "System.*.dll", DOTNET_MAP },
	{ CAUSE_JIT, "*luajit*", "LuaJIT's compiled code is not supported" },
	{ CAUSE_NO_FRAME_POINTER, "java", OTHER_JAVA },
	{ CAUSE_NO_FRAME_POINTER, "libjvm*", OTHER_JAVA },
	{ CAUSE_BAD_FRAME, "*luajit*", "Walking through LuaJIT's interpreter is not supported" },
	{ CAUSE_STRIPPED, "*luajit*",
	  "Lua's functions are not supported, and debug symbols would name only LuaJIT's own" },
	{ CAUSE_INTERPRETED, "*perl*", "Perl's functions are not supported" },
	{ CAUSE_INTERPRETED, "*lua*", "Lua's functions are not supported" },
};

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[FINDING_KINDS] = { "lost", "truncated", "unnamed",
							  "incomplete" };

	return names[kind];
}

/* Where stacks end is known for all causes together, so it goes with the one that has most. */
static const char *file_of(const struct diagnosis *diagnosis, const struct finding *finding)
{
	bool has_most = finding->size.weight > diagnosis->quality.truncated.weight / 2;

	return finding->kind == FINDING_TRUNCATED && has_most ? diagnosis->truncated_in :
								finding->file;
}

static const char *remedy_by_file(const char *cause, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(by_file); i++) {
		if (!strcmp(by_file[i].cause, cause) &&
		    !fnmatch(by_file[i].file, basename(path), 0))
			return by_file[i].remedy;
	}
	return NULL;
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
	advice.remedy =
		remedy_by_file(finding->cause, !strcmp(finding->cause, CAUSE_JIT) ? diagnosis->jit_runtime : file_of(diagnosis, finding)) ?:
			advice.remedy;
	if (!profile_fact(profile, FACT_FORMAT) &&
	    (!strcmp(finding->cause, CAUSE_NO_FILE) || !strcmp(finding->cause, CAUSE_SCRIPT_NAME)))
		return (struct advice){ .cause = "the input has no name for the code" };
	if (!strcmp(finding->cause, CAUSE_INTERPRETED) &&
	    !remedy_by_file(finding->cause, finding->file) &&
	    profile_count(profile, COUNT_INCOMPLETE CAUSE_RUNTIME_LATE))
		advice.remedy = START_RUNTIME_SOONER;
	if (strcmp(finding->cause, CAUSE_NO_FRAME_POINTER) != 0)
		return advice;
	if (!strcmp(diagnosis->truncated_in, MAPPING_JIT))
		return (struct advice){
			.cause = "JIT code keeps no frame pointers",
			.remedy = remedy_by_file(finding->cause, diagnosis->jit_runtime) ?:
					  "Walking through such code is not supported"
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
	const char *file = file_of(diagnosis, finding);
	AUTO_FREE char *place =
		*file && *file != '[' ? xasprintf(" (most in %s)", basename(file)) : xstrdup("");
	AUTO_FREE char *text = advice.remedy ?
				       xasprintf("%s%s. %s.", advice.cause, place, advice.remedy) :
				       xasprintf("%s%s.", advice.cause, place);

	return text_printable(text);
}
