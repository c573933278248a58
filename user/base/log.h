/* Messages to standard error. Control characters other than newline never reach the terminal. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

void log_set_level(enum log_level level);
bool log_enabled(enum log_level level);

/* A message has no final newline. The way out goes on a second line, indented by two spaces. */
PRINTF_LIKE(2) void log_message(enum log_level level, const char *format, ...);

#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* Words a failure and yields -@error, for `return log_failure(EINVAL, ...)`. */
#define log_failure(error, ...)         \
	({                              \
		int failure_ = (error); \
		log_error(__VA_ARGS__); \
		-failure_;              \
	})
