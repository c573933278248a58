run-test: $(BUILD)/step_check

# Without sanitizers: it single-steps through millions of instructions.
.SECONDEXPANSION:
$(BUILD)/step_check: $(BUILD)/obj/tests/support/step_check.o $$(filter-out %/main.o,$$(OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(BUILD)/obj/tests/support/step_check.d
