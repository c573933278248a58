#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "format/folded.h"
#include "format/limits.h"
#include "format/reader.h"

#define EXPECTED "a stack and its weight, such as `main;work 12`"
#define STRAY_LINE_RATIO 10
#define DIGITS "0123456789"
/* Between digits. The last are the bytes of the no-break spaces and of a curly apostrophe. */
#define DIGIT_SEPARATORS ",.'_\xc2\xa0\xe2\x80\xaf\x99"

struct folded_reader {
	struct input *input;
	struct profile *profile;
	/* By the string id of its name; 0 until it is made. */
	frame_id *frame_of_name;
	frame_id *stack;
	struct line_tally tally;
	uint64_t first_line;
	/* Lines whose last name itself ends in a number. */
	uint64_t two_number_lines;
	/* Lines with several frames, and those with one that reads as a sentence. */
	uint64_t deep_lines, sentences;
	/* Skipped lines that stand above the first stack, as a title does. */
	uint64_t leading_lines;
	bool in_millionths;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
	arrfree(reader->frame_of_name);
	arrfree(reader->stack);
}

/* The last word of @line, if it is a decimal number that follows a blank; else empty. */
static struct span last_number(struct span line)
{
	struct span word = span_last_word(line), none = {};

	if (word.start == line.start)
		return none;

	const char *digits = word.start + (*word.start == '-');
	const char *rest = digits + strspn(digits, DIGITS);

	if (rest > digits && *rest == '.')
		rest += 1 + strspn(rest + 1, DIGITS);
	/* As awk prints large sums. Without the sign it could be an address. */
	if (rest > digits && tolower(*rest) == 'e' && (rest[1] == '+' || rest[1] == '-') &&
	    isdigit(rest[2]))
		rest += 2 + strspn(rest + 2, DIGITS);
	return rest > digits && rest == word.end ? word : none;
}

bool folded_recognize(struct span line)
{
	return last_number(line).start;
}

/* Some tools weigh in fractions of a second, which rounding would lose. */
static bool switch_to_millionths(struct folded_reader *reader)
{
	struct profile *profile = reader->profile;

	reader->in_millionths = true;
	profile->types[0].name = profile_add_string(profile, SAMPLE_TYPE_WEIGHT);
	profile->types[0].unit = profile_add_string(profile, UNIT_MILLIONTHS);
	array_for_each(value, profile->values) {
		if (__builtin_mul_overflow(*value, MILLION, value))
			return false;
	}
	return true;
}

/* False on overflow. */
static bool parse_weight(struct folded_reader *reader, const char *text, int64_t *weight)
{
	bool negative = *text == '-';
	/* It holds every int64_t exactly. */
	long double number = strtold(text + negative, NULL);

	if (number > INT64_MAX)
		return false;
	*weight = (int64_t)number;

	int64_t millionths = (int64_t)((number - *weight) * MILLION + 0.5);

	if (millionths && !reader->in_millionths && !switch_to_millionths(reader))
		return false;
	if (reader->in_millionths && (__builtin_mul_overflow(*weight, MILLION, weight) ||
				      __builtin_add_overflow(*weight, millionths, weight)))
		return false;
	if (negative)
		*weight = -*weight;
	return true;
}

static frame_id frame_named(struct folded_reader *reader, struct span text)
{
	struct profile *profile = reader->profile;
	string_id name = reader_add_span(profile, span_trim(text)) ?:
				 profile_add_string(profile, FRAME_NAME_UNKNOWN);

	while (arrlenu(reader->frame_of_name) <= name)
		arrput(reader->frame_of_name, 0);
	if (!reader->frame_of_name[name])
		reader->frame_of_name[name] =
			profile_add_frame(profile, &(struct frame){ .name = name });
	return reader->frame_of_name[name];
}

/* Three words or more without the brackets of a function's parameters, or a key with its colon. */
static bool is_sentence(struct span name)
{
	struct span rest = span_trim(span_after(name, span_first_word(name)));

	if (span_ends_with(span_trim(name), ":"))
		return true;
	return span_first_word(rest).end < rest.end && !span_find(name, "(") &&
	       !span_find(name, "<");
}

