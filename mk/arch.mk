# Every architecture's files can be read, and only the host's programs recorded.
SOURCES += $(wildcard user/arch/$(ARCH)/host/*.c)

# The runtimes that have no steps for this architecture. They keep their native frames.
UNPORTED_RUNTIMES := $(if $(filter arm64,$(ARCH)),java node php ruby)
$(BUILD)/obj/user/runtime/runtime.o: mk/arch.mk
PREPROCESS += -DUNPORTED_RUNTIMES='($(foreach name,$(UNPORTED_RUNTIMES),1U<<RUNTIME_$(name)|)0)' \
	-DARCH_NAME='"$(ARCH)"'

# Zydis comes without a pkg-config file. Of Capstone only the modules in use are linked: its shared
# library has thirteen, and relocating them would delay every start.
CAPSTONE_LEFT_OUT := ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore
capstone_without = $(foreach module,$(1),\
	-Wl,--defsym=$(module)_global_init=0,--defsym=$(module)_option=0) -l:libcapstone.a
DISASSEMBLERS := -lZydis $(call capstone_without,$(CAPSTONE_LEFT_OUT) X86)
LIBRARIES += $(DISASSEMBLERS)

LINT_TARGETS += lint-arch
X86_REGISTERS := [re]([abcd]x|[sb]p|[sd]i|ip)|[xyz]mm[0-9]+|UNWIND_([ABCD]X|BP|[SD]I|R8)|REG_R[A-Z0-9]+
X86_NAMES := \b($(X86_REGISTERS))\b|x86|amd64|capstone|zydis

.PHONY: lint-arch
lint-arch:
	$(Q)! grep -rniE --include='*.[ch]' --exclude-dir=arch '$(X86_NAMES)' bpf user || \
		{ echo 'What is particular to x86 belongs in bpf/arch or user/arch.' >&2; exit 1; }

# The tests run on x86-64, and arm64's in a guest.
run-test: arm64-build
.PHONY: arm64-build
arm64-build:
	$(Q)$(MAKE) ARCH=arm64 BUILD=$(BUILD)/arm64
