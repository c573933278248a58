#include "cli/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/sample_types.h"
#include "format/load.h"
#include "format/mixed_windows.h"
#include "store/history.h"

enum {
	OPTION_SAMPLE_TYPE = 256,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_TIME,
	OPTION_AT,
	OPTION_BEFORE_SINCE,
	OPTION_BEFORE_UNTIL,
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0,
	  "Read FILE, or standard input for - (" DEFAULT_PROFILE_PATH ")" },
	{ "sample-type", OPTION_SAMPLE_TYPE, "NAME", 0,
	  "Weigh by this kind of sample, where the file has several. In report, A,B shows both" },
	{ "since", OPTION_SINCE, "TIME", 0,
	  "Of an agent's directory, read from TIME on: 10m, 03:10, '2026-03-01 03:10'" },
	{ "until", OPTION_UNTIL, "TIME", 0, "Of an agent's directory, read up to TIME" },
	{ "time", OPTION_TIME, "START,STOP", 0,
	  "Keep this period: 4,4.2 in seconds from the start, 03:10,03:10:30, or 10%-20%" },
	{ "at", OPTION_AT, "TIME", 0, "Keep what each thread was doing at that moment" },
	{},
};

static const struct argp_option pair_options[] = {
	{ "before-since", OPTION_BEFORE_SINCE, "TIME", 0,
	  "As --since, for BEFORE alone; one directory then stands for both" },
	{ "before-until", OPTION_BEFORE_UNTIL, "TIME", 0,
	  "As --until, for BEFORE alone (as long a time as AFTER's)" },
	{},
};

static bool is_given(const struct input_time *time)
{
	return time->since || time->until;
}

static void settle_time(struct input_time *time, int64_t latest_ms)
{
	if (is_given(time) &&
	    time_range_parse(time->since, time->until, realtime_ms(), latest_ms, &time->range))
		exit(EXIT_USAGE);
}

