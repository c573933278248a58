/* Reads Ruby's strings, the names of its IDs, and the names of its classes. */
#pragma once

#include "bpf/runtime/ruby_layout.h"
#include "bpf/runtime/steps.h"

#define RUBY_OBJECT_WORDS 5
#define RUBY_FRAMES_BYTES 512
/* An operator's ID is its own serial number. Others have a kind in their low bits. */
#define RUBY_OPERATOR_IDS 256
#define RUBY_ID_KIND_BITS 4
#define RUBY_IDS_IN_ARRAY 512
#define RUBY_MOST_VARIABLES 256
/* "__classp" and "__attach", which begin names that no script can give a variable. */
#define RUBY_NAME_VARIABLE 0x707373616c635f5fULL
#define RUBY_ATTACHED_VARIABLE 0x6863617474615f5fULL

struct ruby_cursor {
	struct ruby_context context;
	__u64 ractor, vm;
	bool was_run;
	/* Control frames that were read together, and where in them the next one is. */
	__u64 next_frame;
	__u64 frames[RUBY_FRAMES_BYTES / sizeof(__u64)];

	/* The frame at hand, and then what it runs. */
	struct ruby_frame frame;
	struct ruby_environment environment;
	bool is_evaluated;
	/* 0 if its name may not be cached. */
	__u64 frame_key;
	struct ruby_body body;
	__u64 owner;
	struct {
		__u64 id;
		/* No two definitions have the same. */
		__u64 serial;
	} definition;
	__u64 class_name;
	__u32 kind;

	/* A search among a class's instance variables. */
	struct {
		__u64 wanted;
		__u64 values;
		struct ruby_shape shape;
		__u64 found;
	} variable;
	/* What ruby_read_string() found. */
	__u64 text, text_size;
	/* What was read last of some other object. */
	__u64 words[RUBY_OBJECT_WORDS];
};

/* Reads the start of @object into the cursor's @words. Returns its flags, or 0. */
static __always_inline __u64 ruby_read_object(struct scratch *scratch, __u64 object)
{
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	if (!object || object % sizeof(__u64))
		return 0;
	read_user(scratch, cursor->words, sizeof(cursor->words), object);
	return cursor->words[0];
}

/* 0 where it cannot be read. */
static __always_inline __u64 ruby_read_word(struct scratch *scratch, __u64 address)
{
	__u64 *word = RUNTIME_CURSOR(ruby, scratch)->words;

	read_user_word(scratch, address, word);
	return *word;
}

/* 0 unless @array is one. */
static __always_inline __u64 ruby_array_item(struct scratch *scratch, __u64 array, __u64 index)
{
	const __u64 *words = RUNTIME_CURSOR(ruby, scratch)->words;
	__u64 flags = ruby_read_object(scratch, array);

	if ((flags & RUBY_TYPE_MASK) != RUBY_ARRAY)
		return 0;
	return ruby_read_word(scratch, (flags & RUBY_PLACE_FLAG ? array + 16 : words[4]) +
					       index * sizeof(__u64));
}

/* Sets the cursor's @text and @text_size, which is 0 unless @string is one. */
static __always_inline void ruby_read_string(struct scratch *scratch, __u64 string)
{
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u64 flags = ruby_read_object(scratch, string);

	cursor->text = flags & RUBY_PLACE_FLAG ? cursor->words[3] : string + 24;
	cursor->text_size = cursor->words[2];
	if ((flags & RUBY_TYPE_MASK) != RUBY_STRING) {
		cursor->text_size = 0;
	} else if (!(flags & RUBY_PLACE_FLAG) &&
		   RUNTIME_LAYOUT(ruby, scratch)->class_storage == RUBY_IN_TABLE) {
		/* 3.1 has a short string's size among its flags. */
		cursor->text = string + 16;
		cursor->text_size = flags >> RUBY_SHORT_STRING_SHIFT & 0x1f;
	}
}

