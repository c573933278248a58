/*
 * Pages of copied stacks. A thread's outer frames seldom change between samples, so copies share
 * equal pages, and the memory for copies that wait lasts several times as long.
 */
#pragma once

#include <stdatomic.h>

#include "bpf/shared.h"

#define RECENT_PAGES 256

struct stack_page {
	/* Copies are made in one thread and destroyed in another. */
	atomic_uint users;
	__u64 address;
	__u8 bytes[STACK_PAGE_SIZE];
};

struct recent_pages {
	struct stack_page *by_address[RECENT_PAGES];
};

/* The caller releases the page. @is_new tells whether it took any memory. */
struct stack_page *recent_pages_share(struct recent_pages *recent, __u64 address, const void *bytes,
				      bool *is_new);
void recent_pages_deinit(struct recent_pages *recent);

void stack_page_release(struct stack_page *page);
