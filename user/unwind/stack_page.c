#include "unwind/stack_page.h"

#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

/* One stack's pages get slots in a row. The hash separates stacks a power of two apart. */
static size_t slot_of(__u64 address)
{
	const __u64 span = (__u64)RECENT_PAGES * STACK_PAGE_SIZE;
	__u64 high = address / span;

	return (XXH3_64bits(&high, sizeof(high)) + address / STACK_PAGE_SIZE) % RECENT_PAGES;
}

struct stack_page *recent_pages_share(struct recent_pages *recent, __u64 address, const void *bytes,
				      bool *is_new)
{
	struct stack_page **slot = &recent->by_address[slot_of(address)];
	struct stack_page *page = *slot;

	*is_new = !page || page->address != address ||
		  memcmp(page->bytes, bytes, STACK_PAGE_SIZE) != 0;
	if (*is_new) {
		stack_page_release(page);
		*slot = page = xmalloc(sizeof(*page));
		atomic_init(&page->users, 1);
		page->address = address;
		memcpy(page->bytes, bytes, STACK_PAGE_SIZE);
	}
	page->users++;
	return page;
}

void recent_pages_deinit(struct recent_pages *recent)
{
	for (size_t i = 0; i < RECENT_PAGES; i++)
		stack_page_release(TAKE(recent->by_address[i]));
}

void stack_page_release(struct stack_page *page)
{
	if (page && atomic_fetch_sub(&page->users, 1) == 1)
		free(page);
}
