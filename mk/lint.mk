# Other files in mk/ add their own checks to LINT_TARGETS.
LINT_TARGETS += lint-format lint-python lint-shell lint-go lint-rust lint-warnings lint-tidy
LINT_TARGETS += lint-includes

find_sources = $(sort $(shell find $(wildcard bpf vmlinux user tests) -name '$(1)'))
TIDY_SOURCES = $(call find_sources,*.c) $(call find_sources,*.cc)
SHELL_SCRIPTS = $(shell grep -rlE '^#!/bin/(ba)?sh' .ci packaging tests)

TIDY_FLAGS = -std=gnu11 $(WARNINGS) $(PREPROCESS)
$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
# GCC builds the workloads, and has attributes that clang lacks.
$(BUILD)/tidy/tests/workloads/%: TIDY_FLAGS = -Wall -Wno-unknown-attributes -iquote .
$(BUILD)/tidy/tests/workloads/%.bpf.c.ok: TIDY_FLAGS = $(BPF_FLAGS)

.PHONY: lint-includes lint-format lint-python lint-shell lint-go lint-rust lint-warnings lint-tidy

run-lint:
	$(Q)$(MAKE) --keep-going --output-sync $(LINT_TARGETS)

lint-format:
	$(Q)clang-format --dry-run -Werror $(TIDY_SOURCES) $(call find_sources,*.h)

lint-includes:
	$(Q)$(PYTHON) tests/lint/includes.py

lint-python:
	$(Q)$(PYTHON) -m flake8 tests

lint-shell:
	$(Q)shellcheck $(SHELL_SCRIPTS)

lint-go:
	$(Q)! gofmt -d tests 2>&1 | grep .

lint-rust:
	$(Q)find tests -name '*.rs' -exec rustfmt --check --edition 2021 {} +

# In a folder of its own, where no object can be left from a build that allowed warnings.
lint-warnings:
	$(Q)$(MAKE) BUILD=$(BUILD)/werror WERROR=1 all \
		$(patsubst %.c,$(BUILD)/werror/obj/%.o,$(wildcard tests/unit/*.c))

lint-tidy: $(TIDY_SOURCES:%=$(BUILD)/tidy/%.ok)

$(BUILD)/tidy/%.ok: % .clang-tidy $(call find_sources,*.h) | generated-headers
	$(call say,TIDY,$<)
	@mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- -fno-caret-diagnostics $(TIDY_FLAGS)
	@touch $@
