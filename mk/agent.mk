GENERATED_HEADERS += $(BUILD)/generated/push.pb-c.h
GENERATED_SOURCES += $(BUILD)/generated/push.pb-c.c

# make soak [MINUTES=20] [ONLY='processes runtimes wall']
.PHONY: soak
soak: all
	$(Q)$(call python_as_root,tests/bench/soak_agent.py $(or $(MINUTES),20) $(ONLY))
