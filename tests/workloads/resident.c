/*
 * Makes pages resident, and gives them up, in each way that its arguments name. Each function has
 * the name of its argument, and so has the thread meanwhile. At the end it prints the kernel's
 * count of its resident bytes.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MB (1UL << 20)
#define SIZE (8 * MB)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define CASE static __attribute__((noipa)) void
#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

static char *set_aside;

static char *map(void *address, size_t size, int flags, int fd)
{
	char *memory = mmap(address, size, READ_WRITE, flags, fd, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static char *touch(char *memory, size_t size)
{
	for (size_t i = 0; i < size; i += getpagesize())
		((volatile char *)memory)[i] = 1;
	return memory;
}

static char *look_at(char *memory, size_t size)
{
	for (size_t i = 0; i < size; i += getpagesize())
		(void)((volatile char *)memory)[i];
	return memory;
}

/* Untouched. Cases that give pages up keep the addresses, so that no other case hides a mistake. */
static char *fresh(size_t size)
{
	char *memory = map(NULL, size, PRIVATE, -1);

	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

static void reserve(char *memory, size_t size)
{
	map(memory, size, PRIVATE | MAP_FIXED_NOREPLACE, -1);
}

static int written_file(void)
{
	const char *block = fresh(MB);
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);

	for (size_t i = 0; i < SIZE / MB; i++)
		CHECK(write(fd, block, MB) == MB);
	return fd;
}

