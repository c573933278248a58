# Every architecture's files can be read, and only the host's programs recorded.
HOST_ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
SOURCES += $(wildcard user/arch/$(HOST_ARCH:aarch64=arm64)/host/*.c)

# Zydis comes without a pkg-config file.
LIBRARIES += -lZydis

LINT_TARGETS += lint-arch
X86_REGISTERS := [re]([abcd]x|[sb]p|[sd]i|ip)|[xyz]mm[0-9]+|UNWIND_([ABCD]X|BP|[SD]I|R8)|REG_R[A-Z0-9]+
X86_NAMES := \b($(X86_REGISTERS))\b|x86|amd64|capstone|zydis

.PHONY: lint-arch
lint-arch:
	$(Q)! grep -rniE --include='*.[ch]' --exclude-dir=arch '$(X86_NAMES)' bpf user || \
		{ echo 'What is particular to x86 belongs in bpf/arch or user/arch.' >&2; exit 1; }
