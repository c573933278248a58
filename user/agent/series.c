#include "agent/series.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <push.pb-c.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "store/gzipped.h"

/* Pyroscope's defaults. */
#define MOST_SAMPLES 16000
#define LONGEST_LABEL_NAME 1024
#define LONGEST_LABEL_VALUE 2048
/* It takes profiles of 4 MiB, but its rate limiter never lets more than 2 MiB through at once. */
#define MOST_BYTES (1 << 20)

#define UNIT_SUFFIX ".service"
#define DEFAULT_SERVICE "other"

/* What tells series apart. Pids, thread names and cgroups would make far too many. */
struct origin {
	const char *service;
	const char *container;
	const char *pod;
};

struct splitter {
	const struct profile *window;
	const struct series_label *labels;
	struct origin origin;
	uint32_t first;
	uint32_t number;
	series_sender *send;
	void *context;
};

static char *trimmed(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	return xstrndup(start, end - start);
}

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool is_label_name(const char *name)
{
	for (const char *character = name; *character; character++) {
		if (!is_name_character(*character))
			return false;
	}
	return *name && !isdigit((unsigned char)*name) && strncmp(name, "__", 2) != 0 &&
	       strlen(name) <= LONGEST_LABEL_NAME;
}

static bool has_label(const struct series_label *labels, const char *name)
{
	array_for_each(label, labels) {
		if (strcmp(label->name, name) == 0)
			return true;
	}
	return false;
}

int series_label_add(struct series_label **labels, const char *text)
{
	const char *equals = strchrnul(text, '=');
	AUTO_FREE char *name = trimmed(text, equals);
	AUTO_FREE char *typed_value = trimmed(equals + !!*equals, text + strlen(text));
	AUTO_FREE char *value = text_valid_utf8(typed_value);

	if (!is_label_name(name))
		return log_failure(EINVAL,
				   "'%s' cannot name a label\n  Use letters, digits and _, and "
				   "start with neither a digit nor __.",
				   name);
	if (!*value || strlen(value) > LONGEST_LABEL_VALUE)
		return log_failure(EINVAL, "the label %s needs a value of 1 to %d bytes: %s=VALUE",
				   name, LONGEST_LABEL_VALUE, name);
	if (has_label(*labels, name))
		return log_failure(EINVAL, "the label %s is given twice", name);
	if (arrlen(*labels) == SERIES_MOST_LABELS - SERIES_OWN_LABELS)
		return log_failure(EINVAL, "there is room for %td labels, as Pyroscope takes %d",
				   arrlen(*labels), SERIES_MOST_LABELS);
	arrput(*labels, ((struct series_label){ TAKE(name), TAKE(value) }));
	return 0;
}

void series_labels_free(struct series_label *labels)
{
	array_for_each(label, labels) {
		free(label->name);
		free(label->value);
	}
	arrfree(labels);
}

static const char *label_text(const struct profile *window, uint32_t sample, const char *key)
{
	const struct label *label =
		profile_find_label(window, profile_sample(window, sample)->labels, key);

	return profile_string(window, label ? label->text : 0);
}

/* The innermost systemd service in @cgroup's path, without its instance: getty for getty@tty1. */
static char *service_of_cgroup(const char *cgroup)
{
	AUTO_FREE char *copy = xstrdup(cgroup);
	const char *service = DEFAULT_SERVICE;
	char *rest = copy;

	for (char *unit; (unit = strsep(&rest, "/"));) {
		char *suffix = strrchr(unit, '.');

		if (suffix && suffix > unit && *unit != '@' && strcmp(suffix, UNIT_SUFFIX) == 0) {
			*suffix = '\0';
			service = strsep(&unit, "@");
		}
	}
	return xstrdup(service);
}

/* An origin's three texts, one after the other. */
static uint32_t add_origin(struct interner *origins, const struct profile *window, uint32_t sample)
{
	const char *container = label_text(window, sample, LABEL_CONTAINER);
	AUTO_FREE char *unit = service_of_cgroup(label_text(window, sample, LABEL_CGROUP));
	const char *texts[] = { *container ? container : unit, container,
				label_text(window, sample, LABEL_POD) };
	AUTO_ARRFREE char *key = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		memcpy(arraddnptr(key, strlen(texts[i]) + 1), texts[i], strlen(texts[i]) + 1);
	return interner_add(origins, key, arrlenu(key));
}

static struct origin read_origin(const struct interner *origins, uint32_t id)
{
	struct origin origin = { interner_key(origins, id) };

	origin.container = strchr(origin.service, '\0') + 1;
	origin.pod = strchr(origin.container, '\0') + 1;
	return origin;
}

/* Types are parts of a name that : separates, and a - in one has the whole profile refused. */
static string_id add_type_name(struct profile *part, string_id name)
{
	AUTO_FREE char *text = xstrdup(profile_string(part, name));

	for (char *character = text; *character; character++)
		*character = is_name_character(*character) ? *character : '_';
	return profile_add_string(part, text);
}

/* The thread's name becomes the root frame, as in folded output. */
static void copy_sample(struct profile_copier *copier, uint32_t sample)
{
	const struct profile *window = copier->from;
	struct stack stack = profile_stack(window, profile_sample(window, sample)->stack);
	const char *comm = label_text(window, sample, LABEL_COMM);
	AUTO_ARRFREE frame_id *frames = NULL;

	if (*comm)
		arrput(frames, profile_add_reserved_frame(copier->into, comm));
	for (size_t i = 0; i < stack.depth; i++)
		arrput(frames, profile_copy_frame(copier, stack.frames[i]));

	stack_id copy = profile_add_stack(copier->into, frames, arrlenu(frames));
	int64_t *sums = profile_add_sample(copier->into, copy, 0);

	for (size_t i = 0; i < profile_type_count(window); i++)
		sums[i] += profile_sample_values(window, sample)[i];
}

