run-test: $(BUILD)/step_check

# Without sanitizers: it single-steps through millions of instructions.
$(BUILD)/step_check: $(BUILD)/obj/tests/support/step_check.o \
		$(patsubst %.c,$(BUILD)/obj/%.o,$(filter user/base/% user/arch/% user/unwind/%,$(SOURCES)) \
		$(addprefix user/binary/,eh_frame.c go_table.c load_image.c))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(BUILD)/obj/tests/support/step_check.d
