# make test|test-full [TESTS='tests/cli -k folded'] [LIVE_IN_GUEST=1]
# Other files in mk/ add what the tests need built as further prerequisites of run-test.
TEST_WORKERS ?= $(if $(filter 1,$(CORES)),1,2)

run-test: all unit-tests $(BUILD)/unit/container_probe
	$(Q)$(call python_as_root,-m pytest -n $(TEST_WORKERS) --dist loadgroup \
		$(if $(LIVE_IN_GUEST),--live-in-guest) $(if $(FULL),--full) $(TESTS))

.PHONY: test-full
test-full:
	$(Q)$(MAKE) test FULL=1
