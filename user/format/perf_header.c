#include "format/perf_line.h"

#include <ctype.h>
#include <stdlib.h>

/* Widths that perf pads to. An id and an address have a space of their own before that. */
#define ID_WIDTH 6
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 17
#define CPU_WIDTH 5
#define COMM_WIDTH 16
/* No more words than this stand before the event: a comm of 15 bytes, and every other field. */
#define LEADING_WORDS 18
#define MISC_LETTERS "KUHGgMESp"

/* The size of @word with the blanks before it, as far back as @whole goes. */
static size_t padded_size(struct span whole, struct span word)
{
	return word.end - span_last_word(span_before(whole, word)).end;
}

static bool is_decimal(struct span word)
{
	uint64_t value;

	return span_decimal(word, &value);
}

static bool is_hexadecimal(struct span word)
{
	uint64_t value;

	return span_hexadecimal(word, &value);
}

static bool is_time(struct span word)
{
	const char *point = span_ends_with(word, ":") ? span_find(word, ".") : NULL;

	return point && is_decimal((struct span){ word.start, point }) &&
	       is_decimal((struct span){ point + 1, word.end - 1 });
}

static bool is_cpu(struct span word)
{
	return span_is(word, "[-01]") ||
	       (span_starts_with(word, "[") && span_ends_with(word, "]") &&
		is_decimal((struct span){ word.start + 1, word.end - 1 }));
}

static bool parse_id(struct span word, int64_t *id)
{
	uint64_t value;

	/* perf's id for a thread that has been reaped. */
	if (span_is(word, "-1"))
		*id = -1;
	else if (span_decimal(word, &value) && value <= INT32_MAX)
		*id = (int64_t)value;
	else
		return false;
	return true;
}

static bool parse_ids(struct span word, struct perf_header *header)
{
	const char *slash = span_find(word, "/");

	if (!slash)
		return header->has_tid = parse_id(word, &header->tid);
	return header->has_pid = header->has_tid =
		       parse_id((struct span){ word.start, slash }, &header->pid) &&
		       parse_id((struct span){ slash + 1, word.end }, &header->tid);
}

static bool is_ids_or_cpu(struct span word)
{
	return is_cpu(word) || parse_ids(word, &(struct perf_header){});
}

/* Reads "comm pid/tid [cpu] misc date time" from the right, since only a comm can be anything. */
static void parse_task(struct span text, struct perf_header *header)
{
	struct span word = span_last_word(text);
	struct span previous = span_last_word(span_before(text, word));

	if (span_size(previous) == strlen("2000-01-01") && previous.start[4] == '-' &&
	    isdigit(*previous.start) && span_find(word, ":")) {
		text = span_before(text, previous);
		word = span_last_word(text);
		previous = span_last_word(span_before(text, word));
	}
	if (span_size(word) && strspn(word.start, MISC_LETTERS) == span_size(word) &&
	    is_ids_or_cpu(previous))
		text = span_before(text, word);
	word = span_last_word(text);
	if (is_cpu(word) && (span_size(word) >= CPU_WIDTH ||
			     is_ids_or_cpu(span_last_word(span_before(text, word)))))
		text = span_before(text, word);
	word = span_last_word(text);
	header->comm = span_trim(parse_ids(word, header) ? span_before(text, word) : text);
	if (!header->has_tid || span_size(span_trim(text)) >= COMM_WIDTH ||
	    span_find(span_trim(text), "  "))
		return;
	header->numbered_comm = span_trim(text);
	header->narrow_id = span_size(header->comm) && padded_size(text, word) < ID_WIDTH;
}

/* With no time between them, only its width tells a period from a thread id. */
static void parse_task_and_period(struct span text, struct perf_header *header)
{
	struct span word = span_last_word(text);
	size_t width = padded_size(text, word);
	bool is_first = !span_size(span_trim(span_before(text, word)));
	bool fits = is_first ? width >= PERIOD_WIDTH && width != COMM_WIDTH : width > PERIOD_WIDTH;

	if (fits && span_decimal(word, &header->period)) {
		header->has_period = true;
		text = span_before(text, word);
	}
	parse_task(text, header);
}

