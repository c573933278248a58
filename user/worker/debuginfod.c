#include "worker/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "binary/elf_file.h"
#include "worker/channel.h"
#include "worker/helper.h"
#include "worker/protocol.h"
#include "worker/sandbox.h"

#define STALL_SECONDS "10"
#define TRANSFER_SECONDS 120
#define LARGEST_FILE "4294967296"
#define MOST_RESULTS 256
#define OPEN_DIRECTORIES 4

/* Linking the library would load curl and a TLS stack at every start of every command. */
#define LIBRARY_FUNCTION(library, name) ((typeof(&(name)))dlsym(library, #name))

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int stop_when_late(debuginfod_client *client, UNUSED long done, UNUSED long total)
{
	const uint64_t *deadline_ns =
		LIBRARY_FUNCTION(RTLD_DEFAULT, debuginfod_get_user_data)(client);

	return monotonic_ns() > *deadline_ns;
}

static int download(const char *build_id)
{
	uint64_t deadline_ns = monotonic_ns() + TRANSFER_SECONDS * NS_PER_SECOND;
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_GLOBAL);
	debuginfod_client *client = library ? LIBRARY_FUNCTION(library, debuginfod_begin)() : NULL;

	if (!client)
		return -ELIBACC;
	LIBRARY_FUNCTION(library, debuginfod_set_user_data)(client, &deadline_ns);
	LIBRARY_FUNCTION(library, debuginfod_set_progressfn)(client, stop_when_late);

	int fd = LIBRARY_FUNCTION(library, debuginfod_find_debuginfo)(
		client, (const unsigned char *)build_id, 0, NULL);

	return fd < 0 && monotonic_ns() > deadline_ns ? -ETIME : fd;
}

/* A cache that belonged to nobody could be filled by any other process of that user. */
static int download_without_cache(const char *build_id)
{
	char directory[] = "/tmp/stacktally-debuginfod-XXXXXX";

	if (!mkdtemp(directory) || setenv("DEBUGINFOD_CACHE_PATH", directory, 1))
		return -errno;

	int fd = download(build_id);

	nftw(directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
	return fd;
}

int debuginfod_serve(const char *build_id)
{
	uid_t user = geteuid();

	if (sandbox_drop_privileges())
		return EXIT_FAILURE;

	bool has_cache = user == geteuid() && getenv("HOME");
	int fd = has_cache ? download(build_id) : download_without_cache(build_id);
	struct message answer = { MESSAGE_ANSWER, MIN(fd, 0), .fd = fd };

	return channel_send(HELPER_SOCKET_FD, &answer, CHANNEL_NO_DEADLINE) ? EXIT_FAILURE : 0;
}

static bool is_passed_on(const char *variable)
{
	static const char *const prefixes[] = { "DEBUGINFOD_", "HOME=",	       "XDG_CACHE_HOME=",
						"http_proxy=", "https_proxy=", "HTTPS_PROXY=",
						"no_proxy=",   "NO_PROXY=" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(variable, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return false;
}

static int run_fetcher(const char *urls, const char *build_id)
{
	/* A little later than the process's own deadline, so that it can clean up. */
	uint64_t deadline_ns = monotonic_ns() + (TRANSFER_SECONDS + 5) * NS_PER_SECOND;
	AUTO_FREE char *servers = xasprintf("DEBUGINFOD_URLS=%s", urls);
	AUTO_ARRFREE const char **environment = NULL;
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;
	struct helper helper = {};

	/* The first of two settings holds. */
	arrput(environment, servers);
	for (char **variable = environ; *variable; variable++) {
		if (is_passed_on(*variable))
			arrput(environment, *variable);
	}
	arrput(environment, "DEBUGINFOD_TIMEOUT=" STALL_SECONDS);
	arrput(environment, "DEBUGINFOD_MAXSIZE=" LARGEST_FILE);
	arrput(environment, "DEBUGINFOD_RETRY_LIMIT=0");
	arrput(environment, NULL);

	int error =
		helper_start(&helper, HELPER_FETCH, (const char *[]){ build_id, NULL }, environment) ?:
			channel_receive(helper.socket, &answer, 0, deadline_ns);

	helper_stop(&helper);
	if (error || answer.fd < 0)
		return error ?: MIN(answer.value, -1);
	return TAKE_FD(answer.fd);
}

static void forget_results(struct debuginfod *debuginfod)
{
	for (ptrdiff_t i = 0; i < shlen(debuginfod->results); i++)
		close_indirect(&debuginfod->results[i].value);
	shfree(debuginfod->results);
}

int debuginfod_fetch(struct debuginfod *debuginfod, const char *urls, const char *build_id)
{
	if (!is_build_id(build_id))
		return -EINVAL;
	if (shlen(debuginfod->results) >= MOST_RESULTS)
		forget_results(debuginfod);
	if (!debuginfod->results)
		sh_new_strdup(debuginfod->results);
	if (shgeti(debuginfod->results, build_id) < 0) {
		int result = debuginfod->given_up ? -ENOENT : run_fetcher(urls, build_id);

		if (result < 0 && result != -ENOENT && result != -EFBIG) {
			log_warning(
				"cannot fetch debug files from %s: %s\n"
				"  Going on without them. `stacktally symbolize` can add them later.",
				urls, strerror(result == -ETIME ? ETIMEDOUT : -result));
			debuginfod->given_up = true;
		}
		shput(debuginfod->results, build_id, result);
	}

	int fd = shget(debuginfod->results, build_id);

	return fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
	forget_results(debuginfod);
}
