/* Linked with the commands in place of their main(). Starts each, and stops it at argp_parse(). */
#include <setjmp.h>
#include <string.h>

#include "base/containers.h"
#include "manual.h"

extern const struct command *commands_begin[] __asm__("__start_commands");
extern const struct command *commands_end[] __asm__("__stop_commands");
error_t intercept_parse(const struct argp *argp) __asm__("__wrap_argp_parse");

/* argp_parse() has no argument through which these could reach its stand-in. */
static _Thread_local struct manual_command *described;
static _Thread_local jmp_buf described_fully;

static void add_option(struct manual_command *command, const struct argp_option *option,
		       const char *heading)
{
	bool has_letter = option->key > ' ' && option->key <= '~';
	struct manual_option entry = {
		heading,
		has_letter ? xasprintf("-%c", option->key) : NULL,
		option->name ? xasprintf("--%s", option->name) : NULL,
		option->arg ? xstrdup(option->arg) : NULL,
		option->flags & OPTION_ARG_OPTIONAL,
		xstrdup(option->doc ?: ""),
	};

	if ((option->flags & OPTION_ALIAS) && command->options) {
		const struct manual_option *original = &arrlast(command->options);

		entry.value = original->value;
		entry.value_is_optional = original->value_is_optional;
		entry.text = original->text;
	}
	arrput(command->options, entry);
}

/* Copies all text, since a command may keep its tables on its stack. */
static void add_tables(struct manual_command *command, const struct argp *argp, const char *heading)
{
	if (argp->args_doc && !command->operands)
		command->operands = xstrdup(argp->args_doc);
	if (argp->doc && !command->description) {
		command->notes = xstrdup(argp->doc);
		command->description = strsep(&command->notes, "\v");
	}
	for (const struct argp_option *option = argp->options;
	     option && (option->name || option->key || option->doc); option++) {
		if (!option->name && !option->key)
			heading = xstrdup(option->doc);
		else if (!(option->flags & (OPTION_HIDDEN | OPTION_DOC)))
			add_option(command, option, option->group < 0 ? NULL : heading);
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		add_tables(command, child->argp, child->header);
}

error_t intercept_parse(const struct argp *argp)
{
	add_tables(described, argp, NULL);
	add_option(described, &(struct argp_option){ "help", .doc = "List the options" }, NULL);
	longjmp(described_fully, 1);
}

static void describe(struct manual_command *command)
{
	described = command;
	if (!setjmp(described_fully))
		exit(command->command->run(2, (char *[]){ "stacktally", "--help", NULL }) ?: 1);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct manual_command *a = left, *b = right;

	return a->command->rank - b->command->rank;
}

static void write_to(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	if (fflush(stdout) || !freopen(path, "w", stdout)) {
		perror(path);
		exit(EXIT_FAILURE);
	}
}

int main(int argc, char **argv)
{
	AUTO_ARRFREE struct manual_command *commands = NULL;

	for (const struct command **entry = commands_begin; entry < commands_end; entry++) {
		if ((*entry)->summary)
			arrput(commands, (struct manual_command){ *entry });
	}
	if (argc != 3 || !commands) {
		fputs("Usage: write-manual FOLDER DATE\n", stderr);
		return EXIT_USAGE;
	}
	qsort(commands, arrlen(commands), sizeof(*commands), compare_ranks);
	array_for_each(command, commands) {
		AUTO_FREE char *page = xasprintf("stacktally-%s.1", command->command->name);

		describe(command);
		write_to(argv[1], page);
		man_write_command(command, argv[2]);
	}
	write_to(argv[1], "commands.roff");
	man_write_overview(commands);
	write_to(argv[1], "tables.bash");
	completion_write_bash(commands);
	write_to(argv[1], "tables.zsh");
	completion_write_zsh(commands);
	return fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
