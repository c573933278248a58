#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "format/folded.h"
#include "format/perf_line.h"
#include "profile/facts.h"
#include "profile/wakers.h"

struct folded_writer {
	const struct profile *profile;
	const char *const *names;
	string_id woken_by;
	/* Names as they are written, and by string and frame id each one's id plus one. */
	struct interner elements;
	uint32_t *element_of_string, *element_of_frame;
	/* Runs of element ids, and the weight of each. */
	struct interner lines;
	int64_t *weights;
	uint32_t *scratch;
};

static void folded_writer_deinit(struct folded_writer *writer)
{
	interner_deinit(&writer->elements);
	interner_deinit(&writer->lines);
	free(writer->element_of_string);
	free(writer->element_of_frame);
	arrfree(writer->weights);
	arrfree(writer->scratch);
}

static bool is_type(const struct profile *profile, size_t column, const char *name,
		    const char *unit)
{
	return strcmp(profile_string(profile, profile->types[column].name), name) == 0 &&
	       strcmp(profile_string(profile, profile->types[column].unit), unit) == 0;
}

/* Ours or perf's, with a clock as its only event. Other tools' pprof keeps its default. */
static bool is_cpu_profile(const struct profile *profile)
{
	const char *name = profile_string(profile, profile->types[profile->default_type].name);
	size_t branches = profile_find_type(profile, SAMPLE_TYPE_BRANCHES) >= 0;

	if (!is_type(profile, profile->default_type, name, UNIT_NANOSECONDS))
		return false;
	if (profile_fact(profile, FACT_FORMAT))
		return strcmp(name, SAMPLE_TYPE_CPU) == 0 &&
		       profile_type_count(profile) <= 2 + branches;
	return profile_type_count(profile) == 2 && perf_event_is_clock(name);
}

size_t folded_default_column(const struct profile *profile)
{
	int samples = profile_find_type(profile, SAMPLE_TYPE_SAMPLES);

	return samples >= 0 && is_cpu_profile(profile) ? (size_t)samples : profile->default_type;
}

/* The format has no escapes, so what would split a name or hide its line is replaced. */
static uint32_t add_element(struct folded_writer *writer, const char *name)
{
	AUTO_FREE char *spaced = xstrdup(name);

	for (char *c = spaced; *c; c++) {
		if (isspace(*c))
			*c = ' ';
		else if (*c == ';')
			*c = ':';
	}

	AUTO_FREE char *printable = text_printable(spaced);
	char *start = printable + strspn(printable, " ");
	size_t length = strlen(start);

	while (length && start[length - 1] == ' ')
		length--;
	if (!length)
		return interner_add(&writer->elements, FRAME_NAME_UNKNOWN,
				    strlen(FRAME_NAME_UNKNOWN));
	if (*start == '#')
		*start = '_';
	return interner_add(&writer->elements, start, length);
}

static void append_element(struct folded_writer *writer, string_id name)
{
	uint32_t *element = &writer->element_of_string[name];

	if (!*element)
		*element = add_element(writer, profile_string(writer->profile, name)) + 1;
	arrput(writer->scratch, *element - 1);
}

static void append_frame(struct folded_writer *writer, frame_id frame)
{
	if (!writer->names || !writer->names[frame]) {
		append_element(writer, profile_frame(writer->profile, frame)->name);
		return;
	}

	uint32_t *element = &writer->element_of_frame[frame];

	if (!*element)
		*element = add_element(writer, writer->names[frame]) + 1;
	arrput(writer->scratch, *element - 1);
}

/* A waker in the scope begins with its command too. Any other's part says what it is. */
static void append_waker_command(struct folded_writer *writer, label_set_id labels)
{
	const struct label *command = profile_find_label(writer->profile, labels, LABEL_WAKER);

	if (command && command->text &&
	    profile_find_label(writer->profile, labels, LABEL_WAKER_PID))
		append_element(writer, command->text);
}

