# make STATIC=1: $(BUILD)/static/stacktally, which needs no other file.
# Only the sources that test STACKTALLY_STATIC are compiled again, and a file in a folder static/
# stands in for its namesake above.
STAND_INS := $(wildcard user/arch/*/static/*.c)
STATIC_SOURCES := $(shell grep -l STACKTALLY_STATIC $(SOURCES)) $(wildcard packaging/static/*.c) \
	$(STAND_INS)
STATIC_OBJECTS := $(STATIC_SOURCES:%.c=$(BUILD)/static/%.o)
STATIC_LEFT_OUT := $(patsubst %.c,$(BUILD)/obj/%.o,$(STATIC_SOURCES) $(subst /static/,/,$(STAND_INS)))
STATIC_REPLACED := dlopen __open_nocancel debuginfod_fetch
STATIC_LIBRARIES = $(filter-out $(DISASSEMBLERS),$(LIBRARIES)) \
	$(call capstone_without,$(CAPSTONE_LEFT_OUT)) $(shell $(PKG_CONFIG) --static --libs $(PKG_LIBRARIES))

run-test: $(BUILD)/static/stacktally

# The log holds glibc's warnings about NSS, which packaging/static/glibc.c has dealt with.
.SECONDEXPANSION:
$(BUILD)/static/stacktally: $(STATIC_OBJECTS) $$(filter-out $(STATIC_LEFT_OUT),$$(OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -static $(STATIC_REPLACED:%=-Wl,--wrap=%) \
		-o $@ $^ -Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group \
		2>$@.log || { cat $@.log >&2; exit 1; }
	@echo "  $@ leaves out --push and --debuginfod."

$(BUILD)/static/%.o: %.c | $$(GENERATED_HEADERS)
	$(call say,STATIC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -DSTACKTALLY_STATIC -c -o $@ $<

-include $(STATIC_OBJECTS:.o=.d)
