/* The sources of arm64's unwind rules, as struct host_arch describes them. */
#pragma once

#include "arch/arm64/instruction.h"
#include "arch/host.h"

#define NO_RULE ((struct unwind_rule){ .kind = UNWIND_NO_RULE })
#define NO_CALL_RULE ((struct unwind_rule){ .kind = UNWIND_NO_CALL })

bool arm64_add_cfi_rules(struct code_file *file, const struct cfi_row *row);
void arm64_add_go_rules(struct code_file *file, const struct go_code *function);
void arm64_add_plt_rules(struct code_file *file, struct address_range section);
void arm64_add_signal_rules(struct code_file *file, struct address_range gap);
void arm64_add_code_rules(struct code_file *file, const struct undescribed_code *code);

static inline struct arm64_instruction instruction_at(const struct code_file *file,
						      uint64_t address)
{
	return arm64_decode(file->bytes_at(file, address), address);
}

static inline void add_instruction_rule(struct code_file *file, uint64_t address,
					struct unwind_rule rule)
{
	file->add_rule(file, (struct address_range){ address, address + ARM64_INSTRUCTION_BYTES },
		       rule);
}

/* For a function that has lowered the stack pointer by @depth, and saved neither register. */
static inline struct unwind_rule leaf_rule(int32_t depth)
{
	return (struct unwind_rule){
		.kind = UNWIND_OFFSET,
		.base = UNWIND_SP,
		.offset = depth,
		.flags = UNWIND_RETURN_IN_REGISTER,
		.return_register = UNWIND_LR,
	};
}

/* Both places count from the CFA, and are 0 for a register that is not saved. */
static inline void set_saved_registers(struct unwind_rule *rule, int32_t lr, int32_t fp)
{
	if (lr) {
		rule->flags &= ~UNWIND_RETURN_IN_REGISTER;
		rule->return_register = 0;
	}
	/* Where the return address is in a register, any place near the other will do. */
	rule->saved_lr = lr || !fp ? lr : fp + 8;

	int64_t distance = (int64_t)fp - rule->saved_lr;

	if (fp && distance == (int16_t)distance)
		rule->saved_fp = (int16_t)distance;
	else if (fp)
		rule->flags |= UNWIND_FP_LOST;
}
