# Man pages and completions, from the option tables of the commands themselves.
MANUAL := $(BUILD)/manual
MANUAL_SOURCES := $(wildcard packaging/manual/*.c)
MANUAL_OBJECTS := $(MANUAL_SOURCES:%.c=$(BUILD)/obj/%.o)
# Of the last commit, so that building twice gives the same files.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)
MANUAL_DATE = $(shell date -u -d @$(SOURCE_DATE_EPOCH) +%F)

.PHONY: manual
manual: $(addprefix $(MANUAL)/stacktally.,1 bash zsh)
run-test: manual

.SECONDEXPANSION:
$(BUILD)/write-manual: $(MANUAL_OBJECTS) $$(filter-out %/main.o,$$(OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -Wl,--wrap=argp_parse -o $@ $^ $(LIBRARIES)

# Also writes stacktally-COMMAND.1.
$(MANUAL)/commands.roff $(MANUAL)/tables.bash $(MANUAL)/tables.zsh &: $(BUILD)/write-manual \
		packaging/manual/examples
	$(call say,MANUAL,$(MANUAL))
	$(Q)rm -rf $(MANUAL) && mkdir $(MANUAL) && $< $(MANUAL) $(MANUAL_DATE)

$(MANUAL)/stacktally.1: $(MANUAL)/commands.roff
$(MANUAL)/stacktally.bash: $(MANUAL)/tables.bash
$(MANUAL)/stacktally.zsh: $(MANUAL)/tables.zsh
$(MANUAL)/stacktally.%: packaging/manual/stacktally.%
	$(Q)sed -e 's/@VERSION@/$(VERSION)/; s/@DATE@/$(MANUAL_DATE)/' \
		-e '/@TABLES@/ { r $(filter $(MANUAL)/%,$^)' -e 'd }' $< >$@

-include $(MANUAL_OBJECTS:.o=.d)

# mk/lint.mk looks for C only in the product and its tests.
PACKAGING_C := $(wildcard packaging/*/*.[ch])
LINT_TARGETS += lint-packaging
.PHONY: lint-packaging
lint-packaging: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(PACKAGING_C)))
	$(Q)clang-format --dry-run -Werror $(PACKAGING_C)
	$(Q)shellcheck packaging/manual/stacktally.bash
