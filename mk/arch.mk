# Every architecture's files can be read, and only the host's programs recorded.
SOURCES += $(wildcard user/arch/$(ARCH)/host/*.c)

# Zydis comes without a pkg-config file. Of Capstone only the modules in use are linked: its shared
# library has thirteen, and relocating them would delay every start.
CAPSTONE_LEFT_OUT := ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore
capstone_without = $(foreach module,$(1),\
	-Wl,--defsym=$(module)_global_init=0,--defsym=$(module)_option=0) -l:libcapstone.a
DISASSEMBLERS := -lZydis $(call capstone_without,$(CAPSTONE_LEFT_OUT) X86)
LIBRARIES += $(DISASSEMBLERS)

LINT_TARGETS += lint-arch
X86_REGISTERS := [re]([abcd]x|[sb]p|[sd]i|ip)|[xyz]mm[0-9]+|UNWIND_([ABCD]X|BP|[SD]I|R8)|REG_R[A-Z0-9]+
ARM64_REGISTERS := x29|x30|UNWIND_(FP|LR|X[01])
ARCH_NAMES := \b($(X86_REGISTERS)|$(ARM64_REGISTERS)|arm64)\b|x86|amd64|aarch64|capstone|zydis

.PHONY: lint-arch
lint-arch:
	$(Q)! grep -rniE --include='*.[ch]' --exclude-dir=arch '$(ARCH_NAMES)' bpf user || \
		{ echo 'What is particular to a processor belongs in bpf/arch or user/arch.' >&2; exit 1; }
