#include <asm/kvm_para.h>
#include <cpuid.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/x86_64/arch.h"
#include "arch/x86_64/host/data_flow.h"
#include "arch/x86_64/host/rules.h"

#define CPUID_HAS_HYPERVISOR (1U << 31)

static bool is_sound(const struct unwind_rule *rule)
{
	return rule->kind < UNWIND_KINDS && rule->base < UNWIND_REGISTERS &&
	       rule->return_register < UNWIND_REGISTERS;
}

/* As the kernel looks: KVM's leaves are further up when it also poses as Hyper-V. */
static bool has_async_page_faults(void)
{
	uint32_t eax, words[3];

	__cpuid(1, eax, words[0], words[1], words[2]);
	if (!(words[1] & CPUID_HAS_HYPERVISOR))
		return false;
	for (uint32_t base = KVM_CPUID_SIGNATURE; base < KVM_CPUID_SIGNATURE + 0x10000;
	     base += 0x100) {
		__cpuid(base, eax, words[0], words[1], words[2]);
		if (memcmp(words, KVM_SIGNATURE, sizeof(words)) != 0)
			continue;
		__cpuid(base | KVM_CPUID_FEATURES, eax, words[0], words[1], words[2]);
		return eax >> KVM_FEATURE_ASYNC_PF_INT & 1;
	}
	return false;
}

const struct host_arch host_arch = {
	.arch = &arch_x86_64,
	.data_flow = &x86_data_flow,
	.add_cfi_rules = x86_add_cfi_rules,
	.add_go_rules = x86_add_go_rules,
	.add_plt_rules = x86_add_plt_rules,
	.add_signal_rules = x86_add_signal_rules,
	.add_code_rules = x86_add_code_rules,
	.is_sound = is_sound,
	.audit_arch = AUDIT_ARCH_X86_64,
	.poll_system_call = SYS_poll,
	.has_async_page_faults = has_async_page_faults,
};
