run-test: $(BUILD)/unit/python_probe

$(BUILD)/tidy/tests/workloads/python_%.c.ok: TIDY_FLAGS = -Wall \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3))
