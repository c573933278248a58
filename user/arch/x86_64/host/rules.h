/* The sources of x86-64's unwind rules, as struct host_arch describes them. */
#pragma once

#include "arch/host.h"

bool x86_add_cfi_rules(struct code_file *file, const struct cfi_row *row);
void x86_add_go_rules(struct code_file *file, const struct go_code *function);
void x86_add_plt_rules(struct code_file *file, struct address_range section);
void x86_add_signal_rules(struct code_file *file, struct address_range gap);
void x86_add_code_rules(struct code_file *file, const struct undescribed_code *code);
