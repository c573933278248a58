/* The ways to name an event. */
#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "capture/event.h"
#include "capture/pmu.h"

#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct known_event {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *alias;
} known_events[] = {
	/* For all tasks on a CPU, the task clock is the CPU clock. */
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "task-clock" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations" },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	/* Not under perf's other name, since "branches" is the sample type of taken branches. */
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend" },
	{ "L1-dcache-loads", CACHE(L1D, READ, ACCESS) },
	{ "L1-dcache-load-misses", CACHE(L1D, READ, MISS) },
	{ "L1-dcache-stores", CACHE(L1D, WRITE, ACCESS) },
	{ "L1-icache-load-misses", CACHE(L1I, READ, MISS) },
	{ "LLC-loads", CACHE(LL, READ, ACCESS) },
	{ "LLC-load-misses", CACHE(LL, READ, MISS) },
	{ "LLC-stores", CACHE(LL, WRITE, ACCESS) },
	{ "LLC-store-misses", CACHE(LL, WRITE, MISS) },
	{ "dTLB-loads", CACHE(DTLB, READ, ACCESS) },
	{ "dTLB-load-misses", CACHE(DTLB, READ, MISS) },
	{ "dTLB-store-misses", CACHE(DTLB, WRITE, MISS) },
	{ "iTLB-loads", CACHE(ITLB, READ, ACCESS) },
	{ "iTLB-load-misses", CACHE(ITLB, READ, MISS) },
};

static const struct known_event *find_known(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const struct known_event *known = &known_events[i];

		if (!strcasecmp(name, known->name) ||
		    (known->alias && !strcasecmp(name, known->alias)))
			return known;
	}
	return NULL;
}

static bool is_tracepoint_name(const char *word)
{
	return *word &&
	       !word[strspn(word,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")];
}

static const struct probe_form {
	const char *prefix, *pattern, *usage;
} probe_forms[] = {
	[PROBE_FUNCTION] = { "uprobe:", "[!:]*:[!:]*", "FILE:SYMBOL" },
	[PROBE_USDT] = { "usdt:", "+([!:]):+([!:]):+([!:])", "FILE:PROVIDER:NAME" },
	[PROBE_KERNEL] = { "kprobe:", "[[:alpha:]_]*([[:alnum:]_.:])", "SYMBOL" },
};

static enum probe_kind probe_kind_of(const char *name)
{
	for (size_t kind = PROBE_NONE + 1; kind < ARRAY_SIZE(probe_forms); kind++) {
		if (!strncasecmp(name, probe_forms[kind].prefix, strlen(probe_forms[kind].prefix)))
			return kind;
	}
	return PROBE_NONE;
}

static int check_probe(const struct event *event)
{
	const struct probe_form *form = &probe_forms[event->probe];

	if (fnmatch(form->pattern, event->name + strlen(form->prefix), FNM_EXTMATCH))
		return log_failure(EINVAL, "-e takes %s%s, not '%s'", form->prefix, form->usage,
				   event->name);
	return 0;
}

char *event_probe_file(const struct event *event)
{
	const char *file = strchr(event->name, ':') + 1;

	return xstrndup(file, strcspn(file, ":"));
}

const char *event_probe_name(const struct event *event)
{
	const char *rest = strchr(event->name, ':') + 1;

	return event->probe == PROBE_KERNEL ? rest : strchr(rest, ':') + 1;
}

/* @modes is NULL where none were given. */
static int set_modes(struct event *event, const char *modes)
{
	if (modes && (!*modes || modes[strspn(modes, "uk")]))
		return -ENOENT;
	event->exclude_user = modes && !strchr(modes, 'u');
	event->exclude_kernel = modes && !strchr(modes, 'k');
	return 0;
}

/* @text is "pmu/terms/", and then any modes. */
static int parse_pmu_event(char *text, struct event *event)
{
	const char *pmu = strsep(&text, "/"), *terms = strsep(&text, "/");

	if (!text || !fnmatch("@(|tracepoint|[uk]probe|breakpoint)", pmu, FNM_EXTMATCH) ||
	    set_modes(event, *text ? text + (*text == ':') : NULL))
		return -ENOENT;

	AUTO_FREE char *problem = pmu_parse_terms(pmu, terms, event);

	return problem ? log_failure(EINVAL, "%s: %s", event->name, problem) : 0;
}

static bool parse_raw(const char *word, uint64_t *config)
{
	if (fnmatch("r?(0x)+([[:xdigit:]])", word, FNM_EXTMATCH | FNM_CASEFOLD))
		return false;
	errno = 0;
	*config = strtoull(word + 1, NULL, 16);
	return !errno;
}

int event_parse(const char *name, struct event *event)
{
	AUTO_FREE char *copy = xstrdup(name);
	char *modes = copy;

	*event = (struct event){ name, .probe = probe_kind_of(name), .name_has_modes = true,
				 .frequency = event->frequency, .period = event->period };
	if (event->probe)
		return check_probe(event);
	if (strchr(name, '/'))
		return parse_pmu_event(copy, event);

	const struct known_event *known = find_known(strsep(&modes, ":"));

	if (known) {
		event->name = known->name;
		event->name_has_modes = false;
		event->type = known->type;
		event->config = known->config;
		return set_modes(event, modes);
	}
	if (modes && is_tracepoint_name(copy) && is_tracepoint_name(modes) &&
	    modes[strspn(modes, "uk")]) {
		event->type = PERF_TYPE_TRACEPOINT;
		return 0;
	}
	event->type = PERF_TYPE_RAW;
	return parse_raw(copy, &event->config) ? set_modes(event, modes) : -ENOENT;
}

/* A PMU's terms have commas between its slashes, and a C++ function's name within its brackets. */
size_t event_name_length(const char *list)
{
	bool is_probe = probe_kind_of(list + strspn(list, " "));
	size_t length = 0;

	for (int depth = 0; list[length] && (depth > 0 || list[length] != ','); length++) {
		if (is_probe)
			depth += !!strchr("(<", list[length]) - !!strchr(")>", list[length]);
		else if (list[length] == '/')
			depth = !depth;
	}
	return length;
}

const char *event_modes(const struct event *event)
{
	if (event->name_has_modes)
		return "";
	return event->exclude_kernel ? ":u" : event->exclude_user ? ":k" : "";
}

char *event_list_available(void)
{
	char *list;
	size_t size;
	FILE *stream = open_memstream(&list, &size);

	if (!stream)
		out_of_memory();
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const struct known_event *known = &known_events[i];
		struct event event = { known->name, known->type, known->config, .period = 1000000 };
		AUTO_CLOSE int fd = known->type == PERF_TYPE_SOFTWARE ?
					    -1 :
					    event_open(&event, sched_getcpu(), false);

		if (known->type == PERF_TYPE_SOFTWARE || fd >= 0)
			fprintf(stream, "%s%s", i ? ", " : "", known->name);
	}
	fclose(stream);
	return list;
}
