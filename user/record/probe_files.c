#include "record/probe_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/root_path.h"
#include "symbol/elf_names.h"
#include "worker/channel.h"
#include "worker/helper.h"

#define DELETED " (deleted)"
#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

/* Where the target looks for files. */
struct viewpoint {
	pid_t pid;
	/* -1 for our own. */
	int root_fd;
	/* The scope has no process yet, so @pid is the recorder. */
	bool is_own;
};

/* 0 where neither the cgroup nor one below it has any. */
static pid_t first_process(const char *cgroup)
{
	AUTO_FREE char *path = xasprintf("%s/cgroup.procs", cgroup);
	AUTO_FCLOSE FILE *list = fopen(path, "re");
	char line[32];
	pid_t pid = list && fgets(line, sizeof(line), list) ? (pid_t)strtol(line, NULL, 10) : 0;
	DIR *folder = opendir(cgroup);

	for (const struct dirent *entry; !pid && folder && (entry = readdir(folder));) {
		AUTO_FREE char *below = xasprintf("%s/%s", cgroup, entry->d_name);

		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			pid = first_process(below);
	}
	if (folder)
		closedir(folder);
	return pid;
}

static bool is_own_root(int fd)
{
	struct statx theirs, ours;

	return !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
		      &theirs) &&
	       !statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

static int find_viewpoint(const struct target *target, struct viewpoint *view)
{
	pid_t pid = target->tasks	? target->tasks->id :
		    target->cgroup_path ? first_process(target->cgroup_path) :
					  0;
	AUTO_FREE char *path = xasprintf("/proc/%d/root", pid ?: getpid());
	AUTO_CLOSE int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0)
		return log_failure(errno, "cannot look for the file to probe in %s: %m", path);
	*view = (struct viewpoint){ pid ?: getpid(), is_own_root(root) ? -1 : TAKE_FD(root), !pid };
	return 0;
}

/* "libc" and "libc.so" both name libc.so.6. */
static bool names_file(const char *name, const char *path)
{
	const char *base = basename(path);
	size_t length = strlen(name);

	if (strchr(name, '/'))
		return !strcmp(name, path);
	return !strncmp(base, name, length) &&
	       (!base[length] || (base[length] == '.' && strstr(base, ".so")));
}

/* This gets the file that a process runs even where an upgrade has since replaced it. */
static int open_mapped(const struct viewpoint *view, const char *name, char **path)
{
	AUTO_FREE char *maps_path = xasprintf("/proc/%d/maps", view->pid), *line = NULL;
	AUTO_FCLOSE FILE *maps = fopen(maps_path, "re");
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		char *file = strchr(line, '/'), *rest;

		if (!file)
			continue;
		*(strstr(file, DELETED "\n") ?: strchrnul(file, '\n')) = '\0';
		if (!names_file(name, file))
			continue;

		unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
		AUTO_FREE char *link =
			xasprintf("/proc/%d/map_files/%lx-%lx", view->pid, start, end);
		int fd = root_path_open(-1, link);

		if (fd >= 0)
			*path = xstrdup(file);
		return fd;
	}
	return -ENOENT;
}

static int open_path(const struct viewpoint *view, const char *name, char **path)
{
	int fd = root_path_open(view->root_fd, name);

	if (fd >= 0)
		*path = (view->root_fd < 0 ? realpath(name, NULL) : NULL) ?: xstrdup(name);
	return fd;
}

static int open_program(const struct viewpoint *view, const char *name, char **path)
{
	AUTO_FREE char *folders =
		xstrdup((view->root_fd < 0 ? getenv("PATH") : NULL) ?: USUAL_PATH);
	int fd = -ENOENT;

	for (char *rest = folders, *folder; fd < 0 && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *candidate = xasprintf("%s/%s", folder, name);

		fd = open_path(view, candidate, path);
	}
	return fd < 0 ? -ENOENT : fd;
}

/* Our own libraries serve for a command's, but a file here goes before them. */
static int open_named_file(const struct viewpoint *view, const char *name, char **path)
{
	bool is_own = view->is_own;
	int fd = is_own ? -ENOENT : open_mapped(view, name, path);

	if (fd < 0)
		fd = open_path(view, name, path);
	if (fd >= 0 || strchr(name, '/'))
		return fd;
	fd = open_program(view, name, path);
	return fd < 0 && is_own ? open_mapped(view, name, path) : fd;
}

