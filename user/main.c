/* Finds the command and runs it. */
#include <locale.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/command.h"

/* The linker's bounds of the section that COMMAND() fills. */
extern const struct command *commands_begin[] __asm__("__start_commands") __attribute__((weak));
extern const struct command *commands_end[] __asm__("__stop_commands") __attribute__((weak));

static int compare_ranks(const void *left, const void *right)
{
	const struct command *const *a = left, *const *b = right;

	return (*a)->rank - (*b)->rank;
}

static void print_usage(FILE *out)
{
	fputs("Usage: stacktally COMMAND [OPTION...]\n"
	      "A sampling profiler for Linux that counts whole stacks in the kernel.\n\n",
	      out);
	qsort(commands_begin, commands_end - commands_begin, sizeof(void *), compare_ranks);
	for (const struct command **entry = commands_begin; entry < commands_end; entry++) {
		if ((*entry)->summary)
			fprintf(out, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
	}
	fputs("\nStart with:  sudo stacktally record -- CMD && stacktally report\n"
	      "`stacktally COMMAND --help` lists a command's options.\n",
	      out);
}

static int run_command(int argc, char **argv)
{
	for (const struct command **entry = commands_begin; entry < commands_end; entry++) {
		if (strcmp((*entry)->name, argv[0]) == 0) {
			AUTO_FREE char *title = xasprintf("stacktally %s", argv[0]);

			argv[0] = title;
			return (*entry)->run(argc, argv);
		}
	}
	log_error("there is no command '%s'\n  `stacktally --help` lists them.", argv[0]);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}

	bool wants_help =
		!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");

	if (wants_help && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (wants_help)
		print_usage(stdout);
	else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version"))
		puts("stacktally " STACKTALLY_VERSION);
	else
		return run_command(argc - 1, argv + 1);
	return EXIT_SUCCESS;
}
