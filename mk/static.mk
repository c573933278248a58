# make STATIC=1: $(BUILD)/static/stacktally, which needs no other file.
# Only the sources that test STACKTALLY_STATIC are compiled again.
STATIC_SOURCES := $(shell grep -l STACKTALLY_STATIC $(SOURCES)) $(wildcard packaging/static/*.c)
STATIC_OBJECTS := $(STATIC_SOURCES:%.c=$(BUILD)/static/%.o) $(BUILD)/static/zydis.o
STATIC_REPLACED := dlopen __open_nocancel debuginfod_fetch
STATIC_LIBRARIES = $(filter-out -lZydis,$(LIBRARIES)) \
	$(shell pkg-config --static --libs $(PKG_LIBRARIES))

run-test: $(BUILD)/static/stacktally

# The log holds glibc's warnings about NSS, which packaging/static/glibc.c has dealt with.
.SECONDEXPANSION:
$(BUILD)/static/stacktally: $(STATIC_OBJECTS) packaging/static/embedded.ld \
		$$(filter-out $(STATIC_SOURCES:%.c=$(BUILD)/obj/%.o),$$(OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -static $(STATIC_REPLACED:%=-Wl,--wrap=%) -T $(filter %.ld,$^) \
		-o $@ $(filter %.o,$^) -Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group \
		2>$@.log || { cat $@.log >&2; exit 1; }
	@echo "  $@ leaves out --push and --debuginfod."

$(BUILD)/static/%.o: %.c | $$(GENERATED_HEADERS)
	$(call say,STATIC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -DSTACKTALLY_STATIC -c -o $@ $<

$(BUILD)/static/zydis.s: packaging/static/library-to-assembly
	@mkdir -p $(@D)
	$(Q)$< "$$($(CC) -print-file-name=libZydis.so)" >$@

$(BUILD)/static/zydis.o: $(BUILD)/static/zydis.s
	$(Q)$(CC) -c -o $@ $<

-include $(STATIC_OBJECTS:.o=.d)
