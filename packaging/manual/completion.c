/* The tables that stacktally.bash and stacktally.zsh complete from. */
#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "manual.h"

static const struct {
	const char *placeholder, *kind;
} kinds[] = {
	{ "FILE", "file" }, { "OUT", "file" },	    { "DIR", "folder" },
	{ "USER", "user" }, { "PID[,...]", "pid" }, { "PATH", "cgroup" },
};

/* The choices in "a|b", in a FORMAT's "a, b or c (a)" and in the "...: a b c (a)" of KEYS. */
static const char *find_choices(const struct manual_option *option)
{
	if (islower(*option->value) && strchr(option->value, '|'))
		return option->value;
	if (!strcmp(option->value, "FORMAT"))
		return option->text;
	return !strcmp(option->value, "KEYS") ? strchr(option->text, ':') : NULL;
}

/* Prints a kind from the table above, "words A B...", "list A B..." or "other". */
static void put_value_kind(const struct manual_option *option)
{
	const char *choices = find_choices(option), *kind = "other";

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(option->value, kinds[i].placeholder))
			kind = kinds[i].kind;
	}
	if (!choices) {
		fputs(kind, stdout);
		return;
	}

	AUTO_FREE char *words = xstrndup(choices, strcspn(choices, "("));
	char *rest = words;

	fputs(*choices == ':' ? "list" : "words", stdout);
	for (const char *word; (word = strtok_r(NULL, " ,:|", &rest));) {
		if (strcmp(word, "or") != 0)
			printf(" %s", word);
	}
}

static const char *operand_kind(const struct manual_command *command)
{
	const char *operands = command->operands ?: "";

	if (strstr(operands, "CMD"))
		return "command";
	return !*operands || *operands == '-' ? "other" : "file";
}

static void put_bash_option(const struct manual_option *option, const char *form)
{
	if (!form)
		return;
	printf("\t\t\t[%s]='%s", form, option->value_is_optional ? "optional " : "");
	if (option->value)
		put_value_kind(option);
	else
		fputs("flag", stdout);
	puts("'");
}

void completion_write_bash(const struct manual_command *commands)
{
	fputs("\tcommands='", stdout);
	array_for_each(entry, commands)
		printf("%s ", entry->command->name);
	puts("'\n\tcase $1 in");
	array_for_each(entry, commands) {
		printf("\t%s)\n\t\toperands=%s\n\t\toptions=(\n", entry->command->name,
		       operand_kind(entry));
		array_for_each(option, entry->options) {
			put_bash_option(option, option->short_form);
			put_bash_option(option, option->long_form);
		}
		puts("\t\t)\n\t\t;;");
	}
	puts("\tesac");
}

/* For the inside of single quotes, in a specification of _arguments. */
static void put_zsh_text(const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\'", stdout);
		else if (strchr("[]:\\", *text))
			putchar('\\');
		putchar(*text);
	}
}

static void put_zsh_option(const struct manual_option *option, const char *form)
{
	/* Where the value may stand, by whether the form is long and whether it is optional. */
	static const char *const placements[2][2] = { { "+", "-" }, { "=", "=-" } };

	if (!form)
		return;
	/* The star, since some options may be repeated and argp does not say which. */
	printf("\t\t\t'*%s%s[", form,
	       option->value ? placements[form[1] == '-'][option->value_is_optional] : "");
	put_zsh_text(option->text);
	putchar(']');
	if (option->value) {
		fputs(option->value_is_optional ? "::" : ":", stdout);
		put_zsh_text(option->value);
		fputs(": _stacktally_value ", stdout);
		put_value_kind(option);
	}
	puts("'");
}

void completion_write_zsh(const struct manual_command *commands)
{
	puts("\tsubcommands=(");
	array_for_each(entry, commands) {
		printf("\t\t'%s:", entry->command->name);
		put_zsh_text(entry->command->summary);
		puts("'");
	}
	puts("\t)\n\tcase $1 in");
	array_for_each(entry, commands) {
		printf("\t%s)\n\t\toperands=%s\n\t\tspecifications=(\n", entry->command->name,
		       operand_kind(entry));
		array_for_each(option, entry->options) {
			put_zsh_option(option, option->short_form);
			put_zsh_option(option, option->long_form);
		}
		puts("\t\t)\n\t\t;;");
	}
	puts("\tesac");
}
