/* Man pages, in roff. */
#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "manual.h"

#define EXAMPLES "packaging/manual/examples"

/* `Quoted` text becomes bold. */
static void put_text(const char *text)
{
	bool is_quoted = false;

	for (const char *next = text; *next; next++) {
		if (strchr(".'", *next) && (next == text || next[-1] == '\n'))
			fputs("\\&", stdout);
		if (*next == '`') {
			is_quoted = !is_quoted;
			fputs(is_quoted ? "\\fB" : "\\fR", stdout);
		} else if (*next == '-' || *next == '\\') {
			fputs(*next == '-' ? "\\-" : "\\e", stdout);
		} else {
			putchar(*next);
		}
	}
}

static void put_in_font(char font, const char *text)
{
	printf("\\f%c", font);
	put_text(text);
	fputs("\\fR", stdout);
}

static void put_option(const struct manual_option *option)
{
	puts(".TP");
	if (option->short_form)
		put_in_font('B', option->short_form);
	if (option->short_form && option->long_form)
		fputs(", ", stdout);
	if (option->long_form)
		put_in_font('B', option->long_form);
	if (option->value) {
		const char *separator = option->value_is_optional ? "" : " ";

		printf("%s%s", option->value_is_optional ? "[" : "",
		       option->long_form ? "=" : separator);
		put_in_font('I', option->value);
		fputs(option->value_is_optional ? "]" : "", stdout);
	}
	putchar('\n');
	put_text(option->text);
	puts(".");
}

/* "Filters. A LIST is of names:" is a title and a remark. */
static void put_heading(const char *heading)
{
	AUTO_FREE char *title = xstrndup(heading, strcspn(heading, ".:"));
	const char *rest = heading + strlen(title);

	printf(".SS %s\n", title);
	if (*rest && rest[1]) {
		AUTO_FREE char *remark = xstrndup(rest + 2, strcspn(rest + 2, ":"));

		put_text(remark);
		puts(".");
	}
}

static void put_options(const struct manual_option *options)
{
	const char *heading = NULL;

	puts(".SH OPTIONS");
	array_for_each(option, options) {
		if (!option->heading)
			put_option(option);
	}
	array_for_each(option, options) {
		if (option->heading && option->heading != heading)
			put_heading(heading = option->heading);
		if (option->heading)
			put_option(option);
	}
}

/* A line of the file is "COMMAND LINE # What it does". */
static void put_examples(const char *name)
{
	AUTO_FCLOSE FILE *examples = fopen(EXAMPLES, "r");
	AUTO_FREE char *call = xasprintf("stacktally %s ", name);
	const char *section = ".SH EXAMPLES\n";
	char line[512];

	if (!examples) {
		perror(EXAMPLES);
		exit(EXIT_FAILURE);
	}
	while (fgets(line, sizeof(line), examples)) {
		char *meaning = strstr(line, " # ");

		if (!meaning || !strstr(line, call))
			continue;
		*meaning = '\0';
		printf("%s.TP\n", section);
		put_in_font('B', line);
		putchar('\n');
		put_text(meaning + strlen(" # "));
		section = "";
	}
}

void man_write_command(const struct manual_command *command, const char *date)
{
	const char *name = command->command->name, *summary = command->command->summary;
	AUTO_FREE char *forms = xstrdup(command->operands ?: "");
	char *rest = forms;

	fputs(".TH STACKTALLY\\-", stdout);
	for (const char *letter = name; *letter; letter++)
		putchar(toupper(*letter));
	printf(" 1 %s \"stacktally " STACKTALLY_VERSION "\" \"User Commands\"\n"
	       ".nh\n.ad l\n.SH NAME\nstacktally\\-%s \\- %c",
	       date, name, tolower(*summary));
	put_text(summary + 1);
	puts("\n.SH SYNOPSIS");
	for (const char *form; (form = strsep(&rest, "\n"));) {
		printf(".B stacktally %s\n[OPTION...]%s", name, *form ? " " : "");
		put_text(form);
		puts(rest ? "\n.br" : "");
	}
	puts(".SH DESCRIPTION");
	put_text(command->description ?: summary);
	if (command->notes) {
		puts("\n.PP");
		put_text(command->notes);
	}
	putchar('\n');
	put_options(command->options);
	put_examples(name);
	puts(".SH SEE ALSO\n.BR stacktally (1)");
}

void man_write_overview(const struct manual_command *commands)
{
	array_for_each(entry, commands) {
		printf(".TP\n.BR stacktally\\-%s (1)\n", entry->command->name);
		put_text(entry->command->summary);
		puts(".");
	}
}
