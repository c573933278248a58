# The HTML page: its markup, style and script become one array of bytes in picture/html.c.
PAGE := user/picture/page
# Joined into one module, so each comes after those that it imports.
PAGE_SCRIPTS := $(patsubst %,$(PAGE)/%.js,\
	dom times profile selection groups tree calls search frames format state tooltip flame columns \
	table tables summary controls threads chart brush heat_map track_text track_paint tracks \
	timeline main)

GENERATED_HEADERS += $(BUILD)/generated/page.inc
# For b64_ntop().
LIBRARIES += -lresolv

$(BUILD)/generated/page.js: $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	$(Q)sed -e '/^import /d' -e 's/^export //' $^ >$@

$(BUILD)/generated/page.html: $(PAGE)/page.html $(PAGE)/page.css $(BUILD)/generated/page.js
	$(Q)sed -e '/^<style>$$/r $(word 2,$^)' -e '/^<script type="module">$$/r $(word 3,$^)' $< >$@

$(BUILD)/generated/page.inc: $(BUILD)/generated/page.html
	$(call say,PAGE,$@)
	$(Q)od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@

LINT_TARGETS += lint-page-types lint-page-style
# Only Debian's own build of Node looks there for the modules of Debian's packages.
DEBIAN_NODE := NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
TSC ?= $(DEBIAN_NODE) /usr/bin/tsc
ESLINT ?= $(DEBIAN_NODE) /usr/bin/eslint

.PHONY: lint-page-types lint-page-style
lint-page-types:
	$(Q)$(TSC) --project $(PAGE)

lint-page-style:
	$(Q)$(ESLINT) --format unix --max-warnings 0 $(PAGE)
