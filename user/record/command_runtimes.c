#include "record/command_runtimes.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "runtime/runtime.h"

/* A program may be named inside an argument, as in `sh -c 'cd x && python3 y'`. */
#define WORD_SEPARATORS " \t\r\n;&|()<>'\"`="
#define MOST_WORDS 64
#define SHEBANG_BYTES 256

struct guess {
	struct command_runtimes found;
	size_t words;
};

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_mode & S_IXUSR;
}

/* As a shell would find it, with links resolved; or NULL. */
static char *find_program(const char *word)
{
	if (strchr(word, '/'))
		return is_program(word) ? realpath(word, NULL) : NULL;

	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", word);

		if (is_program(path))
			return realpath(path, NULL);
	}
	return NULL;
}

static void map_if_large(struct guess *guess, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size < SMALLEST_RUNTIME_FILE)
		return;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	guess->found.are_mapped |= mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED;
}

static void map_libraries(struct guess *guess, const char *program, const char *pattern)
{
	const char *name = basename(program), *mark = strchrnul(pattern, '@');
	AUTO_FREE char *wanted =
		xasprintf("%.*s%.*s%s%s", (int)(name - program), program, (int)(mark - pattern),
			  pattern, *mark ? name : "", *mark ? mark + 1 : "");
	CLEANUP(globfree) glob_t libraries = {};

	glob(wanted, GLOB_BRACE, NULL, &libraries);
	for (size_t i = 0; i < libraries.gl_pathc; i++)
		map_if_large(guess, libraries.gl_pathv[i]);
}

static void consider_words(struct guess *guess, const char *text);

static void consider_program(struct guess *guess, const char *word)
{
	AUTO_FREE char *program = guess->words++ < MOST_WORDS ? find_program(word) : NULL;

	if (!program)
		return;

	AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
	char head[SHEBANG_BYTES] = {};
	uint32_t named = runtimes_named_by(program);

	map_if_large(guess, program);
	guess->found.named |= named;
	for (int kind = 0; kind < RUNTIME_KINDS; kind++) {
		if (named & 1U << kind && runtime_support(kind)->libraries)
			map_libraries(guess, program, runtime_support(kind)->libraries);
	}
	if (read(fd, head, sizeof(head) - 1) > 2 && !strncmp(head, "#!", 2)) {
		head[strcspn(head, "\n")] = '\0';
		consider_words(guess, head + 2);
	}
}

/* Other paths are left alone: they may be data on a filesystem that hangs. */
static void consider_words(struct guess *guess, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;

	for (const char *word; (word = strtok_r(NULL, WORD_SEPARATORS, &rest));) {
		if (*word != '-' && (!strchr(word, '/') || runtimes_named_by(word)))
			consider_program(guess, word);
	}
}

struct command_runtimes command_runtimes_map(char *const *argv)
{
	struct guess guess = {};

	consider_program(&guess, *argv);
	while (*++argv && guess.words < MOST_WORDS)
		consider_words(&guess, *argv);
	return guess.found;
}
