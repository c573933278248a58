#include "capture/kernel_symbols.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "capture/sampler_state.h"

/* Some kernels begin with a few variables at offset 0. */
#define LINES_TO_SHOW_AN_ADDRESS 32
/* Marks another name of the same function, for position-independent code. */
#define ALIAS_PREFIX "__pi_"

/* The kernel gives the first of the names at an address, and symbol/kernel.c knows a better. */
static const char *const doubtful[] = {
	"0x*",
	"__pfx_*",
	"_[se]text",
	"_[se]inittext",
	"_text",
	"*text_start",
	"*text_end",
	"*_thunk_array",
	"*[[]__builtin__*",
	/* A system call with no arguments is one function with its entry stubs. */
	"__ia32_sys_*",
	"__do_sys_@(get?(e)[ug]id16|pause|setsid|sync)",
	"__do_sys_@(ni_syscall|munlockall|vhangup|inotify_init|u?(ret)probe)",
};

/* The common ones of those, which no kernel leaves out. They are not worth reading kallsyms. */
#define COMMON_CALLS_WITHOUT_ARGUMENTS                                                \
	"__@(do|ia32)_sys_@(get@(pid|tid|ppid|pgrp|?(e)[ug]id)|?(v)fork|sched_yield|" \
	"rt_sigreturn|restart_syscall)"

bool kernel_shows_symbols(void)
{
	AUTO_FCLOSE FILE *kallsyms = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	for (int i = 0; kallsyms && i < LINES_TO_SHOW_AN_ADDRESS; i++) {
		if (getline(&line, &size, kallsyms) > 0 && strtoull(line, NULL, 16))
			return true;
	}
	return false;
}

static bool is_doubtful(const char *text)
{
	/* Each of those has one of these, and fnmatch() takes longer than the kernel's lookup. */
	if (*text != '_' && *text != '0' && !strstr(text, "text_") && !strstr(text, "_thunk_") &&
	    !strchr(text, '['))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(doubtful); i++) {
		if (!fnmatch(doubtful[i], text, FNM_EXTMATCH))
			return true;
	}
	return false;
}

/* The text is "NAME", or "NAME [MODULE]". */
bool sampler_name_kernel_address(struct sampler *sampler, uint64_t address,
				 struct kernel_symbol_name *found)
{
	const char *text = sampler->bpf->bss->kernel_name;
	int size = program_run(sampler->bpf->progs.name_address, address);

	if (size <= 1 || size > (int)sizeof(sampler->bpf->bss->kernel_name))
		return false;
	if (strstr(text, "_sys_") && !fnmatch(COMMON_CALLS_WITHOUT_ARGUMENTS, text, FNM_EXTMATCH)) {
		char *native = xasprintf("__x64%s", strstr(text, "_sys_"));

		*found = (struct kernel_symbol_name){ native };
		return true;
	}
	if (is_doubtful(text))
		return false;
	if (!strncmp(text, ALIAS_PREFIX, strlen(ALIAS_PREFIX)))
		text += strlen(ALIAS_PREFIX);

	const char *module = strstr(text, " [");

	*found = (struct kernel_symbol_name){ xstrndup(text, strcspn(text, " ")) };
	if (module && strcmp(module, " [bpf]") != 0)
		found->module = xasprintf("%.*s.ko", (int)strcspn(module + 2, "] "), module + 2);
	return true;
}

void kernel_symbol_name_deinit(struct kernel_symbol_name *found)
{
	free(found->name);
	free(found->module);
}
