# It runs a header of the BPF program on a snapshot, as the replay does.
THREAD_LOCAL_PROBE := tests/unit/thread_local_probe

run-test: $(BUILD)/unit/thread_local_probe
$(BUILD)/unit/thread_local_probe: $(BUILD)/sanitized/tests/replay/snapshot.o
$(BUILD)/sanitized/$(THREAD_LOCAL_PROBE).o $(BUILD)/obj/$(THREAD_LOCAL_PROBE).o: \
	CPPFLAGS += $(REPLAY_FLAGS)
$(BUILD)/tidy/$(THREAD_LOCAL_PROBE)%: TIDY_FLAGS += $(REPLAY_FLAGS)
