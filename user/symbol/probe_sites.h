/* Where in an ELF file a function begins, or a USDT probe stands. */
#pragma once

#include "base/probe.h"
#include "symbol/elf_names.h"

/* For a USDT probe, @name is "provider:name". */
void probe_sites_find(const struct elf_source *source, const struct debug_search *debug_search,
		      enum elf_detail detail, enum probe_kind kind, const char *name,
		      struct probe_finding *finding);
