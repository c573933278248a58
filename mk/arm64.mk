# How an x86-64 machine tests and lints what is particular to arm64.
MAKE_ARM64 = $(MAKE) ARCH=arm64 BUILD=$(BUILD)/arm64
AS_ARM64 := -D__TARGET_ARCH_arm64

.PHONY: arm64-build arm64-full-build lint-arm64
run-test: arm64-build $(if $(FULL),arm64-full-build)
arm64-build:
	+$(Q)$(MAKE_ARM64)

arm64-full-build: arm64-build manual
	+$(Q)$(MAKE_ARM64) run-deb $(addprefix $(BUILD)/arm64/,static/stacktally own_thread_local_probe)

# Making rules is portable C, so it also runs here, under the sanitizers.
ARM64_RULE_SOURCES := user/arch/cfi_place.c $(wildcard user/arch/arm64/host/*.c) \
	$(addprefix user/unwind/,builder.c cfi_program.c cfi_rules.c code_rules.c go_rules.c table.c)
ARM64_RULE_OBJECTS := $(ARM64_RULE_SOURCES:%.c=$(BUILD)/sanitized/as-arm64/%.o)

$(BUILD)/unit/arm64_table_test: $(ARM64_RULE_OBJECTS)
$(addprefix $(BUILD)/,$(addsuffix /tests/unit/arm64_table_test.o,obj sanitized)): CPPFLAGS += $(AS_ARM64)
$(BUILD)/tidy/tests/unit/arm64_%: TIDY_FLAGS += $(AS_ARM64)
$(BUILD)/tidy/user/arch/arm64/%: TIDY_FLAGS += $(AS_ARM64)

.SECONDEXPANSION:
$(BUILD)/sanitized/as-arm64/%.o: %.c | $$(GENERATED_HEADERS)
	$(call say,ASAN,"$< (arm64)")
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(SANITIZE) $(AS_ARM64) -c -o $@ $<

-include $(ARM64_RULE_OBJECTS:.o=.d)

LINT_TARGETS += lint-arm64
lint-arm64:
	+$(Q)$(MAKE_ARM64) WERROR=1 lint-bpf-limits $(BUILD)/arm64/tidy/bpf/sampler.bpf.c.ok \
		$(patsubst %.c,$(BUILD)/arm64/obj/%.o,$(wildcard user/arch/arm64/host/*.c))
