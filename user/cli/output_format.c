#include "cli/output_format.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/command.h"

static bool has_ending(const struct output_format *format, const char *path)
{
	for (size_t i = 0; i < MAX_FORMAT_ENDINGS && format->endings[i]; i++) {
		size_t length = strlen(format->endings[i]);

		if (strlen(path) >= length &&
		    strcasecmp(path + strlen(path) - length, format->endings[i]) == 0)
			return true;
	}
	return false;
}

const struct output_format *output_format_choose(const struct output_format *formats,
						 const char *name, const char *path)
{
	AUTO_FREE char *known = NULL;

	if (!name && (!path || !strchr(basename(path), '.')))
		return formats;
	for (const struct output_format *format = formats; format->name; format++) {
		if (name ? strcasecmp(name, format->name) == 0 : has_ending(format, path))
			return format;
		text_append(&known, "%s%s (%s)", known ? ", " : "", format->name,
			    format->endings[0]);
	}
	log_error("%s '%s'\n  Give -f one of: %s.",
		  name ? "there is no format" : "cannot tell the format from the name",
		  name ?: path, known);
	exit(EXIT_USAGE);
}

int output_format_write(const struct output_format *format, const void *subject, const char *path)
{
	if (path && strcmp(path, "-") != 0) {
		CLEANUP(output_file_deinit) struct output_file file = {};
		int error = output_file_open(&file, path);

		if (!error)
			error = format->write(subject, &(struct terminal){ .stream = file.stream });
		return error ?: output_file_commit(&file);
	}
	if (format->binary && isatty(STDOUT_FILENO))
		return log_failure(EINVAL, "%s is not for a terminal\n  Give -o FILE, or a pipe.",
				   format->name);

	struct terminal terminal = terminal_open(format->paged);
	int error = format->write(subject, &terminal);

	return terminal_close(&terminal) ?: error;
}