static void settle(struct input_options *input)
{
	settle_time(&input->time, realtime_ms());
	period_options_check(&input->period);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct input_options *input = state->input;

	if (key == 'i' || key == ARGP_KEY_ARG)
		arrput(input->paths, argument);
	else if (key == OPTION_SAMPLE_TYPE)
		input->sample_type = argument;
	else if (key == OPTION_SINCE)
		input->time.since = argument;
	else if (key == OPTION_UNTIL)
		input->time.until = argument;
	else if (key == OPTION_TIME)
		input->period.time = argument;
	else if (key == OPTION_AT)
		input->period.at = argument;
	else if (key == ARGP_KEY_END)
		settle(input);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp input_options_argp = { options, parse_option };

static void settle_pair(struct input_options *input)
{
	struct input_time *before = &input->time_before;
	const struct input_time *after = &input->time;
	int64_t latest_ms = realtime_ms();

	if (!is_given(before))
		return;
	if (arrlen(input->paths) == 1) {
		const char *directory = input->paths[0];

		if (!after->since) {
			log_error("--since is missing: from when on is AFTER?");
			exit(EXIT_USAGE);
		}
		arrput(input->paths, directory);
		/* BEFORE may end where AFTER begins, but not begin there. */
		latest_ms = after->range.since_ms - !!before->since;
	}
	settle_time(before, latest_ms);
	if (!after->since)
		return;

	int64_t length = MIN(after->range.until_ms, realtime_ms()) - after->range.since_ms;

	if (!before->until)
		before->range = (struct time_range){ before->range.since_ms,
						     before->range.since_ms + length };
	if (!before->since)
		before->range.since_ms = before->range.until_ms - length;
}

static error_t parse_pair_option(int key, char *argument, struct argp_state *state)
{
	struct input_options *input = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = input;
	else if (key == OPTION_BEFORE_SINCE)
		input->time_before.since = argument;
	else if (key == OPTION_BEFORE_UNTIL)
		input->time_before.until = argument;
	else if (key == ARGP_KEY_SUCCESS)
		settle_pair(input);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_child pair_children[] = { { &input_options_argp }, {} };

const struct argp input_pair_argp = { pair_options, parse_pair_option, .children = pair_children };

void input_options_deinit(struct input_options *input)
{
	arrfree(input->paths);
}

static int choose_sample_type(const struct input_options *input, struct profile *profile)
{
	AUTO_ARRFREE size_t *columns = NULL;
	int error = sample_types_find(profile, input->sample_type, &columns);

	if (error)
		return error;
	if (arrlen(columns) > 1 && !input->takes_several_types)
		return log_failure(EINVAL,
				   "only `stacktally report` shows several sample types at once");
	mixed_windows_choose_type(profile, columns[0]);
	return 0;
}

static bool is_directory(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode);
}

/* Appends the files that @path stands for at @time. */
static int add_paths(const char *path, const struct input_time *time, struct profile_file **files)
{
	struct window_file window;

	if (is_directory(path))
		return history_choose(path, is_given(time) ? &time->range : &TIME_RANGE_ALL, files);
	if (is_given(time) && !window_file_parse(basename(path), &window))
		return log_failure(
			EINVAL,
			"%s is not an agent's directory, so a time cannot be chosen from it\n"
			"  Name the --dir of `stacktally agent`.",
			path);
	if (!is_given(time) || history_includes(&time->range, &window))
		arrput(*files, (struct profile_file){ xstrdup(path) });
	return 0;
}

/* When each of @files was recorded, as an stb_ds array. NULL unless all are an agent's windows. */
static struct interval *window_times(const struct profile_file *files)
{
	AUTO_ARRFREE struct interval *times = NULL;

	array_for_each(file, files) {
		struct window_file window;

		if (file->profile)
			window = window_file_of(file->profile, 0);
		else if (!window_file_parse(basename(file->path), &window))
			return NULL;
		arrput(times, ((struct interval){ window.start_ms, window_file_end_ms(&window) }));
	}
	return TAKE(times);
}

static int read_files(const struct input_options *input, struct profile_file *files,
		      struct profile **profile)
{
	AUTO_ARRFREE struct interval *windows = window_times(files);
	int error = period_is_given(&input->period) ?
			    period_load(&input->period, files, arrlenu(files), windows, profile) :
			    profile_load(files, arrlenu(files), profile);

	if (error || !windows)
		return error;
	/* Seconds count as they do for --time, also if the first windows have no times. */
	(*profile)->timeline.origin_ms = intervals_extent(windows).start_ms;
	(*profile)->timeline.origin_moves = true;
	return 0;
}

static int load_files(const struct input_options *input, const struct input_time *time,
		      const char *const *paths, size_t count, struct profile **profile)
{
	AUTO_ARRFREE struct profile_file *files = NULL;
	int error = 0;

	for (size_t i = 0; i < count && !error; i++) {
		bool optional = is_directory(paths[i]) && !input->needs_every_window;
		size_t next = arrlenu(files);

		error = add_paths(paths[i], time, &files);
		for (; next < arrlenu(files); next++) {
			files[next].optional = optional;
			files[next].skips_times =
				input->ignores_times && !period_is_given(&input->period);
			files[next].is_window = window_file_parse(basename(files[next].path),
								  &(struct window_file){});
		}
	}
	if (!error && !files)
		error = log_failure(ENOENT, "none of these windows is in that time");
	if (!error)
		error = read_files(input, files, profile);
	array_for_each(file, files) {
		free((char *)file->path);
		profile_destroy(file->profile);
	}
	return error;
}

static int load(const struct input_options *input, const struct input_time *time,
		const char *const *paths, size_t count, struct profile **result)
{
	AUTO_PROFILE struct profile *profile = NULL;
	int error = load_files(input, time, paths, count, &profile);

	if (error)
		return error;
	if (!profile_type_count(profile))
		profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	if (input->sample_type)
		error = choose_sample_type(input, profile);
	if (!error)
		*result = TAKE(profile);
	return error;
}

int input_options_load(const struct input_options *input, struct profile **profile)
{
	static const char *const default_path = DEFAULT_PROFILE_PATH;

	if (!input->paths)
		return load(input, &input->time, &default_path, 1, profile);
	return load(input, &input->time, input->paths, arrlenu(input->paths), profile);
}

int input_options_load_one(const struct input_options *input, size_t position,
			   struct profile **profile)
{
	bool has_own_time = position == 0 && is_given(&input->time_before);

	return load(input, has_own_time ? &input->time_before : &input->time,
		    &input->paths[position], 1, profile);
}

/* How many words, from @word on, give one of @flags. */
static int words_of_flag(const char *word, const struct argp_option *flags)
{
	size_t dashes = strlen("--"), length = strcspn(word, "=");

	if (length <= dashes || strncmp(word, "--", dashes) != 0)
		return 0;
	/* It stands for --tid. */
	if (!strncmp(word, "--t", length))
		return 0;
	for (; flags->name; flags++) {
		if (!strncmp(word + dashes, flags->name, length - dashes))
			return flags->arg && !word[length] ? 2 : 1;
	}
	return 0;
}

char *input_quote_arguments(int argc, char **argv, const struct argp_option *own_flags)
{
	char *text = xstrdup("");

	for (int i = 1; i < argc; i++) {
		int words = words_of_flag(argv[i], own_flags);

		if (words) {
			i += words - 1;
			continue;
		}

		AUTO_FREE char *word = text_shell_quoted(argv[i]);

		text_append(&text, "%s%s", *text ? " " : "", word);
	}
	return text;
}
