# Built as programs ship: optimized, with no frame pointers.
$(BUILD)/demo: tests/workloads/demo.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -g -o $@ $<

run-demo: all $(BUILD)/demo
	$(call say,RUN,"stacktally record --report -- $(BUILD)/demo")
	$(Q)$(AS_ROOT) $(BUILD)/stacktally record --report -o $(BUILD)/demo.pb.gz -- $(BUILD)/demo