static void in_child(void (*work)(void))
{
	int status;

	if (!fork()) {
		work();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
}

/* Says that it has come here, and goes on at the next line of its input. */
CASE waits(void)
{
	CHECK(write(1, "ready\n", 6) == 6 && read(0, &(char){ 0 }, 1) == 1);
}

CASE keeps(void)
{
	for (size_t bytes = 0; bytes < MB; bytes += 128)
		*(volatile char *)malloc(120) = 1;
}

CASE frees(void)
{
	free(touch(malloc(20 * MB), 20 * MB));
}

CASE leaks(void)
{
	/* Or the allocator would keep the freed buffer, and hand it out again. */
	mallopt(M_MMAP_THRESHOLD, MB);
	for (int i = 0; i < 20; i++) {
		frees();
		keeps();
	}
}

CASE unmaps(void)
{
	char *memory = touch(fresh(2 * SIZE), 2 * SIZE);

	CHECK(!munmap(memory + SIZE / 2 + getpagesize(), SIZE));
	reserve(memory + SIZE / 2 + getpagesize(), SIZE);
}

CASE unmaps_much(void)
{
	size_t size = 1UL << 38;
	char *memory = map(NULL, size, PRIVATE | MAP_NORESERVE, -1);

	madvise(memory, size, MADV_NOHUGEPAGE);
	touch(memory + size - SIZE, SIZE);
	CHECK(!munmap(memory, size));
	reserve(memory + size - SIZE, SIZE);
}

CASE maps_over(void)
{
	map(touch(fresh(2 * SIZE), 2 * SIZE), SIZE, PRIVATE | MAP_FIXED, -1);
}

CASE lowers_break(void)
{
	touch(sbrk(2 * SIZE), 2 * SIZE);
	sbrk(-SIZE);
}

CASE discards(void)
{
	CHECK(!madvise(touch(fresh(2 * SIZE), 2 * SIZE), SIZE, MADV_DONTNEED));
}

CASE frees_lazily(void)
{
	CHECK(!madvise(touch(fresh(2 * SIZE), 2 * SIZE), SIZE, MADV_FREE));
}

CASE advises(void)
{
	CHECK(!madvise(touch(fresh(SIZE), SIZE), SIZE, MADV_RANDOM));
}

CASE fails_to_unmap(void)
{
	CHECK(munmap(touch(fresh(SIZE), SIZE) + 1, SIZE));
}

CASE shrinks(void)
{
	char *memory = touch(fresh(2 * SIZE), 2 * SIZE);

	CHECK(mremap(memory, 2 * SIZE, SIZE, 0) == memory);
	reserve(memory + SIZE, SIZE);
}

/* Onto pages that it has touched too. Then it discards half at the new place. */
CASE moves(void)
{
	char *from = touch(fresh(2 * SIZE), 2 * SIZE), *to = fresh(3 * SIZE) + 3 * getpagesize();

	touch(to, SIZE);
	CHECK(mremap(from, 2 * SIZE, 2 * SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
	reserve(from, 2 * SIZE);
	CHECK(!madvise(to, SIZE, MADV_DONTNEED));
}

CASE detaches(void)
{
	int id = shmget(IPC_PRIVATE, SIZE, 0600);
	char *memory = touch(shmat(id, NULL, 0), SIZE);

	CHECK(!shmctl(id, IPC_RMID, NULL) && !shmdt(memory));
	reserve(memory, SIZE);
}

static void *discard_set_aside(void *unused)
{
	CHECK(!madvise(set_aside, SIZE, MADV_DONTNEED));
	return unused;
}

CASE has_thread_discard(void)
{
	pthread_attr_t small;
	pthread_t thread;

	set_aside = touch(fresh(2 * SIZE), 2 * SIZE);
	/* A stack of the usual size could get a huge page. */
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, MB / 4);
	CHECK(!pthread_create(&thread, &small, discard_set_aside, NULL));
	pthread_join(thread, NULL);
}

static void *map_and_unmap(void *unused)
{
	for (int i = 0; i < 2000; i++) {
		char *memory = touch(fresh(MB / 4), MB / 4);

		if (i % 40)
			CHECK(!munmap(memory, MB / 4));
	}
	return unused;
}

/* One thread's new mapping often has the addresses that another has just given up. */
CASE races(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&threads[i], NULL, map_and_unmap, NULL));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

CASE sets_aside(void)
{
	set_aside = touch(fresh(SIZE), SIZE);
}

CASE gives_back(void)
{
	CHECK(!munmap(set_aside, SIZE));
}

CASE exits(void)
{
	touch(fresh(SIZE), SIZE);
}

CASE has_child_exit(void)
{
	in_child(exits);
}

CASE execs(void)
{
	touch(fresh(SIZE), SIZE);
}

CASE reads_zeroes(void)
{
	look_at(fresh(SIZE), SIZE);
}

/* One byte of each. The second half is then discarded. */
CASE takes_huge_pages(void)
{
	char *memory = map(NULL, 2 * SIZE + 2 * MB, PRIVATE, -1);

	memory += -(uintptr_t)memory % (2 * MB);
	CHECK(!madvise(memory, 2 * SIZE, MADV_HUGEPAGE));
	for (size_t i = 0; i < 2 * SIZE; i += 2 * MB)
		touch(memory + i + MB, 1);
	CHECK(!madvise(memory + SIZE, SIZE, MADV_DONTNEED));
}

CASE takes_reserved_huge_pages(void)
{
	char *memory = map(NULL, SIZE, PRIVATE | MAP_HUGETLB, -1);

	for (size_t i = 0; i < SIZE; i += 2 * MB)
		touch(memory + i, 1);
}

CASE copies(void)
{
	touch(set_aside, SIZE);
}

/* The child is still there when the parent has ended. */
CASE has_child_copy(void)
{
	int done[2], recorder = syscall(SYS_pidfd_open, getppid(), 0);

	CHECK(recorder >= 0 && !pipe(done));
	if (fork()) {
		CHECK(read(done[0], &(char){ 0 }, 1) == 1);
		return;
	}
	copies();
	CHECK(write(done[1], "", 1) == 1);
	close(1);
	close(2);
	/* Until the recorder has ended. */
	poll(&(struct pollfd){ recorder, POLLIN }, 1, -1);
	_exit(0);
}

/* Once a child has gone, the parent's pages fault again, and nothing is copied. */
CASE writes_again(void)
{
	touch(set_aside, SIZE);
}

CASE has_kernel_write(void)
{
	CHECK(read(open("/dev/zero", O_RDONLY), fresh(SIZE), SIZE) == SIZE);
}

CASE populates(void)
{
	map(NULL, SIZE, PRIVATE | MAP_POPULATE, -1);
}

CASE locks(void)
{
	CHECK(!mlock(fresh(SIZE), SIZE));
}

CASE locks_all(void)
{
	fresh(SIZE);
	CHECK(!mlockall(MCL_CURRENT));
}

CASE reads_directly(void)
{
	int fd = written_file();

	CHECK(!fsync(fd) && !fcntl(fd, F_SETFL, O_DIRECT));
	CHECK(pread(fd, fresh(SIZE), SIZE, 0) == SIZE);
}

CASE maps_file(void)
{
	set_aside = look_at(map(NULL, SIZE, MAP_SHARED, written_file()), SIZE);
}

CASE populates_file(void)
{
	map(NULL, SIZE, MAP_SHARED | MAP_POPULATE, written_file());
}

CASE copies_file(void)
{
	touch(map(NULL, SIZE, MAP_PRIVATE, written_file()), SIZE);
}

CASE shares(void)
{
	touch(map(NULL, SIZE, MAP_SHARED | MAP_ANONYMOUS, -1), SIZE);
}

/* Some pages in each of many regions, far apart. */
CASE scatters(void)
{
	for (int i = 0; i < 3000; i++)
		touch(fresh(4 * MB), MB / 16);
}

CASE grows_for_ever(void)
{
	for (;;)
		touch(fresh(MB), MB);
}

static void print_resident_bytes(void)
{
	char text[4096] = {};

	CHECK(read(open("/proc/self/smaps_rollup", O_RDONLY), text, sizeof(text) - 1) > 0);
	dprintf(1, "%ld\n", atol(strstr(text, "Rss:") + strlen("Rss:")) * 1024);
}

#define NAMED(function)             \
	{                           \
#function, function \
	}

/* clang-format off */
static const struct { const char *name; void (*run)(void); } cases[] = {
	NAMED(waits), NAMED(keeps), NAMED(leaks), NAMED(unmaps), NAMED(unmaps_much),
	NAMED(maps_over), NAMED(lowers_break), NAMED(discards), NAMED(frees_lazily), NAMED(advises),
	NAMED(fails_to_unmap), NAMED(shrinks), NAMED(moves), NAMED(detaches),
	NAMED(has_thread_discard), NAMED(sets_aside), NAMED(gives_back), NAMED(has_child_exit),
	NAMED(execs), NAMED(reads_zeroes), NAMED(takes_huge_pages), NAMED(takes_reserved_huge_pages),
	NAMED(has_child_copy), NAMED(writes_again), NAMED(has_kernel_write), NAMED(populates),
	NAMED(locks), NAMED(locks_all), NAMED(reads_directly), NAMED(maps_file),
	NAMED(populates_file), NAMED(copies_file), NAMED(shares), NAMED(scatters),
	NAMED(races), NAMED(grows_for_ever), NAMED(print_resident_bytes),
};
/* clang-format on */

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		size_t found = 0;

		while (strcmp(cases[found].name, argv[i]) != 0)
			CHECK(++found < sizeof(cases) / sizeof(*cases));
		prctl(PR_SET_NAME, argv[i]);
		cases[found].run();
		if (cases[found].run == execs)
			execv("/proc/self/exe", argv + i);
	}
	print_resident_bytes();
}
