#include "capture/pmu.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/cpu_list.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "capture/host.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"
#define BLANKS " \t"

static char *read_entry(const char *pmu, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf(PMU_FOLDER "/%s/%s/%s", pmu, folder, name);

	return host_read_line(path);
}

int pmu_type(const char *pmu, uint32_t *type)
{
	AUTO_FREE char *text = read_entry(pmu, ".", "type");
	uint64_t number;

	if (!text || parse_integer(text, 0, UINT32_MAX, &number))
		return -ENOENT;
	*type = number;
	return 0;
}

/* Those with a dot give an event's unit and scale. */
static int is_listed(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

static char *list_entries(const char *pmu, const char *folder)
{
	AUTO_FREE char *path = xasprintf(PMU_FOLDER "/%s/%s", pmu, folder);
	AUTO_FREE char *list = host_list_folder(AT_FDCWD, path, is_listed);

	return xstrdup(list && *list ? list : "none");
}

static uint64_t *config_word(struct event *event, const char *name)
{
	if (!strcmp(name, "config"))
		return &event->config;
	if (!strcmp(name, "config1"))
		return &event->config1;
	return strcmp(name, "config2") ? NULL : &event->config2;
}

/* A @format such as "config:0-7,32-35" says which bits take the value's, lowest first. */
static char *place_bits(char *format, const char *term, uint64_t value, struct event *event)
{
	uint64_t *word = config_word(event, strsep(&format, ":"));
	struct cpu_list bits;

	if (!word || !format || cpu_list_parse(format, &bits))
		return xasprintf("the term %s cannot be set", term);
	for (int bit = 0; bit < 64; bit++) {
		if (bits.has[bit]) {
			*word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
			value >>= 1;
		}
	}
	return value ? xasprintf("%s has only %u bits", term, cpu_list_count(&bits)) : NULL;
}

static char *trim_and_lower(char *word)
{
	word += strspn(word, BLANKS);
	for (size_t end = strlen(word); end && strchr(BLANKS, word[end - 1]);)
		word[--end] = '\0';
	for (char *c = word; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return word;
}

static char *set_term(const char *pmu, const char *term, const char *text, struct event *event)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	uint64_t *whole = config_word(event, term);

	if (!isdigit((unsigned char)*text) || *end || errno)
		return xasprintf("%s takes a number, not '%s'", term, text);
	if (whole) {
		*whole = value;
		return NULL;
	}

	AUTO_FREE char *format = read_entry(pmu, "format", term);

	if (format)
		return place_bits(format, term, value, event);

	AUTO_FREE char *events = list_entries(pmu, "events"), *terms = list_entries(pmu, "format");

	return xasprintf("%s has no event or term '%s'\n  Its events are: %s. Its terms are: %s.",
			 pmu, term, events, terms);
}

/* A named event stands for terms, among which "?" asks for a value from a later one. */
static char *set_terms(const char *pmu, const char *terms, bool is_definition, struct event *event)
{
	AUTO_FREE char *copy = xstrdup(terms);
	char *problem = NULL;

	for (char *rest = copy, *value; !problem && (value = strsep(&rest, ","));) {
		const char *term = trim_and_lower(strsep(&value, "="));
		AUTO_FREE char *definition =
			value || is_definition ? NULL : read_entry(pmu, "events", term);

		if (definition)
			problem = set_terms(pmu, definition, true, event);
		else if (!is_definition || !value || *value != '?')
			problem = set_term(pmu, term, value ? trim_and_lower(value) : "1", event);
	}
	return problem;
}

char *pmu_parse_terms(const char *pmu, const char *terms, struct event *event)
{
	if (!pmu_type(pmu, &event->type))
		return set_terms(pmu, terms, false, event);

	AUTO_FREE char *pmus = list_entries(".", ".");

	return xasprintf("this machine has no PMU '%s'\n  It has: %s.", pmu, pmus);
}
