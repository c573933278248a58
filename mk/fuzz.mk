# make fuzz [ONLY='pprof walk.java'] runs each tests/fuzz/NAME_fuzz.c for 10 minutes of CPU time.
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_OBJECTS = $(patsubst $(BUILD)/obj/%,$(BUILD)/fuzz/obj/%,$(filter-out %/main.o,$(OBJECTS)))
fuzz_objects = $(patsubst %,$(BUILD)/fuzz/obj/%.o,$(basename $(1)))

.PHONY: fuzz fuzzers
fuzzers: $(FUZZERS) $(BUILD)/stacktally $(BUILD)/replay
fuzz: fuzzers
	$(Q)STACKTALLY=$(abspath $(BUILD))/stacktally $(PYTHON) -B tests/fuzz/run.py $(ONLY)

$(BUILD)/fuzz/%: override CC = $(CLANG)
# stb_ds also runs past the nominal end of an arena's block.
$(BUILD)/fuzz/obj/user/base/containers.o: SANITIZE += -fno-sanitize=shift,alignment,array-bounds

$(patsubst %,$(BUILD)/fuzz/%_fuzz,file_names go_table probe_sites runtime unwind_table \
	unwind_table_arm64 walk): $(call fuzz_objects,tests/fuzz/originals)
$(BUILD)/fuzz/runtime_fuzz $(BUILD)/fuzz/walk_fuzz: $(call fuzz_objects,tests/replay/snapshot)
$(BUILD)/fuzz/walk_fuzz: $(call fuzz_objects,tests/replay/replay)
$(BUILD)/fuzz/obj/tests/replay/%.o: CPPFLAGS += $(REPLAY_FLAGS)
$(BUILD)/fuzz/obj/tests/replay/%.o: SANITIZE += -fno-sanitize=alignment

# What only prepares an input is not worth covering, and would be slowed by it.
FUZZ_COVERAGE := -fsanitize=fuzzer-no-link
$(call fuzz_objects,tests/fuzz/originals tests/replay/snapshot): FUZZ_COVERAGE :=
# Learning from each comparison of addresses and opcodes would take half of the time.
UNTRACED := user/arch user/unwind as-arm64
$(foreach folder,$(UNTRACED),$(BUILD)/fuzz/obj/$(folder)/%.o) $(BUILD)/fuzz/obj/%/load_image.o: \
	FUZZ_COVERAGE += -fno-sanitize-coverage=trace-cmp

# The same target, with arm64's rules in the place of this machine's.
fuzzers: $(BUILD)/fuzz/unwind_table_arm64_fuzz
$(BUILD)/fuzz/unwind_table_arm64_fuzz: \
	$(call fuzz_objects,$(addprefix as-arm64/,$(ARM64_RULE_SOURCES)))

define compile_for_fuzzer
$(call say,FUZZ,$<)
@mkdir -p $(@D)
$(Q)$(COMPILE) $(SANITIZE) $(FUZZ_COVERAGE) $(1) -c -o $@ $<
endef

# Other files in mk/ are read after this one, and add to both of the lists below.
.SECONDEXPANSION:
$(BUILD)/fuzz/obj/%.o: %.c | $$(GENERATED_HEADERS)
	$(compile_for_fuzzer)

$(BUILD)/fuzz/obj/as-arm64/%.o: %.c | $$(GENERATED_HEADERS)
	$(call compile_for_fuzzer,$(AS_ARM64))

$(BUILD)/fuzz/obj/tests/fuzz/%_arm64_fuzz.o: tests/fuzz/%_fuzz.c | $$(GENERATED_HEADERS)
	$(call compile_for_fuzzer,$(AS_ARM64))

$(BUILD)/fuzz/libstacktally.a: $$(FUZZ_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/fuzz/%_fuzz: $(BUILD)/fuzz/obj/tests/fuzz/%_fuzz.o $(BUILD)/fuzz/libstacktally.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES)

-include $(shell find $(BUILD)/fuzz/obj -name '*.d' 2>/dev/null)
