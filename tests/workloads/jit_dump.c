/*
 * Generates "first" and runs it, puts "second" in its place and runs that, and moves it
 * and runs it again. The jitdump is in the current folder, and is written out only at the end.
 * With an argument, only a byte of "second"'s records is written, and it and "kept" run for good.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define LOOP_START 4

/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
static FILE *dump;

static void put(uint64_t value, size_t size)
{
	fwrite(&value, size, 1, dump);
}

static void begin_record(int type, size_t size)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	put(type, 4);
	put(16 + size, 4);
	put(now.tv_sec * 1000000000ULL + now.tv_nsec, 8);
}

static void put_line(const char *address, int line, const char *file)
{
	put((uint64_t)address, 8);
	put(line, 8);
	fwrite(file, strlen(file) + 1, 1, dump);
}

static void load(char *code, const char *name, int line)
{
	begin_record(2, 16 + 16 + sizeof("loops.toy") + 16 + sizeof("\xff"));
	put((uint64_t)code, 8);
	put(2, 8);
	put_line(code, line - 1, "loops.toy");
	put_line(code + LOOP_START, line, "\xff");
	begin_record(0, 40 + strlen(name) + 1 + sizeof(loop));
	put(0, 8);
	put((uint64_t)code, 8);
	put((uint64_t)code, 8);
	put(sizeof(loop), 8);
	put(line, 8);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(memcpy(code, loop, sizeof(loop)), sizeof(loop), 1, dump);
}

static void move(char *from, char *to)
{
	memcpy(to, from, sizeof(loop));
	begin_record(1, 48);
	put(0, 8);
	put((uint64_t)to, 8);
	put((uint64_t)from, 8);
	put((uint64_t)to, 8);
	put(sizeof(loop), 8);
	put(0, 8);
}

static void spin(char *code)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
		((void (*)(long))code)(1000000);
}

static void run_with_records_in_the_buffer(char *code)
{
	/* 1: nop; sub $1, %rdi; jnz 1b; ret */
	static const char second[] = "\x90\x48\x83\xef\x01\x75\xf9\xc3";

	load(code + PAGE / 2, "kept", 33);
	put(0, 1);
	fflush(dump);
	memcpy(code, second, sizeof(second));
	for (;;) {
		((void (*)(long))code)(1000000);
		((void (*)(long))(code + PAGE / 2))(1000000);
	}
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char name[64];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	if (!dump ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	put(0x14a695444, 8);
	put(40, 8);
	for (int i = 0; i < 3; i++)
		put(0, 8);
	load(code, "first", 11);
	if (argc > 1)
		run_with_records_in_the_buffer(code);
	spin(code);
	load(code, "second", 22);
	spin(code);
	move(code, code + PAGE / 2);
	spin(code + PAGE / 2);
	return fclose(dump);
}
