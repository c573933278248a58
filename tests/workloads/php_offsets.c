/* Prints what bpf/runtime/php_layout.h assumes, from the headers of one version of PHP. */
#define _GNU_SOURCE
#include <php.h>
#include <zend_generators.h>

#include "../../bpf/runtime/php_layout.h"

#define SHOW(name, type, field) printf(name " %zu\n", offsetof(type, field))
#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours)
#define SAME_IN_FRAME(ours, theirs) \
	SAME(offsetof(struct php_frame, ours), offsetof(zend_execute_data, theirs))

SAME(PHP_FUNCTION_NAME, offsetof(zend_function, common.function_name));
SAME(PHP_FUNCTION_CLASS, offsetof(zend_function, common.scope));
SAME(PHP_INTERNAL_FUNCTION, ZEND_INTERNAL_FUNCTION);
SAME(PHP_CLASS_NAME, offsetof(zend_class_entry, name));
SAME(PHP_STRING_HASH, offsetof(zend_string, h));
SAME(PHP_STRING_TEXT, offsetof(zend_string, val));
SAME(PHP_INSTRUCTION_SIZE, sizeof(zend_op));
SAME(PHP_INSTRUCTION_LINE, offsetof(zend_op, lineno));
SAME(PHP_GENERATOR_FRAME, offsetof(zend_generator, execute_data));
SAME(PHP_GENERATOR_CHILD_COUNT, offsetof(zend_generator, node.children));
SAME(PHP_GENERATOR_PLACEHOLDER, offsetof(zend_generator, execute_fake));
SAME(PHP_CALL_TOP, ZEND_CALL_TOP);
SAME_IN_FRAME(instruction, opline);
SAME_IN_FRAME(return_value, return_value);
SAME_IN_FRAME(function, func);
SAME_IN_FRAME(object, This.value);
SAME_IN_FRAME(flags, This.u1);
SAME_IN_FRAME(previous, prev_execute_data);

int main(void)
{
	SHOW("current_frame", zend_executor_globals, current_execute_data);
	SHOW("function_instruction_count", zend_op_array, last);
	SHOW("function_instructions", zend_op_array, opcodes);
	SHOW("function_file", zend_op_array, filename);
	SHOW("function_first_line", zend_op_array, line_start);
	return 0;
}
