# The BPF object, embedded in the binary through its skeleton.
BPF_FLAGS = -target bpf -D__TARGET_ARCH_$(ARCH:x86_64=x86) -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror) -iquote . -isystem $(BUILD)/generated $(SYSROOT:%=--sysroot=%) -idirafter $(SYSROOT)/usr/include/$(TRIPLET)
GENERATED_HEADERS += $(BUILD)/generated/sampler.skel.h

$(BUILD)/generated/runtime_steps.h: bpf/runtime/table.h
	@mkdir -p $(@D)
	$(Q)sed -n 's|^\tX(\([a-z0-9_]*\),.*|#include "bpf/runtime/\1.h"|p' $< >$@

$(BUILD)/bpf/sampler.compiled.o: bpf/sampler.bpf.c $(BUILD)/generated/runtime_steps.h
	$(call say,BPF,$<)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -fstack-usage -MD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/bpf/sampler.o: $(BUILD)/bpf/sampler.compiled.o
	$(Q)$(BPFTOOL) gen object $@ $<

$(BUILD)/generated/sampler.skel.h: $(BUILD)/bpf/sampler.o
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name sampler_bpf >$@

LINT_TARGETS += lint-bpf-limits
.PHONY: lint-bpf-limits
lint-bpf-limits: $(BUILD)/bpf/sampler.compiled.o
	$(Q)$(PYTHON) -B tests/lint/bpf_limits.py $<

-include $(BUILD)/bpf/sampler.compiled.d
