#include "unwind/go_rules.h"

#include "base/containers.h"
#include "binary/go_table.h"

#define LARGEST_STACK_SIZE (INT32_MAX - 64)

static enum go_role role_of(const struct go_function *function)
{
	static const struct {
		const char *name;
		enum go_role role;
	} roles[] = {
		{ "runtime.mcall", GO_LEAVES_GOROUTINE },
		{ "runtime.morestack", GO_LEAVES_GOROUTINE },
		{ "runtime.clone", GO_LEAVES_GOROUTINE },
		{ "gogo", GO_LEAVES_GOROUTINE },
		{ "runtime.systemstack", GO_SYSTEM_STACK },
		{ "runtime.asmcgocall", GO_CALLS_C },
		{ "runtime.asyncPreempt", GO_INJECTED },
		{ "runtime.sigpanic0", GO_INJECTED },
		{ "runtime.sigtramp", GO_SIGNAL_HANDLER },
		{ "runtime.sigreturn", GO_SIGNAL_RETURN },
		{ "runtime.sigreturn__sigaction", GO_SIGNAL_RETURN },
	};

	for (size_t i = 0; function->is_assembly && i < ARRAY_SIZE(roles); i++)
		if (!strcmp(function->name, roles[i].name))
			return roles[i].role;
	/* On some architectures no assembly comes before it. */
	if (!strcmp(function->name, "runtime.sigpanic"))
		return GO_INJECTED;
	return function->is_top_frame ? GO_OUTERMOST : GO_ORDINARY;
}

static void add_function(struct unwind_builder *builder, const struct go_table *table,
			 const struct go_function *function, enum go_role role)
{
	struct go_run run = go_table_stack_sizes(table, function);
	AUTO_ARRFREE struct go_stack_size *sizes = NULL;

	while (go_run_next(&run) && run.range.end <= function->range.end && run.value >= 0 &&
	       run.value <= LARGEST_STACK_SIZE)
		arrput(sizes, ((struct go_stack_size){ run.range, run.value }));
	host_arch.add_go_rules(&builder->file, &(struct go_code){ role, function->is_assembly,
								  function->writes_sp, sizes });
}

bool go_rules_add(struct unwind_builder *builder, Elf *elf)
{
	struct go_table *table = go_table_create(elf);

	if (!table)
		return false;
	for (size_t i = 0; i < go_table_count(table); i++) {
		struct go_function function;

		if (!go_table_function(table, i, &function))
			continue;

		enum go_role role = role_of(&function);

		if (role == GO_OUTERMOST)
			unwind_builder_add(builder, function.range,
					   (struct unwind_rule){ .kind = UNWIND_ENTRY });
		/* A signal's return is known by its bytes, as in other programs. */
		else if (role != GO_SIGNAL_RETURN)
			add_function(builder, table, &function, role);
	}
	go_table_destroy(table);
	unwind_builder_commit(builder);
	return true;
}