static void add_line(struct folded_writer *writer, const struct sample *sample, int64_t weight)
{
	const struct profile *profile = writer->profile;
	const struct label *comm = profile_find_label(profile, sample->labels, LABEL_COMM);
	struct stack stack = profile_stack(profile, sample->stack);
	size_t waiter_depth = stack_of_waiter(profile, stack, writer->woken_by).depth;

	arrclear(writer->scratch);
	if (comm && comm->text)
		append_element(writer, comm->text);
	for (size_t i = 0; i < stack.depth; i++) {
		append_frame(writer, stack.frames[i]);
		if (i == waiter_depth)
			append_waker_command(writer, sample->labels);
	}
	if (!arrlen(writer->scratch))
		append_element(writer, 0);

	uint32_t line = interner_add(&writer->lines, writer->scratch,
				     arrlenu(writer->scratch) * sizeof(*writer->scratch));

	if (line == arrlenu(writer->weights))
		arrput(writer->weights, 0);
	writer->weights[line] += weight;
}

static const uint32_t *line_elements(const struct folded_writer *writer, uint32_t line,
				     size_t *count)
{
	*count = interner_key_size(&writer->lines, line) / sizeof(uint32_t);
	return interner_key(&writer->lines, line);
}

static int compare_lines(const void *left_line, const void *right_line, void *context)
{
	const struct folded_writer *writer = context;
	size_t left_count, right_count;
	const uint32_t *left = line_elements(writer, *(const uint32_t *)left_line, &left_count);
	const uint32_t *right = line_elements(writer, *(const uint32_t *)right_line, &right_count);

	for (size_t i = 0; i < MIN(left_count, right_count); i++) {
		if (left[i] != right[i])
			return strcmp(interner_key(&writer->elements, left[i]),
				      interner_key(&writer->elements, right[i]));
	}
	return (left_count > right_count) - (left_count < right_count);
}

static void write_stack(const struct folded_writer *writer, uint32_t line, FILE *out)
{
	size_t count;
	const uint32_t *elements = line_elements(writer, line, &count);

	for (size_t i = 0; i < count; i++) {
		fputs_unlocked(interner_key(&writer->elements, elements[i]), out);
		fputc_unlocked(i + 1 < count ? ';' : ' ', out);
	}
}

static bool weighs_in_microseconds(const struct profile *profile, size_t column)
{
	return profile_fact(profile, FACT_FORMAT) &&
	       (is_type(profile, column, SAMPLE_TYPE_OFF_CPU, UNIT_NANOSECONDS) ||
		is_type(profile, column, SAMPLE_TYPE_WALL, UNIT_NANOSECONDS));
}

static void write_weight(int64_t weight, bool to_microseconds, bool in_millionths, FILE *out)
{
	uint64_t size = weight < 0 ? -(uint64_t)weight : (uint64_t)weight;
	const char *sign = weight < 0 ? "-" : "";

	/* Never down to 0, which would drop the stack from a flame graph. */
	if (to_microseconds)
		size = MAX((size + NS_PER_MICROSECOND / 2) / NS_PER_MICROSECOND, 1);
	if (in_millionths)
		fprintf(out, "%s%" PRIu64 ".%06" PRIu64 "\n", sign, size / MILLION, size % MILLION);
	else
		fprintf(out, "%s%" PRIu64 "\n", sign, size);
}

void folded_write(const struct profile *profile, size_t column, const char *const *names, FILE *out)
{
	CLEANUP(folded_writer_deinit)
	struct folded_writer writer = { profile, names, profile_woken_by(profile) };

	writer.element_of_string = xcalloc(profile->strings.count, sizeof(uint32_t));
	writer.element_of_frame = xcalloc(profile->frames.count, sizeof(uint32_t));
	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		int64_t weight = profile_sample_values(profile, sample)[column];

		if (weight)
			add_line(&writer, profile_sample(profile, sample), weight);
	}
	if (!writer.weights)
		return;

	AUTO_FREE uint32_t *order = xcalloc(writer.lines.count, sizeof(*order));
	bool to_microseconds = weighs_in_microseconds(profile, column);
	bool in_millionths = is_type(profile, column, SAMPLE_TYPE_WEIGHT, UNIT_MILLIONTHS);

	for (uint32_t i = 0; i < writer.lines.count; i++)
		order[i] = i;
	qsort_r(order, writer.lines.count, sizeof(*order), compare_lines, &writer);
	for (uint32_t i = 0; i < writer.lines.count; i++) {
		if (!writer.weights[order[i]])
			continue;
		write_stack(&writer, order[i], out);
		write_weight(writer.weights[order[i]], to_microseconds, in_millionths, out);
	}
}
