/*
 * stalling_fs FOLDER MOUNT: shows the files of FOLDER through FUSE, and prints a line when it does.
 *
 * After SIGUSR1 it answers no READ. Those are asynchronous, so whoever waits can be killed, as can
 * one who waits while this process is stopped. With a third argument it has close() send FLUSH, and
 * after SIGUSR2 it takes requests and answers none: then nobody who waits can be killed.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MOST_FILES 64

static volatile sig_atomic_t stall;
static int device, files[MOST_FILES], file_count = FUSE_ROOT_ID + 1;
static char request[1 << 17], content[1 << 20], names[MOST_FILES][256];

static void on_signal(int number)
{
	stall = number;
}

static void reply(const struct fuse_in_header *in, int error, void *data, size_t size)
{
	struct fuse_out_header out = { sizeof(out) + size, -error, in->unique };

	if (writev(device, (struct iovec[]){ { &out, sizeof(out) }, { data, size } }, 2) < 0)
		perror("reply");
}

static struct fuse_attr attributes(__u64 node)
{
	struct stat status = {};

	fstat(files[node], &status);
	return (struct fuse_attr){ node, status.st_size, .mode = status.st_mode, .nlink = 1 };
}

static void look_up(const struct fuse_in_header *in, const char *name)
{
	int node = FUSE_ROOT_ID + 1;

	while (node < file_count && strcmp(names[node], name) != 0)
		node++;
	if (node == file_count) {
		if (node == MOST_FILES ||
		    (files[node] = openat(files[FUSE_ROOT_ID], name, O_RDONLY)) < 0) {
			reply(in, ENOENT, NULL, 0);
			return;
		}
		snprintf(names[file_count++], sizeof(names[0]), "%s", name);
	}

	struct fuse_entry_out out = { node, .attr = attributes(node) };

	reply(in, 0, &out, sizeof(out));
}

static void serve(const struct fuse_in_header *in, int flush_error)
{
	const struct fuse_read_in *wanted = (const void *)(in + 1);

	if (in->opcode == FUSE_INIT) {
		struct fuse_init_out out = { 7, 31, 4096, FUSE_ASYNC_READ, 64, 64, 4096 };

		reply(in, 0, &out, sizeof(out));
	} else if (in->opcode == FUSE_LOOKUP) {
		look_up(in, (const char *)(in + 1));
	} else if (in->opcode == FUSE_GETATTR) {
		struct fuse_attr_out out = { .attr = attributes(in->nodeid) };

		reply(in, 0, &out, sizeof(out));
	} else if (in->opcode == FUSE_OPEN) {
		struct fuse_open_out out = { .open_flags = FOPEN_KEEP_CACHE };

		reply(in, 0, &out, sizeof(out));
	} else if (in->opcode == FUSE_READ) {
		if (!stall)
			reply(in, 0, content,
			      pread(files[in->nodeid], content, wanted->size, wanted->offset));
	} else if (in->opcode == FUSE_STATFS) {
		reply(in, 0, &(struct fuse_statfs_out){}, sizeof(struct fuse_statfs_out));
	} else if (in->opcode == FUSE_FLUSH) {
		reply(in, flush_error, NULL, 0);
	} else if (in->opcode != FUSE_FORGET && in->opcode != FUSE_BATCH_FORGET) {
		reply(in, ENOSYS, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	char options[128];

	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	device = open("/dev/fuse", O_RDWR);
	files[FUSE_ROOT_ID] = open(argv[1], O_RDONLY);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 device);
	if (mount("stalling", argv[2], "fuse", 0, options)) {
		perror("mount");
		return 1;
	}
	puts("mounted");
	fflush(stdout);
	while (read(device, request, sizeof(request)) > 0 || errno == ENOENT) {
		if (stall != SIGUSR2)
			serve((const void *)request, argc > 3 ? 0 : ENOSYS);
	}
	return 0;
}