static int read_stack(struct folded_reader *reader, const char *line, const char *weight_text)
{
	int64_t weight;

	if (!parse_weight(reader, weight_text, &weight))
		return input_line_failure(reader->input, CAUSE_WEIGHT_OVERFLOW);
	if (!reader->tally.understood++) {
		reader->first_line = reader->input->line_number;
		reader->leading_lines = reader->tally.skipped;
	}
	reader->two_number_lines += folded_recognize((struct span){ line, weight_text });
	if (strchr(line, ';'))
		reader->deep_lines++;
	else
		reader->sentences += is_sentence((struct span){ line, weight_text });
	arrclear(reader->stack);
	for (const char *end; line < weight_text; line = end + 1) {
		if (arrlen(reader->stack) == MAX_STACK_DEPTH)
			return input_line_failure(reader->input, CAUSE_TOO_DEEP, MAX_STACK_DEPTH);
		end = MIN(strchrnul(line, ';'), weight_text - 1);
		arrput(reader->stack, frame_named(reader, (struct span){ line, end }));
	}

	stack_id stack = profile_add_stack(reader->profile, reader->stack, arrlenu(reader->stack));
	int64_t *sum = profile_add_sample(reader->profile, stack, 0);

	if (__builtin_add_overflow(*sum, weight, sum))
		return input_line_failure(reader->input, CAUSE_WEIGHT_OVERFLOW);
	return 0;
}

/* "Results of run 3" is a well-formed stack: one frame, with spaces, that begins no other stack. */
static bool first_stack_resembles_title(const struct profile *profile)
{
	struct stack first = profile_stack(profile, profile_sample(profile, 0)->stack);
	bool others_are_deeper = false;

	if (first.depth != 1 ||
	    !strchr(profile_string(profile, profile_frame(profile, first.frames[0])->name), ' '))
		return false;
	for (uint32_t i = 1; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);

		if (stack.frames[0] == first.frames[0])
			return false;
		others_are_deeper |= stack.depth > 1;
	}
	return others_are_deeper;
}

/* To skip "main;work 1,500" would leave only the light stacks. */
static int skip_line(struct folded_reader *reader, struct span line)
{
	struct span word = span_last_word(line), name = span_trim(span_before(line, word));
	bool is_stack =
		span_find(name, ";") || (span_size(name) && span_first_word(name).end == name.end &&
					 !span_ends_with(name, ":"));

	if (is_stack && isdigit(*word.start) && isdigit(word.end[-1]) &&
	    strspn(word.start, DIGITS DIGIT_SEPARATORS) == span_size(word))
		return input_line_failure(
			reader->input,
			"the weight %.*s is ambiguous: its separator may mark thousands or a fraction\n"
			"  Write weights as 1500 or 1.5.",
			(int)MIN(span_size(word), 40), word.start);
	return line_tally_skip(&reader->tally, reader->input, EXPECTED);
}

/* Any text has lines that end in a number, so stacks of one frame must be nearly all there is. */
static bool resembles_other_text(const struct folded_reader *reader)
{
	const struct line_tally *tally = &reader->tally;

	if (reader->deep_lines || !tally->understood || tally->understood + tally->skipped == 1)
		return false;
	if ((tally->skipped - reader->leading_lines) * STRAY_LINE_RATIO > tally->understood)
		return true;
	return tally->skipped + reader->sentences >= tally->understood - reader->sentences;
}

static int finish(const struct folded_reader *reader)
{
	const struct line_tally *tally = &reader->tally;
	bool has_title = tally->understood && first_stack_resembles_title(reader->profile);
	uint64_t stacks = tally->understood - has_title;

	if (resembles_other_text(reader))
		return reader_refuse_text(reader->input, tally->first_skipped ?: reader->first_line,
					  EXPECTED);
	if (reader->two_number_lines >= stacks && (stacks > 1 || reader->deep_lines))
		return log_failure(
			EINVAL,
			"%s: every line ends in two numbers, as the before and after of difffolded.pl do\n"
			"  Keep one weight on each line. `stacktally diff` compares two such files.",
			reader->input->name);

	int error = line_tally_finish(tally, reader->input, EXPECTED);

	if (!error && has_title)
		log_warning("%s: line %" PRIu64 " ends in a number, so it counts as a stack\n"
			    "  If it is a title, start it with #.",
			    reader->input->name, reader->first_line);
	return error;
}

int folded_read(struct input *input, struct profile *profile)
{
	CLEANUP(folded_reader_deinit) struct folded_reader reader = { input, profile };
	char *line;
	int status;

	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	while ((status = input_read_line(input, &line)) > 0) {
		char first = line[strspn(line, " \t")];

		if (!first || first == '#')
			continue;

		const char *weight = last_number(span_of(line)).start;

		status = weight ? read_stack(&reader, line, weight) :
				  skip_line(&reader, span_of(line));
		if (status)
			return status;
	}
	return status ?: finish(&reader);
}
