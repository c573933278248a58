#include "profile/unnamed.h"

#include <string.h>

#include "profile/facts.h"
#include "profile/quality.h"
#include "profile/runtimes.h"

enum trait {
	IS_UNNAMED = 1 << 0,
	IS_JIT = 1 << 1,
	IS_LOOP = 1 << 2,
	IS_OF_A_RUNTIME = 1 << 3,
};

/* Most are exported, so that stripped interpreters have them too. */
static const char *const interpreter_loops[] = {
	"Builtins_InterpreterEntryTrampoline",
	"Perl_runops_debug",
	"Perl_runops_standard",
	"_PyEval_EvalFrameDefault",
	"execute_ex",
	"luaV_execute",
	"lua_pcall",
	"lua_pcallk",
	"lua_resume",
	"rb_vm_exec",
	"ruby_run_node",
};

static bool is_loop(const char *name, bool in_jit)
{
	/* HotSpot's is generated code, which its perf map lists as one function. */
	if (in_jit)
		return !strcmp(name, "Interpreter");
	for (size_t i = 0; i < ARRAY_SIZE(interpreter_loops); i++) {
		if (*name == *interpreter_loops[i] && !strcmp(name, interpreter_loops[i]))
			return true;
	}
	return false;
}

/* An interpreter that is supported has a few samples outside its scripts' functions too. */
static void forget_loops_that_were_read(struct unnamed_finder *finder,
					const struct profile *profile)
{
	AUTO_FREE bool *was_read = xcalloc(profile->mappings.count, sizeof(*was_read));

	for (stack_id id = 0; id < profile->stacks.count; id++) {
		struct stack stack = profile_stack(profile, id);

		for (size_t at = 1; at < stack.depth; at++) {
			if (finder->traits[stack.frames[at]] & IS_OF_A_RUNTIME)
				was_read[profile_frame(profile, stack.frames[at - 1])->mapping] =
					true;
		}
	}
	for (frame_id id = 0; id < profile->frames.count; id++) {
		if (was_read[profile_frame(profile, id)->mapping])
			finder->traits[id] &= ~IS_LOOP;
	}
}

struct unnamed_finder unnamed_finder_create(const struct profile *profile)
{
	struct unnamed_finder finder = { xcalloc(profile->frames.count, 1) };
	/* Another tool's file never promised a script's functions. */
	bool is_recording = profile_fact(profile, FACT_FORMAT);

	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		const char *path = frame_mapping_path(profile, frame);
		bool is_file = *path == '/', in_jit = !is_file && !strcmp(path, MAPPING_JIT);

		if (!frame_is_named(profile, frame))
			finder.traits[id] |= IS_UNNAMED;
		if (in_jit)
			finder.traits[id] |= IS_JIT;
		if (!is_file && mapping_runtime(path) >= 0)
			finder.traits[id] |= IS_OF_A_RUNTIME;
		else if (is_recording && is_loop(profile_string(profile, frame->name), in_jit))
			finder.traits[id] |= IS_LOOP;
		finder.any |= finder.traits[id];
	}
	if (finder.any & IS_LOOP && finder.any & IS_OF_A_RUNTIME)
		forget_loops_that_were_read(&finder, profile);
	return finder;
}

void unnamed_finder_deinit(struct unnamed_finder *finder)
{
	free(finder->traits);
}

enum unnamed_kind unnamed_find(const struct unnamed_finder *finder, struct stack stack,
			       size_t *position)
{
	size_t first_jit = stack.depth, loop = stack.depth;
	uint8_t all = 0;

	for (size_t at = 0; finder->any & (IS_JIT | IS_LOOP) && at < stack.depth; at++) {
		uint8_t traits = finder->traits[stack.frames[at]];

		if (!(traits & ~IS_UNNAMED))
			continue;
		if (traits & IS_JIT && !(all & IS_JIT))
			first_jit = at;
		/* A compiled function below the loop has the name that matters. */
		if (traits & (IS_LOOP | IS_JIT))
			loop = traits & IS_LOOP ? at : stack.depth;
		all |= traits;
	}
	if (first_jit < stack.depth && finder->traits[stack.frames[first_jit]] & IS_UNNAMED) {
		*position = first_jit;
		return UNNAMED_JIT;
	}
	if (loop < stack.depth && !(all & IS_OF_A_RUNTIME)) {
		*position = loop;
		return UNNAMED_INTERPRETED;
	}
	*position = stack.depth - 1;
	return finder->traits[stack.frames[*position]] & IS_UNNAMED ? UNNAMED_LEAF : UNNAMED_NONE;
}
