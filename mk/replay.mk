# The BPF program's walk as a program of its own, under the sanitizers. See tests/replay.
REPLAY_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/replay/*.c))
# BPF has no rule on aliasing or alignment, and its callbacks take an index that few need.
REPLAY_FLAGS := -Itests/replay/include -fno-strict-aliasing -Wno-unused-parameter

run-test: $(BUILD)/replay
$(REPLAY_OBJECTS): CPPFLAGS += $(REPLAY_FLAGS)
$(REPLAY_OBJECTS): SANITIZE += -fno-sanitize=alignment
$(BUILD)/tidy/tests/replay/%: TIDY_FLAGS += $(REPLAY_FLAGS)

# This test compiles one of the steps in the same way.
$(addprefix $(BUILD)/,$(addsuffix /tests/unit/node_links_test.o,obj sanitized)): \
	CPPFLAGS += $(REPLAY_FLAGS)
$(BUILD)/tidy/tests/unit/node_links_test%: TIDY_FLAGS += $(REPLAY_FLAGS)

$(BUILD)/replay: $(REPLAY_OBJECTS) $(BUILD)/sanitized/libstacktally.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(LIBRARIES)

-include $(REPLAY_OBJECTS:.o=.d)
