#include <linux/audit.h>
#include <sys/syscall.h>

#include "arch/x86_64/arch.h"
#include "arch/x86_64/host/rules.h"

static bool is_sound(const struct unwind_rule *rule)
{
	return rule->kind < UNWIND_KINDS && rule->base < UNWIND_REGISTERS &&
	       rule->return_register < UNWIND_REGISTERS;
}

static void set_system_call_result(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}

const struct host_arch host_arch = {
	.arch = &arch_x86_64,
	.add_cfi_rules = x86_add_cfi_rules,
	.add_go_rules = x86_add_go_rules,
	.add_plt_rules = x86_add_plt_rules,
	.add_signal_rules = x86_add_signal_rules,
	.add_code_rules = x86_add_code_rules,
	.is_sound = is_sound,
	.audit_arch = AUDIT_ARCH_X86_64,
	.poll_system_call = SYS_poll,
	.set_system_call_result = set_system_call_result,
};
