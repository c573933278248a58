#include "record/count_labels.h"

#include <xxhash.h>

#include "base/containers.h"
#include "record/memory_window.h"
#include "record/program_labels.h"
#include "record/window.h"

#define MOST_KNOWN 32768

/* All that labels may follow from. It is hashed as bytes. */
struct labels_key {
	struct count_key count;
	char waker_name[COMM_SIZE];
	uint32_t waker_pid, waker_tid;
	uint64_t lock;
};

void count_labels_deinit(struct count_labels *labels)
{
	hmfree(labels->known);
}

static struct found_labels add_labels(struct count_labels *labels, const struct count_key *key,
				      const struct waker *waker, string_id lock)
{
	const struct record_options *options = labels->options;
	struct profile *profile = labels->names->profile;
	const struct source *cgroup = sources_find(labels->names->sources, key->cgroup);
	AUTO_ARRFREE struct label *own = NULL;
	bool are_complete = program_labels_add(profile, labels->names->codes, key->labels, &own);

	if (options->min_waker_ns)
		waker_add_labels(waker, lock, profile, &own);
	if (options->mode == MODE_MEMORY)
		memory_window_add_labels(profile, key, &own);
	else
		window_add_event_label(profile, options, key, &own);
	return (struct found_labels){
		window_add_labels(profile, key, cgroup, mode_has_waits(options->mode), own),
		!are_complete,
	};
}

struct found_labels count_labels_find(struct count_labels *labels, const struct count_key *key,
				      const struct waker *waker, string_id lock)
{
	struct labels_key own = { *key, {}, waker->pid, waker->tid, lock };

	own.count.user_stack = own.count.kernel_stack = 0;
	own.count.wakeup = (struct wakeup){};
	memcpy(own.waker_name, waker->name, sizeof(own.waker_name));

	uint64_t hash = XXH3_64bits(&own, sizeof(own));
	ptrdiff_t known = hmgeti(labels->known, hash);

	if (known >= 0)
		return (struct found_labels){ labels->known[known].value };

	struct found_labels found = add_labels(labels, &own.count, waker, lock);

	if (hmlen(labels->known) >= MOST_KNOWN)
		hmfree(labels->known);
	/* The program's labels may be announced yet. */
	if (!found.are_incomplete)
		hmput(labels->known, hash, found.id);
	return found;
}
