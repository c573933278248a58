run-test: $(BUILD)/unit/python_probe
