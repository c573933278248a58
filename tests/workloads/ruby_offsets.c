/* Prints what bpf/runtime/ruby_layout.h leaves to the version, from Ruby's HEADER for its JIT. */
#include HEADER

#define OFFSET(type, field) __builtin_offsetof(type, field)

int main(void)
{
	printf("frame_size %zu\n", sizeof(rb_control_frame_t));
	printf("body_lines %zu\n", OFFSET(struct rb_iseq_constant_body, insns_info));
	printf("class_singleton_flag %d\n", RUBY_FL_SINGLETON);
	printf("ractor_running_context %zu\n", OFFSET(rb_ractor_t, threads.running_ec));
	printf("vm_heap %zu\n", OFFSET(rb_vm_t, objspace));
	return 0;
}
