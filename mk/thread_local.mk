# It runs a header of the BPF program on a snapshot, as the replay does.
THREAD_LOCAL_PROBE := tests/unit/thread_local_probe

run-test: $(BUILD)/unit/thread_local_probe
$(BUILD)/unit/thread_local_probe: $(BUILD)/sanitized/tests/replay/snapshot.o
$(BUILD)/sanitized/$(THREAD_LOCAL_PROBE).o $(BUILD)/obj/$(THREAD_LOCAL_PROBE).o: \
	CPPFLAGS += $(REPLAY_FLAGS)
$(BUILD)/tidy/$(THREAD_LOCAL_PROBE)%: TIDY_FLAGS += $(REPLAY_FLAGS)

# For the arm64 guest, which has no sanitizers.
OWN_THREAD_LOCAL_PROBE := tests/unit/own_thread_local_probe

$(BUILD)/obj/$(OWN_THREAD_LOCAL_PROBE).o: CPPFLAGS += $(REPLAY_FLAGS)
$(BUILD)/tidy/$(OWN_THREAD_LOCAL_PROBE)%: TIDY_FLAGS += $(REPLAY_FLAGS)

.SECONDEXPANSION:
$(BUILD)/own_thread_local_probe: $(BUILD)/obj/$(OWN_THREAD_LOCAL_PROBE).o \
		$$(filter-out %/main.o,$$(OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
