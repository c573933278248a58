run-test: $(BUILD)/unit/script_probe

PHP_HEADERS := /usr/include/php/20220829
$(BUILD)/tidy/tests/workloads/php_%.c.ok: TIDY_FLAGS = -Wall \
	$(addprefix -isystem $(PHP_HEADERS)/,. main Zend TSRM)
