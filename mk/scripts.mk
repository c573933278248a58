run-test: $(BUILD)/unit/script_probe

PHP_HEADERS := /usr/include/php/20220829
$(BUILD)/tidy/tests/workloads/php_%.c.ok: TIDY_FLAGS = -Wall \
	$(addprefix -isystem $(PHP_HEADERS)/,. main Zend TSRM)
$(BUILD)/tidy/tests/workloads/ruby_offsets.c.ok: TIDY_FLAGS = -w -ferror-limit=0 \
	-isystem $(wildcard /usr/include/*/ruby-3.1.0) -DHEADER='<rb_mjit_min_header-3.1.2.h>'
