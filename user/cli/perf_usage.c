/* Hidden argp options would not do: their names would make released abbreviations ambiguous. */
#include "cli/perf_usage.h"

#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/perf_flags.h"

struct scan {
	const char *command;
	/* An stb_ds array of the command's options, in argp's order of precedence. */
	struct argp_option *options;
	char **next, **end;
};

static void collect_options(const struct argp *root, struct argp_option **all)
{
	AUTO_ARRFREE const struct argp **pending = NULL;

	arrput(pending, root);
	while (arrlen(pending)) {
		const struct argp *argp = arrpop(pending);
		size_t children = 0;

		for (const struct argp_option *option = argp->options;
		     option && (option->name || option->key || option->doc || option->group);
		     option++) {
			struct argp_option copy =
				option->flags & OPTION_ALIAS && *all ? arrlast(*all) : *option;

			copy.name = option->name;
			arrput(*all, copy);
		}
		while (argp->children && argp->children[children].argp)
			children++;
		while (children--)
			arrput(pending, argp->children[children].argp);
	}
}

static const struct argp_option *find_option(const struct scan *scan, const struct flag_use *use)
{
	const struct argp_option *abbreviated = NULL;
	size_t length = use->name ? strcspn(use->name, "=") : 0;

	array_for_each(option, scan->options) {
		if (use->letter && option->key == use->letter)
			return option;
		if (!use->name || !option->name || strncmp(option->name, use->name, length) != 0)
			continue;
		if (!option->name[length])
			return option;
		abbreviated = abbreviated ?: option;
	}
	return abbreviated;
}

/* @attached is the rest of the flag's word, or NULL. Returns whether that was its value. */
static bool check_flag(struct scan *scan, struct flag_use use, const char *attached)
{
	const struct argp_option *option = find_option(scan, &use);
	bool takes_value = option && option->arg;

	use.is_ours = option;
	if (attached) {
		use.value = takes_value ? attached : NULL;
	} else if (scan->next < scan->end) {
		use.value = *scan->next;
		scan->next += takes_value && !(option->flags & OPTION_ARG_OPTIONAL);
	}

	const char *advice = perf_flag_advice(scan->command, &use);

	if (!advice)
		return takes_value || !option;
	log_error("perf's %s%.*s %s\n  %s", use.name ? "--" : "-",
		  use.name ? (int)strcspn(use.name, "=") : 1, use.name ?: &use.letter,
		  option ? "means something else here" : "is not an option here", advice);
	exit(EXIT_USAGE);
}

static void check_word(struct scan *scan, const char *word)
{
	if (word[1] == '-') {
		const char *equals = strchr(word, '=');

		check_flag(scan, (struct flag_use){ .name = word + 2 }, equals ? equals + 1 : NULL);
		return;
	}
	for (const char *letter = word + 1; *letter; letter++) {
		if (check_flag(scan, (struct flag_use){ *letter }, letter[1] ? letter + 1 : NULL))
			return;
	}
}

void perf_usage_check(const struct argp *argp, int argc, char **argv, unsigned int flags)
{
	const char *blank = strchr(argv[0], ' ');
	struct scan scan = { blank ? blank + 1 : argv[0], NULL, argv + 1, argv + argc };

	collect_options(argp, &scan.options);
	while (scan.next < scan.end) {
		const char *word = *scan.next++;

		/* What follows is files, or a command with flags of its own. */
		if (!strcmp(word, "--") || (*word != '-' && (flags & ARGP_IN_ORDER)))
			break;
		if (*word == '-')
			check_word(&scan, word);
	}
	arrfree(scan.options);
}
