#include "record/wakers.h"

#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "profile/labels.h"
#include "profile/quality.h"
#include "profile/wakers.h"
#include "record/window.h"

#define NOWHERE SIZE_MAX
#define PREFIXES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct kernel_stack {
	struct frame_names *names;
	const __u64 *frames;
	size_t depth;
};

struct waker_count *waker_counts_index(const struct drain *drain)
{
	struct waker_count *counts = NULL;

	array_for_each(count, drain->counts) {
		if (count->key.wakeup.waker == WAKER_IS_THREAD ||
		    count->key.wakeup.waker == WAKER_IS_IN_DOUBT)
			hmput(counts, count->hash, count);
	}
	return counts;
}

const struct count *waker_counts_find(struct waker_count **counts, const struct count_key *wait)
{
	static const struct count timeout = { .key.wakeup.waker = WAKER_TIMEOUT };
	static const struct count lost = { .key.wakeup.waker = WAKER_LOST };
	const struct waker_count *found = hmgetp_null(*counts, wait->wakeup.waker);

	return found ? found->value : wait->wakeup.waker == WAKER_TIMEOUT ? &timeout : &lost;
}

/* The position of the innermost function whose name begins with one of @prefixes. */
static size_t find_function(struct kernel_stack stack, const char *const *prefixes)
{
	for (size_t at = 0; at < stack.depth; at++) {
		const char *name = frame_names_function(stack.names, stack.frames[at]);

		for (const char *const *prefix = prefixes; *prefix; prefix++) {
			if (!strncmp(name, *prefix, strlen(*prefix)))
				return at;
		}
	}
	return NOWHERE;
}

/* Where the interrupt began. The frames further out are of whatever it happened to interrupt. */
static size_t find_interrupt(struct kernel_stack stack)
{
	size_t at = find_function(stack, PREFIXES("sysvec_", "asm_sysvec_", "fred_sysvec_",
						  "common_interrupt", "asm_common_interrupt",
						  "el0_interrupt", "el1_interrupt", "el0t_64_irq",
						  "el1h_64_irq", "do_idle"));

	/* A thread delivers its own packet to a socket of this machine, in a softirq. */
	if (at != NOWHERE || (find_function(stack, PREFIXES("process_backlog")) != NOWHERE &&
			      find_function(stack, PREFIXES("__dev_queue_xmit")) != NOWHERE))
		return at;
	return find_function(stack, PREFIXES("handle_softirqs", "__do_softirq"));
}

static void name_by_root(struct waker *waker, const char *root, size_t depth)
{
	*waker = (struct waker){ root, depth };
	snprintf(waker->name, sizeof(waker->name), "%s", root);
}

static void name_interrupt(struct waker *waker, struct kernel_stack stack)
{
	bool is_timer = find_function(stack, PREFIXES("hrtimer_wakeup", "__hrtimer_run_queues",
						      "hrtimer_interrupt", "call_timer_fn",
						      "run_timer_softirq")) != NOWHERE;

	name_by_root(waker, is_timer ? FRAME_NAME_TIMER : FRAME_NAME_INTERRUPT, stack.depth);
}

static void name_thread(struct waker *waker, const struct count_key *key, size_t depth)
{
	*waker = (struct waker){ .pid = key->pid, .tid = key->tid };
	memcpy(waker->name, key->comm, COMM_SIZE);
	if (!key->tid && !*key->comm) {
		name_by_root(waker, FRAME_NAME_OUTSIDE, 0);
	} else if (!key->tid) {
		waker->root = waker->name;
	} else {
		waker->root = key->is_thinned ? FRAME_NAME_THINNED : walk_ending_root(key->ending);
		waker->depth = depth;
	}
}

void waker_init(struct waker *waker, struct frame_names *names, const struct count_key *key,
		const __u64 *frames, size_t kernel_depth, size_t depth)
{
	struct kernel_stack stack = { names, frames, kernel_depth };
	size_t interrupt = find_interrupt(stack);
	bool is_in_doubt = key->wakeup.waker == WAKER_IS_IN_DOUBT;

	if (key->wakeup.waker == WAKER_TIMEOUT)
		name_by_root(waker, FRAME_NAME_TIMER, 0);
	else if (key->wakeup.waker == WAKER_LOST)
		name_by_root(waker, FRAME_NAME_UNKNOWN, 0);
	else if (interrupt != NOWHERE)
		name_interrupt(waker, (struct kernel_stack){ names, frames, interrupt + 1 });
	else if (is_in_doubt && key->is_thinned)
		name_by_root(waker, FRAME_NAME_THINNED, 0);
	/* Without the kernel's names, an interrupt is by far the likelier. */
	else if (is_in_doubt && find_function(stack, PREFIXES("try_to_wake_up")) == NOWHERE)
		name_by_root(waker, FRAME_NAME_INTERRUPT, 0);
	else
		name_thread(waker, key, depth);
}

void waker_add_labels(const struct waker *waker, string_id lock, struct profile *profile,
		      struct label **labels)
{
	label_add_text(profile, labels, LABEL_LOCK, profile_string(profile, lock));
	label_add_text(profile, labels, LABEL_WAKER, waker->name);
	label_add_number(profile, labels, LABEL_WAKER_PID, waker->pid);
	label_add_number(profile, labels, LABEL_WAKER_TID, waker->tid);
}
