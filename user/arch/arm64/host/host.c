#include <linux/audit.h>
#include <sys/syscall.h>

#include "arch/arm64/arch.h"
#include "arch/arm64/host/data_flow.h"
#include "arch/arm64/host/rules.h"

static bool is_sound(const struct unwind_rule *rule)
{
	return rule->kind < UNWIND_KINDS && rule->base < UNWIND_REGISTERS &&
	       rule->return_register < UNWIND_REGISTERS;
}

const struct host_arch host_arch = {
	.arch = &arch_arm64,
	.data_flow = &arm64_data_flow,
	.add_cfi_rules = arm64_add_cfi_rules,
	.add_go_rules = arm64_add_go_rules,
	.add_plt_rules = arm64_add_plt_rules,
	.add_signal_rules = arm64_add_signal_rules,
	.add_code_rules = arm64_add_code_rules,
	.is_sound = is_sound,
	.audit_arch = AUDIT_ARCH_AARCH64,
	.poll_system_call = SYS_ppoll,
};
