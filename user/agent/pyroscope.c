/* A part of a window as Pyroscope wants it: one series with one pprof profile. */
#include <ctype.h>
#include <endian.h>
#include <push.pb-c.h>
#include <string.h>

#include "agent/protocol.h"
#include "agent/series_labels.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "store/gzipped.h"

/* By default it cuts a deeper stack, and keeps the end at the root. */
#define DEEPEST_STACK 1000

struct series {
	struct origin_label *labels;
	struct profile_copier copier;
	bool lacks_labels;
};

static char *with_underscores(const char *name, const char *also_allowed)
{
	char *text = xstrdup(name);

	for (char *character = text; *character; character++) {
		if (!isalnum((unsigned char)*character) && !strchr(also_allowed, *character))
			*character = '_';
	}
	return text;
}

/* Types are parts of a name that : separates, and a - in one has the whole profile refused. */
static string_id add_type_name(struct profile *profile, string_id name)
{
	AUTO_FREE char *text = with_underscores(profile_string(profile, name), "");

	return profile_add_string(profile, text);
}

static void put_label(struct origin_label **labels, const char *name, const char *value)
{
	if (!value || !*value || series_has_label(*labels, name))
		return;

	/* A character that the cut splits turns into three bytes for each of up to three. */
	AUTO_FREE char *start = xstrndup(value, SERIES_LONGEST_VALUE - 6);

	arrput(*labels, ((struct origin_label){ xstrdup(name), text_valid_utf8(start) }));
}

static struct origin_label *labels_of_series(const struct window_part *part,
					     const struct profile *profile)
{
	const char *type = profile_string(profile, profile->types[profile->default_type].name);
	struct origin_label *labels = NULL;

	array_for_each(label, part->labels)
		arrput(labels,
		       ((struct origin_label){ xstrdup(label->name), xstrdup(label->value) }));
	put_label(&labels, "__name__", strcmp(type, SAMPLE_TYPE_CPU) ? type : "process_cpu");
	put_label(&labels, SERIES_SERVICE, part->origin.service);
	put_label(&labels, "host", profile_fact(part->window, FACT_HOST));
	put_label(&labels, "container", part->origin.container);
	put_label(&labels, "pod", part->origin.pod);
	return labels;
}

/*
 * The server adds a sample's labels to those of its series, and one that it does not take there has
 * the request refused. So they are renamed where need be, and no more are kept than fit.
 */
static label_set_id copy_program_labels(struct series *series, label_set_id id)
{
	const struct profile *window = series->copier.from;
	struct profile *profile = series->copier.into;
	struct label_set set = profile_label_set(window, id);
	struct origin_label *kept = NULL;
	AUTO_ARRFREE struct label *copies = NULL;

	for (const struct label *label = set.labels; label < set.labels + set.count; label++) {
		const char *key = profile_string(window, label->key);

		if (!label->text || label_is_the_recorders(key))
			continue;

		AUTO_FREE char *plain = with_underscores(key, ".");
		bool is_free =
			series_is_label_name(plain) && !series_has_label(series->labels, plain);
		AUTO_FREE char *name = xasprintf("%s%s", is_free ? "" : "go.", plain);

		if (arrlen(series->labels) + arrlen(kept) == SERIES_MOST_LABELS ||
		    series_has_label(kept, name) || series_has_label(series->labels, name))
			series->lacks_labels = true;
		else
			put_label(&kept, name, profile_string(window, label->text));
	}
	array_for_each(label, kept)
		arrput(copies, ((struct label){ profile_add_string(profile, label->name),
						profile_add_string(profile, label->value) }));
	series_labels_free(kept);
	return profile_add_label_set(profile, copies, arrlenu(copies));
}

/* The thread's name becomes the root frame, as in folded output. */
static stack_id copy_stack(struct profile_copier *copier, const struct sample *sample)
{
	struct stack stack = profile_stack(copier->from, sample->stack);
	const char *comm = label_text(copier->from, sample->labels, LABEL_COMM);
	AUTO_ARRFREE frame_id *frames = NULL;
	size_t first = 0;

	if (*comm)
		arrput(frames, profile_add_reserved_frame(copier->into, comm));
	if (arrlenu(frames) + stack.depth > DEEPEST_STACK) {
		arrput(frames, profile_add_reserved_frame(copier->into, FRAME_NAME_TRUNCATED));
		first = arrlenu(frames) + stack.depth - DEEPEST_STACK;
	}
	for (size_t i = first; i < stack.depth; i++)
		arrput(frames, profile_copy_frame(copier, stack.frames[i]));
	return profile_add_stack(copier->into, frames, arrlenu(frames));
}

static void copy_sample(struct series *series, uint32_t row)
{
	const struct profile *window = series->copier.from;
	const struct sample *sample = profile_sample(window, row);
	stack_id stack = copy_stack(&series->copier, sample);
	int64_t *sums = profile_add_sample(series->copier.into, stack,
					   copy_program_labels(series, sample->labels));

	for (size_t i = 0; i < profile_type_count(window); i++)
		sums[i] += profile_sample_values(window, row)[i];
}

static struct profile *create_empty_profile(const struct window_part *part)
{
	struct profile *profile = profile_create();

	profile_copy_header(profile, part->window);
	arrclear(profile->comments);
	array_for_each(type, profile->types)
		type->name = add_type_name(profile, type->name);
	profile->period_type.name = add_type_name(profile, profile->period_type.name);
	/* Queries take profiles of one series and one millisecond for replicas, and count one. */
	profile->start_ns += part->number * NS_PER_MILLISECOND;
	return profile;
}

/* One profile a request: of several, the server may keep some and still answer with an error. */
static void pack_request(struct push_body *body, const struct origin_label *labels,
			 const struct gzipped *profile)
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
	sample.id = body->id;
	series.labels = pair_list;
	series.samples = &sample_list;
	request.series = &series_list;
	series.n_samples = request.n_series = 1;
	body->bytes = xmalloc(push__request__get_packed_size(&request));
	body->size = push__request__pack(&request, body->bytes);
}

/* Gzip ends with it. */
static size_t plain_size(const struct gzipped *gzipped)
{
	uint32_t size;

	memcpy(&size, gzipped->bytes + gzipped->size - sizeof(size), sizeof(size));
	return le32toh(size);
}

static struct push_body encode(const struct window_part *part)
{
	AUTO_PROFILE struct profile *profile = create_empty_profile(part);
	struct series series = { labels_of_series(part, profile), { profile, part->window } };

	for (size_t i = 0; i < part->origin.sample_count; i++)
		copy_sample(&series, part->origin.samples[i]);
	profile_copier_deinit(&series.copier);

	struct gzipped gzipped = gzipped_from(profile);
	struct push_body body = { .plain_size = plain_size(&gzipped),
				  .lacks_labels = series.lacks_labels };

	push_body_identify(&body, part, gzipped.bytes, gzipped.size);
	pack_request(&body, series.labels, &gzipped);
	free(gzipped.bytes);
	series_labels_free(series.labels);
	return body;
}

const struct push_protocol pyroscope_protocol = {
	.option = "--push",
	.example_url = "https://HOST:4040",
	.path = "/push.v1.PusherService/Push",
	.headers = { "Content-Type: application/proto", "Connect-Protocol-Version: 1" },
	.encode = encode,
};