static struct profile *create_part(const struct splitter *splitter, const uint32_t *samples,
				   size_t count)
{
	struct profile *part = profile_create();
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { part, splitter->window };

	profile_copy_header(part, splitter->window);
	arrclear(part->comments);
	array_for_each(type, part->types)
		type->name = add_type_name(part, type->name);
	part->period_type.name = add_type_name(part, part->period_type.name);
	/* Queries take profiles of one series and one millisecond for replicas, and count one. */
	part->start_ns += splitter->number * NS_PER_MILLISECOND;
	for (size_t i = 0; i < count; i++)
		copy_sample(&copier, samples[i]);
	return part;
}

static void put_label(struct series_label **labels, const char *name, const char *value)
{
	if (!value || !*value || has_label(*labels, name))
		return;

	/* A character that the cut splits turns into three bytes for each of up to three. */
	AUTO_FREE char *start = xstrndup(value, LONGEST_LABEL_VALUE - 6);

	arrput(*labels, ((struct series_label){ xstrdup(name), text_valid_utf8(start) }));
}

static struct series_label *labels_of_part(const struct splitter *splitter,
					   const struct profile *part)
{
	const char *type = profile_string(part, part->types[part->default_type].name);
	struct series_label *labels = NULL;

	array_for_each(label, splitter->labels)
		arrput(labels,
		       ((struct series_label){ xstrdup(label->name), xstrdup(label->value) }));
	put_label(&labels, "__name__", strcmp(type, SAMPLE_TYPE_CPU) ? type : "process_cpu");
	put_label(&labels, "service_name", splitter->origin.service);
	put_label(&labels, "host", profile_fact(splitter->window, FACT_HOST));
	put_label(&labels, "container", splitter->origin.container);
	put_label(&labels, "pod", splitter->origin.pod);
	return labels;
}

/* One profile a request: of several, the server may keep some and still answer with an error. */
static void *pack_request(const struct series_label *labels, const struct gzipped *profile,
			  size_t *size)
{
	Push__Label pairs[SERIES_MOST_LABELS], *pair_list[SERIES_MOST_LABELS];
	Push__Sample sample = PUSH__SAMPLE__INIT, *sample_list = &sample;
	Push__Series series = PUSH__SERIES__INIT, *series_list = &series;
	Push__Request request = PUSH__REQUEST__INIT;

	array_for_each(label, labels) {
		Push__Label *pair = &pairs[series.n_labels];

		push__label__init(pair);
		pair->name = label->name;
		pair->value = label->value;
		pair_list[series.n_labels++] = pair;
	}
	sample.profile = (ProtobufCBinaryData){ profile->size, (uint8_t *)profile->bytes };
	series.labels = pair_list;
	series.samples = &sample_list;
	request.series = &series_list;
	series.n_samples = request.n_series = 1;

	void *body = xmalloc(push__request__get_packed_size(&request));

	*size = push__request__pack(&request, body);
	return body;
}

/* Gzip ends with it. */
static size_t plain_size(const struct gzipped *gzipped)
{
	uint32_t size;

	memcpy(&size, gzipped->bytes + gzipped->size - sizeof(size), sizeof(size));
	return le32toh(size);
}

/* NULL where these samples are too much for one request. */
static void *encode_part(const struct splitter *splitter, const uint32_t *samples, size_t count,
			 size_t *size)
{
	if (count > MOST_SAMPLES)
		return NULL;

	AUTO_PROFILE struct profile *part = create_part(splitter, samples, count);
	struct series_label *labels = labels_of_part(splitter, part);
	struct gzipped gzipped = gzipped_from(part);
	void *body =
		plain_size(&gzipped) > MOST_BYTES ? NULL : pack_request(labels, &gzipped, size);

	free(gzipped.bytes);
	series_labels_free(labels);
	return body;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves @count. */
static int send_samples(struct splitter *splitter, const uint32_t *samples, size_t count)
{
	struct series_request request = { .number = splitter->number };
	AUTO_FREE void *body = encode_part(splitter, samples, count, &request.size);

	if (!body && count > 1)
		return send_samples(splitter, samples, count / 2) ?:
			       send_samples(splitter, samples + count / 2, count - count / 2);
	request.body = body;
	return splitter->number++ < splitter->first ? 0 :
						      splitter->send(splitter->context, &request);
}

int series_split(const struct profile *window, const struct series_label *labels, uint32_t first,
		 series_sender *send, void *context)
{
	struct splitter splitter = { window, labels, .first = first, .send = send,
				     .context = context };
	CLEANUP(interner_deinit) struct interner origins = {};
	/* For each origin, its samples. */
	AUTO_ARRFREE uint32_t **groups = NULL;
	int result = 0;

	for (uint32_t sample = 0; sample < window->samples.count; sample++) {
		uint32_t origin = add_origin(&origins, window, sample);

		while (origin >= arrlenu(groups))
			arrput(groups, NULL);
		arrput(groups[origin], sample);
	}
	array_for_each(group, groups) {
		splitter.origin = read_origin(&origins, group - groups);
		if (!result)
			result = send_samples(&splitter, *group, arrlenu(*group));
		arrfree(*group);
	}
	return result;
}
