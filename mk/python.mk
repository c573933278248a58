run-test: $(BUILD)/unit/python_probe

$(BUILD)/tidy/tests/workloads/python_%.c.ok: TIDY_FLAGS = -Wall \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3))

# It is written against the internal headers of a CPython that Debian lacks, and for gcc.
$(BUILD)/tidy/tests/workloads/python_tail_calls.c.ok: TIDY_FLAGS = -Wall -Wno-unknown-attributes \
	-isystem $(shell PYTHONPATH=tests $(PYTHON) -B -c 'from support.pythons import find; print(find("3.15").headers)')
