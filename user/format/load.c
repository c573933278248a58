#include "format/load.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "format/detect.h"
#include "format/mixed_windows.h"
#include "format/reader.h"
#include "profile/merge.h"

static bool is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0;
}

static const char *display_name(const char *path)
{
	return is_standard_input(path) ? "standard input" : path;
}

/* With this, no sum over any of the samples can overflow, so nothing later needs to check. */
static int check_totals(const struct profile *profile, const char *name)
{
	for (size_t column = 0; column < profile_type_count(profile); column++) {
		int64_t total = 0;

		for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
			int64_t value = profile_sample_values(profile, sample)[column];

			if (value < 0 ? __builtin_sub_overflow(total, value, &total) :
					__builtin_add_overflow(total, value, &total))
				return log_failure(EOVERFLOW, "%s: " CAUSE_WEIGHT_OVERFLOW, name);
		}
	}
	return 0;
}

static int load_stream(FILE *stream, const char *name, bool skips_times, struct profile **result)
{
	CLEANUP(input_deinit) struct input input = {};
	AUTO_PROFILE struct profile *profile = profile_create();
	int error = input_init(&input, stream, name);

	input.skips_times = skips_times;
	if (!error)
		error = detect_and_read(&input, profile);
	if (!error)
		error = check_totals(profile, name);
	if (!error)
		*result = TAKE(profile);
	return error;
}

int profile_load_stream(FILE *stream, const char *name, struct profile **result)
{
	return load_stream(stream, name, false, result);
}

static int load_path(const char *path, bool skips_times, struct profile **profile)
{
	if (is_standard_input(path))
		return load_stream(stdin, display_name(path), skips_times, profile);

	AUTO_FCLOSE FILE *stream = fopen(path, "re");

	if (!stream)
		return log_failure(errno, "cannot read %s: %s", path, strerror(errno));
	return load_stream(stream, path, skips_times, profile);
}

int profile_load_memory(const void *data, size_t size, const char *name, struct profile **profile)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)data, size, "r");

	if (!stream)
		out_of_memory();
	return profile_load_stream(stream, name, profile);
}

static char *describe_types(const struct profile *profile)
{
	char *list = xstrdup("");

	array_for_each(type, profile->types) {
		text_append(&list, "%s%s/%s", *list ? ", " : "",
			    profile_string(profile, type->name),
			    profile_string(profile, type->unit));
	}
	return list;
}

static int merge(struct profile *merged, const char *first_path, const struct profile *profile,
		 const char *path)
{
	int64_t period = merged->period;
	int error = profile_merge(merged, profile);

	if (error == -EOVERFLOW)
		return log_failure(EOVERFLOW, "cannot merge %s: " CAUSE_WEIGHT_OVERFLOW,
				   display_name(path));
	if (error) {
		AUTO_FREE char *theirs = describe_types(profile), *ours = describe_types(merged);

		return log_failure(EINVAL,
				   "cannot merge %s with %s: they are profiles of different kinds\n"
				   "  %s has the sample types %s\n  %s has %s",
				   display_name(path), display_name(first_path), display_name(path),
				   theirs, display_name(first_path), ours);
	}
	if (period && profile->period && period != profile->period)
		log_warning("%s was sampled at another rate than %s: weights add up rightly, but "
			    "sample counts and folded output favour the faster one",
			    display_name(path), display_name(first_path));
	return 0;
}

/* Leaves @profile NULL for a file that is left out. */
static int load_file(struct profile_file *file, struct profile **profile)
{
	*profile = TAKE(file->profile);

	int error = *profile ? 0 : load_path(file->path, file->skips_times, profile);

	/* Who may not read one window may not read the next either. */
	if (!error || !file->optional || error == -EACCES)
		return error;
	log_warning("%s is left out, so its samples are missing from the result", file->path);
	return 0;
}

int profile_load(struct profile_file *files, size_t count, struct profile **profile)
{
	return profile_load_parts(files, count, NULL, NULL, profile);
}

int profile_load_parts(struct profile_file *files, size_t count,
		       struct profile *(*cut)(void *context, const struct profile *whole),
		       void *context, struct profile **profile)
{
	AUTO_PROFILE struct profile *merged = NULL;
	CLEANUP(mixed_windows_deinit) struct mixed_windows windows = {};
	const char *first_path = NULL;
	bool are_windows = true;
	size_t standard_inputs = 0;
	int error = 0;

	for (size_t i = 0; i < count; i++) {
		standard_inputs += is_standard_input(files[i].path);
		are_windows &= files[i].is_window;
	}
	if (standard_inputs > 1)
		return log_failure(EINVAL, "standard input can be read only once");
	for (size_t i = 0; i < count && !error; i++) {
		AUTO_PROFILE struct profile *next = NULL;

		error = load_file(&files[i], &next);
		if (next && cut) {
			AUTO_PROFILE struct profile *whole = next;

			next = cut(context, whole);
		}
		if (next && are_windows)
			mixed_windows_add(&windows, merged, next);
		if (next && merged) {
			error = merge(merged, first_path, next, files[i].path);
		} else if (next) {
			merged = TAKE(next);
			first_path = files[i].path;
		}
	}
	if (!error && !merged)
		error = log_failure(EINVAL, "there is no whole profile to read");
	if (!error)
		mixed_windows_finish(&windows, merged);
	if (!error && count > 1)
		error = check_totals(merged, "the merged files");
	if (!error)
		*profile = TAKE(merged);
	return error;
}
