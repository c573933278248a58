#include "record/lock_names.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "profile/wakers.h"

/* A program can make a new lock for every wait. Those in a file's data have a limit of their own.
 */
#define MOST_ADDRESSES 4096
#define MOST_LOCKS (2 * MOST_ADDRESSES)
#define NAME_OF_OTHERS "[other locks]"
/* The only futexes in it are the GIL's. */
#define PYTHON_STATE "_PyRuntime+"

struct lock_key {
	uint64_t address, frame, pid;
};

struct named_lock {
	struct lock_key key;
	string_id value;
};

void lock_names_deinit(struct lock_names *locks)
{
	hmfree(locks->locks);
}

static bool passes_through(const struct profile *profile, struct stack stack, const char *part)
{
	for (size_t i = stack.depth; i--;) {
		if (strstr(profile_string(profile, profile_frame(profile, stack.frames[i])->name),
			   part))
			return true;
	}
	return false;
}

/* Valid until the worker's next request. */
static const char *find_variable(struct frame_names *names, __u64 frame)
{
	const struct source *source =
		frame ? sources_find(names->sources, frame_source(frame)) : NULL;
	const uint64_t offset = (uint32_t)frame | WORKER_OFFSET_OF_DATA;
	struct symbol_answer answer;

	if (!source)
		return NULL;

	struct worker_file file = source_worker_file(source);

	if (worker_symbolize(names->worker, &file, &offset, 1, &answer) ||
	    !strcmp(answer.chains->frames->name, FRAME_NAME_UNKNOWN))
		return NULL;
	return answer.chains->frames->name;
}

static string_id name_lock(struct frame_names *names, struct lock_key key, struct stack waiter)
{
	const char *variable = find_variable(names, key.frame);
	AUTO_FREE char *place = xasprintf("0x%" PRIx64 " in pid %" PRIu64, key.address, key.pid);

	/* A subinterpreter's own GIL is on the heap. */
	if (variable ? !strncmp(variable, PYTHON_STATE, strlen(PYTHON_STATE)) :
		       passes_through(names->profile, waiter, "take_gil"))
		return profile_add_string(names->profile, LOCK_NAME_GIL);
	return profile_add_string(names->profile, variable ?: place);
}

string_id lock_names_find(struct lock_names *locks, struct frame_names *names,
			  const struct count_key *count, struct stack waiter)
{
	struct lock_key key = { count->wakeup.futex, count->wakeup.futex_frame, count->pid };

	if (!key.address)
		return 0;
	/* The waiters of a condition variable in glibc take turns between two words. */
	if (passes_through(names->profile, waiter, "pthread_cond_")) {
		key.address &= -sizeof(uint64_t);
		key.frame &= -sizeof(uint64_t);
	}

	const struct named_lock *known = hmgetp_null(locks->locks, key);

	if (known)
		return known->value;
	if (hmlenu(locks->locks) >= (key.frame ? MOST_LOCKS : MOST_ADDRESSES))
		return profile_add_string(names->profile, NAME_OF_OTHERS);

	string_id name = name_lock(names, key, waiter);

	hmput(locks->locks, key, name);
	return name;
}
