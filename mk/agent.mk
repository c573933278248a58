# libcurl is opened at run time, and only for --push: the build needs just its header.
GENERATED_HEADERS += $(BUILD)/generated/push.pb-c.h
GENERATED_SOURCES += $(BUILD)/generated/push.pb-c.c

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/agent/%.proto
	$(call say,PROTO,$<)
	@mkdir -p $(@D)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# make soak [MINUTES=20]
.PHONY: soak
soak: all
	$(Q)$(call python_as_root,tests/bench/soak_agent.py $(or $(MINUTES),20))
