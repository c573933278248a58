/* A perf.data file, through the text that the installed perf makes of it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "format/limits.h"
#include "format/reader.h"

/* perf seeks in its input, so what comes from a pipe or is compressed needs a file. */
static int copy_to_file(struct input *input, FILE **copy)
{
	*copy = tmpfile();
	while (*copy && input->available) {
		if (input->total_size > MAX_TEXT_SIZE)
			return log_failure(EFBIG, "%s: more than %lu GiB, which is the limit",
					   input->name, MAX_TEXT_SIZE / MIB / 1024);
		if (fwrite(input->next, input->available, 1, *copy) != 1)
			break;
		input_consume(input, input->available);

		int error = input_fill(input, 1);

		if (error)
			return error;
	}
	if (!*copy || input->available || fflush(*copy))
		return log_failure(EIO, "cannot copy %s to " P_tmpdir " for perf: %s", input->name,
				   strerror(errno));
	return 0;
}

/* The file is perf's standard input, so its name is never an argument. Returns an errno. */
static int spawn_perf(int data, int text, pid_t *pid)
{
	char *argv[] = { "perf", "script", "-i", "/dev/stdin", "-F", "+pid", "--show-lost-events",
			 NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, data, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, text, STDOUT_FILENO);

	int error = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	return error;
}

/* Returns -ENODATA, unworded, where perf printed nothing. */
static int read_text(int fd, const char *data_name, struct profile *profile)
{
	AUTO_FREE char *name = xasprintf("perf's text of %s", data_name);
	AUTO_FCLOSE FILE *stream = fdopen(fd, "r");
	CLEANUP(input_deinit) struct input text = {};

	if (!stream)
		out_of_memory();

	int error = input_init(&text, stream, name) ?: input_fill(&text, HEAD_SIZE);

	if (error)
		return error;
	return text.available ? perf_script_read(&text, profile) : -ENODATA;
}

static int read_through_perf(int data, const char *name, struct profile *profile)
{
	int ends[2], status = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return log_failure(errno, "cannot make a pipe: %s", strerror(errno));

	int error = spawn_perf(data, ends[1], &pid);

	close(ends[1]);
	if (error) {
		close(ends[0]);
		return log_failure(error,
				   "%s: a perf.data file needs perf, which cannot be run: %s\n"
				   "  Install perf, or bring the text that `perf script` prints.",
				   name, strerror(error));
	}
	error = read_text(ends[0], name, profile);

	bool is_worded = error && error != -ENODATA;

	if (is_worded)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (is_worded)
		return error;
	if (status)
		return log_failure(EINVAL, "%s: `perf script` could not read this perf.data file",
				   name);
	return error ? log_failure(ENODATA, "%s: `perf script` found no samples", name) : 0;
}

int perf_data_read(struct input *input, struct profile *profile)
{
	AUTO_FCLOSE FILE *copy = NULL;
	struct stat file;

	if (fstat(fileno(input->stream), &file))
		return log_failure(EINVAL, "%s: perf.data is read only from a file or a pipe",
				   input->name);
	/* perf's own rule, which it could not apply to a copy. */
	if (S_ISREG(file.st_mode) && file.st_uid && file.st_uid != geteuid())
		return log_failure(
			EPERM,
			"%s: perf reads no perf.data file of another user\n"
			"  If you trust it: perf script -f -i FILE | stacktally report -",
			input->name);

	int error = S_ISREG(file.st_mode) && !input->compressed ? 0 : copy_to_file(input, &copy);

	return error ?: read_through_perf(fileno(copy ?: input->stream), input->name, profile);
}