static const char *describe_verdict(enum probe_verdict verdict)
{
	switch (verdict) {
	case PROBE_NOT_ELF:
		return "that is not a 64-bit program or library\n  For a script, probe its interpreter.";
	case PROBE_MISSING:
		return "the file has no function of that name";
	case PROBE_STRIPPED:
		return "the file is stripped, and exports no function of that name\n"
		       "  Install its debug symbols, or give --debug-dir or --debuginfod.";
	case PROBE_MISSING_OR_INLINED:
		return "the file has no symbol of that name: the function is missing, or was inlined away";
	case PROBE_IMPORTED:
		return "the file only calls that function\n  Name the library that has it: ldd lists them.";
	case PROBE_INLINED:
		return "the function was inlined away, so it has no entry of its own\n"
		       "  Probe a caller, or build it with __attribute__((noinline)).";
	case PROBE_INDIRECT:
		return "that symbol is an IFUNC, which only chooses the function that is called\n"
		       "  Probe the variant that a CPU profile shows.";
	default:
		return "it stands in too many places\n  Give a C++ function's parameters or template arguments too.";
	}
}

static int judge(const struct event *event, const char *path)
{
	const struct probe_finding *finding = &event->file->finding;
	const char *name = event_probe_name(event);

	if (finding->verdict == PROBE_MISSING && event->probe == PROBE_USDT)
		return log_failure(ENOENT, "%s has no USDT probe %s\n  It has: %s.", path, name,
				   *finding->similar ? finding->similar : "none");
	if (finding->verdict != PROBE_FOUND) {
		bool suggests = *finding->similar && event->probe == PROBE_FUNCTION;

		return log_failure(ENOENT, "cannot probe %s in %s: %s%s%s", name, path,
				   describe_verdict(finding->verdict),
				   suggests ? "\n  Similar names: " : "",
				   suggests ? finding->similar : "");
	}
	if (finding->inlined_copies)
		log_warning(
			"%s is also inlined in %u place%s in %s, and those calls are not counted",
			name, finding->inlined_copies, finding->inlined_copies == 1 ? "" : "s",
			path);
	return 0;
}

struct lookup {
	const struct viewpoint *view;
	const char *name;
	int envelope;
};

/* Runs in a fork. Answers with the path, and a descriptor that is safe to close on a stall. */
static struct message look_up(const void *context)
{
	const struct lookup *lookup = context;
	char *path = NULL;
	int fd = open_named_file(lookup->view, lookup->name, &path);

	if (fd < 0)
		return (struct message){ .value = fd, .fd = -1 };
	/* A worker that dies of the file is followed by one that reads less of it. */
	for (int detail = 0; detail <= ELF_DETAIL_LINES; detail++)
		channel_send(lookup->envelope, &(struct message){ .fd = fd }, CHANNEL_NO_DEADLINE);

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	int place = open(link, O_PATH | O_CLOEXEC);

	return (struct message){ 0, place < 0 ? -errno : 0, path, strlen(path), place };
}

static const char *describe_error(int error)
{
	if (error == -ESTALLED)
		return "its filesystem does not answer";
	return error == -EINVAL ? "it is not a regular file" : strerror(-error);
}

static int open_probe_file(struct event *event, uint32_t id, const struct viewpoint *view,
			   struct worker *worker)
{
	AUTO_FREE char *name = event_probe_file(event);
	AUTO_MESSAGE struct message found = EMPTY_MESSAGE;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return log_failure(errno, "cannot probe %s: %m", name);

	AUTO_CLOSE int envelope = ends[0];
	int error = helper_call(look_up, &(struct lookup){ view, name, ends[1] }, &found);

	close(ends[1]);
	if (error)
		return log_failure(-error, "cannot probe %s%s: %s", name,
				   view->root_fd < 0 ? "" : " in the target's root directory",
				   describe_error(error));

	struct worker_file file = { id,		WORKER_FILE_ELF,
				    envelope,	view->root_fd,
				    found.data, .patience_ns = HELPER_PATIENCE_NS };

	event->file = xcalloc(1, sizeof(*event->file));
	event->file->fd = TAKE_FD(found.fd);
	error = worker_find_probe(worker, &file, event->probe, event_probe_name(event),
				  &event->file->finding);
	return error ? log_failure(-error, "cannot read %s: %s", file.path, describe_error(error)) :
		       judge(event, file.path);
}

int probe_files_open(struct record_options *options, const struct target *target)
{
	struct viewpoint view = { .root_fd = -1 };
	struct worker *worker = NULL;
	int error = 0;

	for (uint32_t i = 0; i < options->event_count && !error; i++) {
		if (!event_is_uprobe(&options->events[i]))
			continue;
		if (!worker) {
			worker = worker_create(&options->names);
			error = find_viewpoint(target, &view);
		}
		error = error ?: open_probe_file(&options->events[i], i, &view, worker);
	}
	worker_destroy(worker);
	close_indirect(&view.root_fd);
	return error;
}

void probe_files_close(struct record_options *options)
{
	for (size_t i = 0; i < options->event_count; i++) {
		if (options->events[i].file)
			close_indirect(&options->events[i].file->fd);
		free(TAKE(options->events[i].file));
	}
}
