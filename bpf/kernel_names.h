/* Has the kernel name one of its addresses. See user/capture/kernel_symbols.c. */
#pragma once

#include "bpf/maps.h"

/* The kernel's limits on a symbol and on a module's name, together. */
char kernel_name[576] = {};

/* Run by the recorder, which passes the address. Returns the size of the text. */
SEC("raw_tp")
int name_address(struct bpf_raw_tracepoint_args *ctx)
{
	static const char format[] = "%ps";
	__u64 address = ctx->args[0];

	return bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address));
}
