# make bench [ONLY='topic ...'] [RUNS=N]
run-bench: all $(BUILD)/large_machine
	$(Q)$(call python_as_root,tests/bench/run.py $(if $(RUNS),--runs $(RUNS)) $(ONLY))

# make soak [MINUTES=20] [ONLY='processes runtimes wall']
.PHONY: soak
soak: all
	$(Q)$(call python_as_root,tests/bench/soak_agent.py $(or $(MINUTES),20) $(ONLY))

# stacktally with a stand-in for the BPF program. Each function in a WRAP() there is replaced.
LARGE_MACHINE := tests/bench/large_machine
.SECONDEXPANSION:
$(BUILD)/large_machine: $(BUILD)/obj/$(LARGE_MACHINE).o $$(OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES) \
		$$(sed -nE 's/^WRAP\([^,]+, (\w+),.*/-Wl,--wrap=\1/p' $(LARGE_MACHINE).c)

-include $(BUILD)/obj/$(LARGE_MACHINE).d
