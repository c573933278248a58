/*
 * `perf report -g folded`: for each event a table, and under each row its chains as "VALUE a;b;c".
 * The text says neither what the values are nor which end is the root, so a table is settled whole.
 */
#include <ctype.h>
#include <errno.h>

#include "base/containers.h"
#include "format/limits.h"
#include "format/perf_line.h"
#include "format/reader.h"

#define EXPECTED "a row or a chain as `perf report -g folded` prints them"
#define WAY_OUT "\n  Give the perf.data file, or use only: --no-children -g folded,0,caller,period"
/* How far a printed percentage may be from the true one. */
#define ROUNDING_PERCENT 0.005
/* What percentages are of where the header is missing. */
#define ASSUMED_TOTAL 10000

struct row {
	label_set_id labels;
	/* 0 where the table has no such column. */
	frame_id symbol;
	double self_percent;
	/* Some of its chains are its callees', which their own rows have too. */
	bool has_callees;
	/* Of its own chains. */
	double sum;
	size_t chains;
};

struct chain {
	size_t row;
	/* In the order of the text. */
	stack_id stack;
	double value;
};

struct table {
	string_id event;
	/* perf cuts 12,345 samples to "12K". */
	double least_samples, most_samples;
	double event_count;
	bool starts_with_comm, has_more_keys, in_percent, has_callees;
	struct row *rows;
	struct chain *chains;
	/* Positive where the root comes first: by the rows' symbols, and by well-known roots. */
	int64_t symbol_votes, root_votes;
};

struct report_reader {
	struct input *input;
	struct profile *profile;
	struct line_tally tally;
	struct table table;
	frame_id *frames;
};

static void clear_table(struct table *table)
{
	arrfree(table->rows);
	arrfree(table->chains);
	*table = (struct table){};
}

static void report_reader_deinit(struct report_reader *reader)
{
	clear_table(&reader->table);
	arrfree(reader->frames);
}

static bool parse_percent_word(struct span word, double *percent)
{
	if (!span_ends_with(word, "%") || !isdigit(*word.start) ||
	    strspn(word.start, "0123456789.") != span_size(word) - 1)
		return false;
	*percent = strtod(word.start, NULL);
	return true;
}

static const char *find_symbol(struct span line)
{
	const char *mark = span_find(line, " [.] ") ?: span_find(line, " [k] ");

	return mark ? mark + strlen(" [.] ") : NULL;
}

/* A chain may start with a percentage too, but has one blank after it. */
static bool is_row(struct span line)
{
	struct span word = span_first_word(line);

	return parse_percent_word(word, &(double){ 0 }) &&
	       (find_symbol(line) ||
		(span_starts_with(span_after(line, word), "  ") && !span_find(line, ";")));
}

static bool is_chain(struct span line)
{
	struct span word = span_first_word(line);

	return (parse_percent_word(word, &(double){ 0 }) || span_decimal(word, &(uint64_t){ 0 })) &&
	       span_size(span_trim(span_after(line, word)));
}

static bool is_only_chain(struct span line)
{
	return is_chain(line) && span_find(line, ";") && !folded_recognize(line);
}

bool perf_report_recognize(const struct input *input)
{
	size_t rows = reader_count_head_lines(input, is_row);

	if (reader_head_has(input, "# Event count (approx.)"))
		return rows || reader_count_head_lines(input, is_only_chain);
	return rows && reader_count_head_lines(input, is_only_chain);
}

static bool is_known_root(const struct profile *profile, frame_id frame)
{
	static const char *const starts[] = {
		"_start",	  "__libc_start_",  "start_thread",	 "__clone",
		"clone3",	  "__GI___clone",   "thread_start",	 "ret_from_fork",
		"runtime.goexit", "common_startup", "secondary_startup",
	};
	struct span name = span_of(profile_string(profile, profile_frame(profile, frame)->name));

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (span_starts_with(name, starts[i]))
			return true;
	}
	return span_is(name, "main");
}

/* The weight of one row's chains that perf left out, as being under its threshold. */
static double hidden_weight(const struct table *table, const struct row *row, double total)
{
	double hidden =
		row->self_percent * total / 100 - row->sum * (table->in_percent ? total / 100 : 1);
	size_t roundings = 1 + (table->in_percent ? row->chains : 0);

	return hidden > (double)roundings * ROUNDING_PERCENT * total / 100 ? hidden : 0;
}

static int add_weight(struct report_reader *reader, struct sample sample, size_t column,
		      double weight)
{
	return reader_add_weight(reader->input, reader->profile, sample, column,
				 weight < 0x1p63 ? (uint64_t)(weight + 0.5) : UINT64_MAX);
}

