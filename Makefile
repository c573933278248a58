VERSION := 0.1.0
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
CFLAGS ?= -O2 -g
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2))
include mk/cross.mk
PROGRAM := $(BUILD)/$(if $(filter-out 0,$(STATIC)),static/)stacktally

PKG_LIBRARIES := libbpf libdw libelf libprotobuf-c zlib liblzma libxxhash json-c ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
PREPROCESS = -D_GNU_SOURCE -DSTACKTALLY_VERSION='"$(VERSION)"' -Iuser -iquote . \
	-isystem $(BUILD)/generated $(SYSROOT:%=--sysroot=%) $(PKG_CFLAGS) $(CPPFLAGS)
PKG_CFLAGS := $(patsubst -I%,-isystem %,$(filter -I%,\
	$(shell $(PKG_CONFIG) --cflags $(PKG_LIBRARIES) 2>/dev/null)))
COMPILE = $(CC) -std=gnu11 -pthread $(WARNINGS) $(PREPROCESS) $(CFLAGS) -MD -MP
LIBRARIES = $(SYSROOT:%=--sysroot=%) -Wl,--as-needed \
	$(shell $(PKG_CONFIG) --libs $(PKG_LIBRARIES)) -liberty -lm -pthread
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(wildcard user/*.c user/*/*.c user/*/*/*.c)
# The files in mk/ add to these two: what must exist before any C is compiled, and further C.
GENERATED_HEADERS :=
GENERATED_SOURCES :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
include $(filter-out mk/cross.mk,$(wildcard mk/*.mk))

OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(SOURCES) $(GENERATED_SOURCES))
SANITIZED_OBJECTS := $(patsubst $(BUILD)/obj/%,$(BUILD)/sanitized/%,$(OBJECTS))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))

.PHONY: all unit-tests generated-headers clean
# With the manual, so that `sudo make install` has nothing left to build.
all: $(PROGRAM) $(if $(CROSS),,manual)
unit-tests: $(UNIT_TESTS)
generated-headers: $(GENERATED_HEADERS)

$(BUILD)/stacktally: $(OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/obj/%.o: %.c | $(GENERATED_HEADERS)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c | $(GENERATED_HEADERS)
	$(call say,ASAN,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(SANITIZE) -c -o $@ $<

# stb_ds shifts bytes into the sign bit when it hashes.
$(BUILD)/sanitized/user/base/containers.o: SANITIZE += -fno-sanitize=shift,alignment

$(BUILD)/sanitized/libstacktally.a: $(filter-out %/main.o,$(SANITIZED_OBJECTS))
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/libstacktally.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -lcmocka

clean:
	$(Q)rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(SANITIZED_OBJECTS:.o=.d) $(wildcard $(BUILD)/sanitized/tests/unit/*.d)
