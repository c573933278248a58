#include "graph/summary_roles.h"

#include <ctype.h>
#include <string.h>

#include "graph/summary_names.h"
#include "profile/quality.h"
#include "profile/runtimes.h"

#define LONGEST_WORD 15

/* fnmatch() would take longer than all the rest of a summary. */
static bool pattern_matches(const char *pattern, const char *text)
{
	if (*pattern != '*') {
		for (; *pattern && *pattern == *text; pattern++)
			text++;
		return *pattern == '*' || *pattern == *text;
	}

	size_t length = strlen(++pattern), text_length = strlen(text);

	if (pattern[length - 1] == '*')
		return memmem(text, text_length, pattern, length - 1);
	return text_length >= length && !strcmp(text + text_length - length, pattern);
}

static bool matches(const char *const *patterns, const char *text)
{
	for (; *text && *patterns; patterns++) {
		if (pattern_matches(*patterns, text))
			return true;
	}
	return false;
}

const char *system_call_name(const char *function)
{
	return matches(system_call_entries, function) ? strstr(function, "sys_") + strlen("sys_") :
							NULL;
}

const char *code_role_activity(struct code_role role)
{
	return activities[role.activity - 1].words;
}

static enum code_owner file_owner(const char *path)
{
	const char *file = basename(path);

	if (matches(libc_files, file))
		return OWNER_LIBC;
	if (matches(runtime_files, file) || matches(runtime_modules, path))
		return OWNER_RUNTIME;
	if (matches(standard_files, file))
		return OWNER_STANDARD_LIBRARY;
	return strstr(file, ".so") && matches(installed_libraries, path) ? OWNER_DEPENDENCY :
									   OWNER_PROGRAM;
}

static enum code_owner source_owner(const char *name, const char *source, bool script)
{
	/* A Rust method is "<Type as Trait>::name". */
	name += *name == '<';
	if (!script && matches(runtime_functions, name))
		return OWNER_RUNTIME;
	if (matches(dependency_functions, name))
		return OWNER_DEPENDENCY;
	if (matches(dependency_sources, source) || (script && matches(launcher_sources, source)))
		return OWNER_DEPENDENCY;
	if (matches(standard_sources, source) || matches(standard_functions, name))
		return OWNER_STANDARD_LIBRARY;
	return OWNER_PROGRAM;
}

static unsigned int word_hints(const char *word)
{
	if (matches(lock_words, word))
		return HINT_WAITS | HINT_LOCK;
	if (matches(sleep_words, word))
		return HINT_WAITS | HINT_SLEEP;
	if (matches(wrapper_words, word))
		return HINT_WAITS;
	if (matches(input_words, word))
		return HINT_INPUT;
	if (matches(reply_words, word))
		return HINT_REPLY;
	if (matches(event_words, word))
		return HINT_WAITS | HINT_EVENT;
	return matches(loop_words, word) ? HINT_LOOP : 0;
}

/* The last two parts of a qualified name: a package called "queue" says nothing of a function. */
static const char *class_and_method(const char *name)
{
	const char *last = name, *before = name;

	for (const char *at = name; *at; at++) {
		if (strchr(".:/", *at) && isalpha((unsigned char)at[1])) {
			before = last;
			last = at + 1;
		}
	}
	return before;
}

static unsigned int name_hints(const char *name, enum code_owner owner)
{
	if (owner == OWNER_KERNEL)
		return matches(kernel_input_waits, name) ? HINT_INPUT : 0;

	unsigned int hints = 0;
	const char *at = class_and_method(name);

	/* The program's own Queue::compact does not wait, and its "wait" is not libc's. */
	if (owner == OWNER_PROGRAM && strpbrk(at, ".:"))
		at = strpbrk(at, ".:");
	if (matches(idle_functions, name) && (owner <= OWNER_LIBC || strcmp(name, "wait") != 0))
		hints = HINT_IDLE;
	while (*at) {
		char word[LONGEST_WORD + 1] = { (char)tolower((unsigned char)*at) };
		size_t length = 1;

		if (!isalpha((unsigned char)*at++))
			continue;
		while (islower((unsigned char)*at) && length < LONGEST_WORD)
			word[length++] = *at++;
		hints |= word_hints(word);
	}
	return hints;
}

static struct code_role find_role(const struct profile *profile,
				  const struct display_name *function, enum code_owner in_file)
{
	const struct frame *frame = profile_frame(profile, function->frame);
	const char *name = profile_string(profile, frame->name);
	const char *source = profile_string(profile, frame->file);
	bool of_runtime = mapping_runtime(frame_mapping_path(profile, frame)) >= 0;
	struct code_role role = { .owner = in_file,
				  .named = frame_is_named(profile, frame),
				  .script = of_runtime || function->kind == CODE_JIT,
				  .inlined = frame->inlined,
				  .anonymous = matches(anonymous_functions, name) };

	if (function->kind == CODE_KERNEL || (!frame->mapping && matches(kernel_entries, name))) {
		role.owner = OWNER_KERNEL;
		role.plumbing = matches(kernel_plumbing, name);
	} else {
		role.plumbing = (function->kind == CODE_NONE && role.named) ||
				matches(user_plumbing, name) ||
				(in_file == OWNER_RUNTIME && !strcmp(name, "main"));
		if (in_file == OWNER_PROGRAM)
			role.owner = source_owner(name, source, role.script);
		/* A runtime's built-in functions have no source. */
		if (role.owner == OWNER_PROGRAM && of_runtime && !*source)
			role.owner = OWNER_STANDARD_LIBRARY;
	}
	role.system_call = system_call_name(name);
	for (size_t i = 0; i < ARRAY_SIZE(activities); i++) {
		if (matches(activities[i].functions, name))
			role.activity = i + 1;
	}
	/* The program's gc_start is not Ruby's. */
	if (role.owner == OWNER_PROGRAM && frame->mapping)
		role.activity = 0;
	return role;
}

struct code_role *code_roles_create(const struct selection *selection, bool with_hints)
{
	const struct profile *profile = selection->profile;
	const display_name_id *functions =
		name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION);
	struct code_role *roles = xcalloc(profile->frames.count, sizeof(*roles));
	AUTO_FREE enum code_owner *in_file = xcalloc(profile->mappings.count, sizeof(*in_file));
	AUTO_FREE frame_id *first_plus_one =
		xcalloc(name_table_size(selection->name_table), sizeof(frame_id));

	for (mapping_id id = 0; id < profile->mappings.count; id++)
		in_file[id] =
			file_owner(profile_string(profile, profile_mapping(profile, id)->path));
	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		frame_id *first = &first_plus_one[functions[id]];

		if (*first) {
			roles[id] = roles[*first - 1];
			continue;
		}
		*first = id + 1;
		roles[id] = find_role(profile, name_table_get(selection->name_table, functions[id]),
				      in_file[frame->mapping]);
		if (with_hints && roles[id].named)
			roles[id].hints =
				name_hints(profile_string(profile, frame->name), roles[id].owner);
	}
	return roles;
}
