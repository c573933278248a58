/* What every command shares: its registration, its exit statuses and its option parsing. */
#pragma once

#include <argp.h>

#define DEFAULT_PROFILE_PATH "stacktally.pb.gz"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2

struct command {
	const char *name;
	/* NULL keeps the command out of the help. */
	const char *summary;
	/* Place in the help, lowest first. */
	int rank;
	/* argv[0] is "stacktally NAME". Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* Makes a command known to main(), so that a command is one file. */
#define COMMAND(name_, rank_, summary_, run_)                                            \
	static const struct command command_##name_ = { #name_, summary_, rank_, run_ }; \
	static const struct command *command_entry_##name_                               \
		__attribute__((used, section("commands"))) = &command_##name_

/* argp_parse() with -v and -q added. Exits with EXIT_USAGE on a bad option. */
void command_parse(const struct argp *argp, int argc, char **argv, unsigned int flags, void *input);