static int add_chains(struct report_reader *reader, size_t column, double scale)
{
	const struct table *table = &reader->table;
	bool is_leaf_first = (table->symbol_votes ?: table->root_votes) < 0;

	array_for_each(chain, table->chains) {
		struct sample sample = { chain->stack, table->rows[chain->row].labels };
		struct stack stack = profile_stack(reader->profile, chain->stack);

		if (is_leaf_first)
			sample.stack =
				reader_add_leaf_first(reader->profile, stack.frames, stack.depth);

		int error = add_weight(reader, sample, column, chain->value * scale);

		if (error)
			return error;
	}
	return 0;
}

static int add_hidden_chains(struct report_reader *reader, size_t column, double total)
{
	array_for_each(row, reader->table.rows) {
		double weight = hidden_weight(&reader->table, row, total);

		if (weight < 0.5)
			continue;

		frame_id frames[] = { profile_add_reserved_frame(reader->profile,
								 FRAME_NAME_TRUNCATED),
				      row->symbol };
		stack_id stack = profile_add_stack(reader->profile, frames, row->symbol ? 2 : 1);
		int error =
			add_weight(reader, (struct sample){ stack, row->labels }, column, weight);

		if (error)
			return error;
	}
	return 0;
}

static int check_order(const struct report_reader *reader)
{
	const struct table *table = &reader->table;
	bool has_order = false;

	if (table->has_callees && table->symbol_votes <= 0)
		return log_failure(
			EINVAL,
			"%s: with Children, these chains count a sample several times" WAY_OUT,
			reader->input->name);
	array_for_each(chain, table->chains)
		has_order |= profile_stack(reader->profile, chain->stack).depth > 1;
	if (has_order && !table->symbol_votes && !table->root_votes)
		return log_failure(EINVAL,
				   "%s: nothing tells which end of a chain is its root\n"
				   "  Give the perf.data file, or add sym to perf's sort keys.",
				   reader->input->name);
	return 0;
}

static label_set_id row_labels(const struct report_reader *reader, struct span keys)
{
	const struct table *table = &reader->table;
	struct profile *profile = reader->profile;
	struct label labels[2];
	size_t count = 0;

	if (table->has_more_keys)
		keys.end = span_find(keys, "  ") ?: span_first_word(keys).end;
	if (table->starts_with_comm && span_size(keys))
		labels[count++] = (struct label){ profile_add_string(profile, LABEL_COMM),
						  reader_add_span(profile, keys) };
	if (table->event)
		labels[count++] =
			(struct label){ profile_add_string(profile, LABEL_EVENT), table->event };
	return profile_add_label_set(profile, labels, count);
}

/* Adds a row for those that a limit or a filter left out, so that the shares stay perf's. */
static int complete_rows(struct report_reader *reader)
{
	struct table *table = &reader->table;
	double missing = 100, rounding = ROUNDING_PERCENT * (double)(arrlen(table->rows) + 1);

	array_for_each(row, table->rows)
		missing -= row->self_percent;
	if (missing < -rounding)
		return log_failure(
			EINVAL,
			"%s: the rows add up to %.0f%%, as with --hierarchy, or -q and several events" WAY_OUT,
			reader->input->name, 100 - missing);
	if (missing > rounding)
		arrput(table->rows,
		       ((struct row){ row_labels(reader, span_of("")), .self_percent = missing }));
	return 0;
}

static int add_table(struct report_reader *reader)
{
	const struct table *table = &reader->table;
	struct profile *profile = reader->profile;
	const char *event = profile_string(profile, table->event);
	double sum = 0, total = table->event_count ?: ASSUMED_TOTAL;

	array_for_each(row, table->rows)
		sum += row->sum;

	bool are_samples =
		!table->in_percent && (!table->event_count || sum <= table->most_samples);
	bool is_time = !are_samples && table->event_count && perf_event_is_clock(event);
	size_t column = profile_add_type(profile, *event ? event : "weight",
					 is_time ? UNIT_NANOSECONDS : UNIT_COUNT);

	if (column >= MAX_SAMPLE_TYPES)
		return input_line_failure(reader->input, CAUSE_TOO_MANY_TYPES, MAX_SAMPLE_TYPES);
	if (are_samples && sum < table->least_samples)
		log_warning("%s: the chains have only %.0f of perf's %.0f samples" WAY_OUT,
			    reader->input->name, sum, table->least_samples);
	return check_order(reader)						       ?:
		       add_chains(reader, column, table->in_percent ? total / 100 : 1) ?:
		       are_samples						       ? 0 :
				     add_hidden_chains(reader, column, total);
}

static int finish_table(struct report_reader *reader)
{
	int error = 0;

	if (reader->table.chains)
		error = complete_rows(reader) ?: add_table(reader);
	else if (reader->table.rows)
		error = log_failure(EINVAL,
				    "%s: the text of `perf report`, without folded chains" WAY_OUT,
				    reader->input->name);
	clear_table(&reader->table);
	return error;
}

