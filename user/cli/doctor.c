/* stacktally doctor: whether this host can record. */
#include "record/doctor.h"
#include "base/containers.h"
#include "cli/command.h"
#include "view/terminal.h"

static int run_doctor(int argc, char **argv)
{
	static const char *const words[] = { "ok", "warn", "FAIL" };
	static const enum colour colours[] = { COLOUR_GREEN, COLOUR_BOLD, COLOUR_RED };
	const struct argp argp = {
		.doc = "Check the kernel, BTF, privileges and sysctls, and say how to mend each.\v"
		       "The exit status is 1 if recording cannot work."
	};
	enum verdict worst = VERDICT_OK;

	command_parse(&argp, argc, argv, 0, NULL);

	struct check *checks = doctor_run();
	struct terminal terminal = terminal_open(false);

	array_for_each(check, checks) {
		terminal_print(&terminal, colours[check->verdict], "%-5s", words[check->verdict]);
		fprintf(terminal.stream, " %-12s %s\n", check->subject, check->finding);
		if (check->remedy)
			fprintf(terminal.stream, "%19s%s\n", "", check->remedy);
		worst = MAX(worst, check->verdict);
	}
	doctor_destroy(checks);
	return terminal_close(&terminal) || worst == VERDICT_FAILURE ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(doctor, 90, "Check that this host can record", run_doctor);
