#include "agent/footprint.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/interner.h"
#include "base/memory.h"

#define BPF_MAP "anon_inode:bpf-map"

struct fields {
	char text[2048];
};

/* The kernel makes up the text at each reading, so all its fields are taken from one. */
static void read_fields(int folder, const char *path, struct fields *fields)
{
	AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, fields->text, sizeof(fields->text) - 1);

	fields->text[MAX(size, 0)] = '\0';
}

/* @key begins with a newline. */
static uint64_t field(const struct fields *fields, const char *key)
{
	const char *found = strstr(fields->text, key);

	return found ? strtoull(found + strlen(key), NULL, 0) : 0;
}

/* A mapped BPF map is there in full, whatever has been touched. Unwind tables are only mapped. */
static uint64_t mapped_bytes(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/smaps", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	const char *key = "";
	uint64_t kilobytes = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (!isupper((unsigned char)*line))
			key = strstr(line, BPF_MAP) ? "Size:" : "Pss:";
		else if (strncmp(line, key, strlen(key)) == 0)
			kilobytes += strtoull(line + strlen(key), NULL, 10);
	}
	return kilobytes * 1024;
}

/*
 * What mapped_bytes() lacks of a map. A ring buffer is mapped twice over. A map has a second
 * descriptor once a runtime's steps are loaded, and counts only if it is not among those @seen.
 */
static int64_t unmapped_bytes(const struct fields *fields, struct interner *seen)
{
	uint64_t id = field(fields, "\nmap_id:");
	uint32_t known = seen->count;

	if (interner_add(seen, &id, sizeof(id)) < known)
		return 0;
	if (field(fields, "\nmap_type:") == BPF_MAP_TYPE_RINGBUF)
		return -field(fields, "\nmax_entries:");
	return field(fields, "\nmap_flags:") & BPF_F_MMAPABLE ? 0 : field(fields, "\nmemlock:");
}

static void add_descriptors(struct footprint *footprint)
{
	CLEANUP(interner_deinit) struct interner maps = {};
	AUTO_CLOSE int infos = open("/proc/self/fdinfo", O_PATH | O_CLOEXEC);
	DIR *listing = opendir("/proc/self/fd");
	struct fields fields;

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		char target[sizeof(BPF_MAP)] = {};

		if (readlinkat(dirfd(listing), entry->d_name, target, sizeof(target) - 1) < 0)
			continue;
		footprint->descriptors++;
		if (strcmp(target, BPF_MAP) != 0)
			continue;
		read_fields(infos, entry->d_name, &fields);
		footprint->memory_bytes += unmapped_bytes(&fields, &maps);
	}
	closedir(listing);
}

static void add_helpers(struct footprint *footprint, const char *children_path)
{
	AUTO_FCLOSE FILE *children = fopen(children_path, "re");

	for (char pid[16]; children && fscanf(children, "%15s", pid) == 1;) {
		AUTO_FREE char *path = xasprintf("/proc/%s/smaps_rollup", pid);
		struct fields fields;
		clockid_t clock;
		struct timespec used;

		read_fields(AT_FDCWD, path, &fields);
		footprint->memory_bytes += field(&fields, "\nPss:") * 1024;
		if (!clock_getcpuclockid(strtol(pid, NULL, 10), &clock) &&
		    !clock_gettime(clock, &used))
			footprint->cpu_ns += used.tv_sec * NS_PER_SECOND + used.tv_nsec;
	}
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_MICROSECOND;
}

struct footprint footprint_measure(void)
{
	struct footprint footprint = { mapped_bytes() };
	struct rusage ended;
	glob_t threads = {};

	getrusage(RUSAGE_CHILDREN, &ended);
	footprint.cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + timeval_ns(ended.ru_utime) +
			   timeval_ns(ended.ru_stime);
	add_descriptors(&footprint);
	glob("/proc/self/task/*/children", GLOB_NOSORT, NULL, &threads);
	for (size_t i = 0; i < threads.gl_pathc; i++)
		add_helpers(&footprint, threads.gl_pathv[i]);
	globfree(&threads);
	return footprint;
}