/* The string, or 0. Each ID has a name and a symbol, in an array of arrays. */
static __always_inline __u64 ruby_id_name(struct scratch *scratch, __u64 id)
{
	__u32 serial = id < RUBY_OPERATOR_IDS ? id : id >> RUBY_ID_KIND_BITS;
	__u64 names = ruby_read_word(scratch, RUNTIME_STATE(ruby, scratch)->file_address +
						      RUNTIME_LAYOUT(ruby, scratch)->id_names);

	names = ruby_array_item(scratch, names, serial / RUBY_IDS_IN_ARRAY);
	return ruby_array_item(scratch, names, serial % RUBY_IDS_IN_ARRAY * 2);
}

/* Looks at a class's next instance variable. Returns whether the search is over. */
VERIFIED_ONCE int ruby_try_variable(struct scratch *scratch)
{
	if (!scratch)
		return true;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	struct ruby_shape *shape = &cursor->variable.shape;

	if (RUNTIME_LAYOUT(ruby, scratch)->class_storage == RUBY_IN_TABLE) {
		/* An entry is a hash, a key and a value. */
		if (!shape->variable_count--)
			return true;
		shape->id = ruby_read_word(scratch, cursor->variable.values + 8);
		cursor->variable.found = cursor->variable.values + 16;
		cursor->variable.values += 24;
	} else {
		__u64 shapes = ruby_read_word(
			scratch, cursor->vm + RUNTIME_LAYOUT(ruby, scratch)->vm_shapes);

		read_user(scratch, shape, sizeof(*shape), shapes + shape->parent * sizeof(*shape));
		if (!shape->variable_count)
			return true;
		cursor->variable.found =
			cursor->variable.values + (shape->variable_count - 1) * sizeof(__u64);
	}
	ruby_read_string(scratch, ruby_id_name(scratch, shape->id));
	if (!cursor->text_size || ruby_read_word(scratch, cursor->text) != cursor->variable.wanted)
		return false;
	cursor->variable.wanted = 0;
	return true;
}
DEFINE_LOOP(ruby_try_variable)

VERIFIED_ONCE int ruby_begin_variables(struct scratch *scratch, __u64 class)
{
	if (!scratch)
		return false;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	if (RUNTIME_LAYOUT(ruby, scratch)->class_storage == RUBY_IN_SHAPE) {
		cursor->variable.shape.parent = ruby_read_word(scratch, class) >> 32;
		return read_user_word(scratch, class + RUBY_CLASS_VARIABLES,
				      &cursor->variable.values);
	}

	__u64 table = ruby_read_word(scratch, class + RUBY_CLASS_EXTENSION);

	table = ruby_read_word(scratch, table + RUBY_EXTENSION_VARIABLES);
	read_user(scratch, cursor->words, 2 * sizeof(__u64), table + RUBY_TABLE_BOUND);
	cursor->variable.shape.variable_count = cursor->words[0];
	cursor->variable.values = cursor->words[1];
	return true;
}

/* What @class has at @offset, or in the hidden variable @wanted. It nests three calls. */
static __always_inline __u64 ruby_class_field(struct scratch *scratch, __u64 class, __u64 offset,
					      __u64 wanted)
{
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	cursor->variable.found = class + offset;
	if (RUNTIME_LAYOUT(ruby, scratch)->class_storage != RUBY_IN_FIELDS) {
		cursor->variable.wanted = wanted;
		if (ruby_begin_variables(scratch, class))
			ruby_try_variable_loop(scratch, RUBY_MOST_VARIABLES);
		if (cursor->variable.wanted)
			return 0;
	}
	return ruby_read_word(scratch, cursor->variable.found);
}

/* Sets the cursor's @class_name and @kind, for a method of its @owner. It nests three calls. */
static __always_inline void ruby_name_owner(struct scratch *scratch)
{
	const struct ruby_layout *layout = RUNTIME_LAYOUT(ruby, scratch);
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u64 class = cursor->owner;
	__u64 flags = ruby_read_object(scratch, class);

	if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS && flags & layout->class_singleton_flag) {
		cursor->kind = RUBY_SINGLETON_METHOD;
		class = ruby_class_field(scratch, class, layout->class_attached,
					 RUBY_ATTACHED_VARIABLE);
		flags = ruby_read_object(scratch, class);
	}
	if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS || (flags & RUBY_TYPE_MASK) == RUBY_MODULE)
		cursor->class_name =
			ruby_class_field(scratch, class, layout->class_name, RUBY_NAME_VARIABLE);
}