static bool is_event(struct span word)
{
	return span_size(word) > 1 && span_ends_with(word, ":");
}

static void take_event(struct span line, struct span word, struct perf_header *header)
{
	header->event = (struct span){ word.start, word.end - 1 };
	header->rest = span_after(line, word);
}

bool perf_is_address_column(struct span text, struct span word)
{
	return is_hexadecimal(word) && padded_size(text, word) >= ADDRESS_WIDTH;
}

static void parse_timed_header(struct span line, struct span time, struct perf_header *header)
{
	parse_task(span_before(line, time), header);
	header->has_time = true;
	header->seconds = strtod(time.start, NULL);
	header->rest = span_after(line, time);

	struct span word = span_first_word(header->rest);
	struct span next = span_first_word(span_after(line, word));
	bool period_fits = is_event(next) || !span_size(next) || is_hexadecimal(next);

	if (period_fits && (is_event(next) || !perf_is_address_column(header->rest, word)) &&
	    span_decimal(word, &header->period)) {
		header->has_period = true;
		header->rest = span_after(line, word);
		word = next;
	}
	if (is_event(word))
		take_event(line, word, header);
}

/* A comm may end in a colon too, as "tmux: server" does. */
static bool is_untimed_event(struct span line, struct span word)
{
	struct span next = span_first_word(span_after(line, word));

	return is_event(word) && (is_ids_or_cpu(span_last_word(span_before(line, word))) ||
				  !span_size(next) || perf_is_address_column(line, next) ||
				  span_find((struct span){ word.start, word.end - 1 }, ":"));
}

static struct span find_leading_word(struct span line, bool (*test)(struct span, struct span))
{
	struct span word = span_first_word(line);

	for (int i = 0; i < LEADING_WORDS && span_size(word); i++) {
		if (test(line, word))
			return word;
		word = span_first_word(span_after(line, word));
	}
	return (struct span){ line.end, line.end };
}

static bool is_time_or_event(struct span line, struct span word)
{
	return is_time(word) || is_untimed_event(line, word);
}

/* Whether all before @word, a time or an event, is a comm that holds @earlier, and then an id. */
static bool comm_holds(struct span line, struct span earlier, struct span word)
{
	struct perf_header task = {};
	struct span before = span_before(line, word);

	if (is_time(word))
		parse_task(before, &task);
	else
		parse_task_and_period(before, &task);
	if (task.comm.end < earlier.end || span_size(task.comm) >= COMM_WIDTH)
		return false;
	if (is_time(word))
		return task.has_tid || is_cpu(span_last_word(before));

	/* In "1.5: 70 cycles:" the number is a period, unless it is padded as an id. */
	size_t width = padded_size(line, span_first_word(span_after(line, task.comm)));

	return task.has_tid && width >= ID_WIDTH && width < PERIOD_WIDTH &&
	       !(is_time(earlier) && span_size(earlier) >= strlen("0.000000:"));
}

/* The first time or event that is not part of the comm, as in "worker 1 io:" or "9.5: 7 e:". */
static struct span find_time_or_event(struct span line)
{
	struct span found = find_leading_word(line, is_time_or_event);
	const char *start = span_first_word(line).start;

	for (struct span word = found; span_size(word) && word.end - start < COMM_WIDTH;) {
		word = find_leading_word(span_after(line, word), is_time_or_event);
		if (span_size(word) && comm_holds(line, found, word))
			found = word;
	}
	return found;
}

struct perf_header perf_parse_header(struct span line)
{
	struct perf_header header = {};
	struct span word = find_time_or_event(line);

	if (is_time(word)) {
		parse_timed_header(line, word, &header);
		return header;
	}
	if (span_size(word)) {
		take_event(line, word, &header);
	} else {
		word = find_leading_word(line, perf_is_address_column);
		header.rest =
			(struct span){ span_last_word(span_before(line, word)).end, line.end };
	}
	parse_task_and_period(span_before(line, word), &header);
	return header;
}

bool perf_event_is_clock(const char *event)
{
	struct span name = { event, event + strcspn(event, ":/") };

	return span_is(name, "cpu-clock") || span_is(name, "task-clock");
}