/* "12K of event 'cycles'" */
static int begin_table(struct report_reader *reader, struct span text)
{
	const char *first = span_find(text, "'"), *last = span_find_last(text, '\'');
	char *suffix;
	double samples = (double)strtoull(text.start, &suffix, 10);
	double unit = *suffix == 'K' ? 1e3 : *suffix == 'M' ? 1e6 : *suffix == 'G' ? 1e9 : 1;
	int error = finish_table(reader);

	if (!error && span_find(text, "of events"))
		return input_line_failure(reader->input,
					  "the chains of a group of events are one event's\n"
					  "  Give the perf.data file, or add --no-group.");
	reader->table.least_samples = samples * unit;
	reader->table.most_samples = (samples + 1) * unit - 1;
	if (first != last)
		reader->table.event =
			reader_add_span(reader->profile, (struct span){ first + 1, last });
	return error;
}

static int read_comment(struct report_reader *reader, struct span text)
{
	struct span word = span_first_word(text);

	if (span_is(word, "Samples:"))
		return begin_table(reader, span_after(text, word));
	if (span_starts_with(text, "Event count")) {
		uint64_t count;

		if (span_decimal(span_last_word(text), &count))
			reader->table.event_count = (double)count;
	} else if (span_is(word, "Overhead") || span_is(word, "Children")) {
		do
			word = span_first_word(span_after(text, word));
		while (span_is(word, "Self") || span_is(word, "Samples") ||
		       span_is(word, "Period"));
		reader->table.starts_with_comm = span_is(word, "Command");
		reader->table.has_more_keys = word.end < text.end;
	}
	return 0;
}

static void read_row(struct report_reader *reader, struct span text)
{
	struct span word = span_first_word(text), next = span_first_word(span_after(text, word));
	const char *symbol = find_symbol(text);
	struct row row = {};
	double children = 0;

	parse_percent_word(word, &children);
	row.self_percent = children;
	if (parse_percent_word(next, &row.self_percent))
		next = span_first_word(span_after(text, next));
	while (next.end < text.end && span_decimal(next, &(uint64_t){ 0 }))
		next = span_first_word(span_after(text, next));
	row.labels = row_labels(reader,
				(struct span){ span_size(next) ? next.start : text.end, text.end });
	row.has_callees = row.self_percent < children;
	reader->table.has_callees |= row.has_callees;
	if (symbol) {
		struct span name = span_trim((struct span){ symbol, text.end });

		name.end = span_find(name, "  ") ?: name.end;
		row.symbol = reader_frame_named(reader->profile, name);
	}
	arrput(reader->table.rows, row);
}

static int read_chain(struct report_reader *reader, struct span text)
{
	struct table *table = &reader->table;
	struct profile *profile = reader->profile;
	struct span word = span_first_word(text);
	struct row *row = &arrlast(table->rows);
	struct chain chain = { row - table->rows, .value = strtod(word.start, NULL) };

	arrclear(reader->frames);
	for (const char *at = word.end, *end; at < text.end; at = end + 1) {
		end = MIN(strchrnul(at, ';'), text.end);

		int error =
			reader_push_frame(reader->input, &reader->frames,
					  reader_frame_named(profile, (struct span){ at, end }));

		if (error)
			return error;
	}

	frame_id first = reader->frames[0], last = arrlast(reader->frames);

	table->in_percent = span_ends_with(word, "%");
	if (row->has_callees && last != row->symbol)
		return 0;
	table->symbol_votes += (last == row->symbol) - (first == row->symbol);
	table->root_votes += is_known_root(profile, first) - is_known_root(profile, last);
	chain.stack = profile_add_stack(profile, reader->frames, arrlenu(reader->frames));
	row->sum += chain.value;
	row->chains++;
	arrput(table->chains, chain);
	return 0;
}

static int read_line(struct report_reader *reader, struct span text)
{
	/* The rest are the lines of the other -g forms. */
	if (!span_size(text) || strchr("|-", *text.start))
		return 0;
	if (*text.start == '#')
		return read_comment(reader, span_trim((struct span){ text.start + 1, text.end }));
	if (!is_row(text) && !(reader->table.rows && is_chain(text)))
		return line_tally_skip(&reader->tally, reader->input, EXPECTED);
	reader->tally.understood++;
	if (!is_row(text))
		return read_chain(reader, text);
	read_row(reader, text);
	return 0;
}

int perf_report_read(struct input *input, struct profile *profile)
{
	CLEANUP(report_reader_deinit) struct report_reader reader = { input, profile };
	char *line;
	int status;

	while ((status = input_read_line(input, &line)) > 0) {
		status = read_line(&reader, span_trim(span_of(line)));
		if (status)
			return status;
	}
	return status ?: finish_table(&reader) ?: line_tally_finish(&reader.tally, input, EXPECTED);
}
