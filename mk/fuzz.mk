# make fuzz [ONLY='pprof folded'] runs each tests/fuzz/NAME_fuzz.c for 10 minutes of CPU time.
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_OBJECTS = $(patsubst $(BUILD)/obj/%,$(BUILD)/fuzz/obj/%,$(filter-out %/main.o,$(OBJECTS)))

.PHONY: fuzz
fuzz: $(FUZZERS) $(BUILD)/stacktally
	$(Q)STACKTALLY=$(abspath $(BUILD))/stacktally $(PYTHON) -B tests/fuzz/run.py $(ONLY)

$(BUILD)/fuzz/%: override CC = $(CLANG)
$(BUILD)/fuzz/obj/user/base/containers.o: SANITIZE += -fno-sanitize=shift,alignment

# Other files in mk/ are read after this one, and add to both of the lists below.
.SECONDEXPANSION:
$(BUILD)/fuzz/obj/%.o: %.c | $$(GENERATED_HEADERS)
	$(call say,FUZZ,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/fuzz/libstacktally.a: $$(FUZZ_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/fuzz/%_fuzz: $(BUILD)/fuzz/obj/tests/fuzz/%_fuzz.o $(BUILD)/fuzz/libstacktally.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

-include $(shell find $(BUILD)/fuzz/obj -name '*.d' 2>/dev/null)
