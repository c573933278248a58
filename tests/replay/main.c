/*
 * replay FOLDER [--late|--announced]: runs the BPF program's own walk on a snapshot. Prints how it
 * ended, then each frame from the root as mapping, name, file and line. With --late, each file's
 * unwind table is missing at first, so that the walk is finished from a copy of the stack. With
 * --announced it prints the code that the walk has announced instead, as the recorder gets it.
 */
#include <fcntl.h>
#include <locale.h>

#include "base/containers.h"
#include "profile/profile.h"
#include "profile/runtimes.h"
#include "runtime/code_names.h"
#include "runtime/code_text.h"
#include "symbol/elf_names.h"
#include "tests/replay/replay.h"

static struct snapshot snapshot;

static void print_native(__u64 frame)
{
	const char *path = snapshot.mappings[frame_source(frame) - 1].path;
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	AUTO_ARRFREE struct source_frame *names = NULL;
	struct elf_names *file;

	if (elf_names_create(&(struct elf_source){ fd, path }, &(struct debug_search){},
			     ELF_DETAIL_OWN_SYMBOLS, &file))
		return;
	elf_names_find(file, (__u32)frame, &names);
	printf("%s\t%s\t\t0\n", path, names->name);
	elf_names_destroy(file);
}

static void print_place(const char *mapping, const struct code_place *place)
{
	struct announced_code code = {};

	if (!place->code || !code_unpack(&(struct cursor){ (const uint8_t *)place->code,
							   code_packed_size(place->code) },
					 &code)) {
		printf("%s\t" FRAME_NAME_UNKNOWN "\t\t0\n", mapping);
		return;
	}

	CLEANUP(code_chain_free)
	struct code_function *chain = code_describe(&code, place->position);

	array_for_each(function, chain)
		printf("%s\t%s\t%s\t%u\n", mapping, function->name, function->file ?: "",
		       function->line);
}

static void print_frame(struct code_names *codes, __u64 frame)
{
	if (frame_tag(frame) == FRAME_FILE) {
		print_native(frame);
		return;
	}
	if (frame_tag(frame) == FRAME_JIT) {
		puts(MAPPING_JIT "\t" FRAME_NAME_UNKNOWN "\t\t0");
		return;
	}

	AUTO_ARRFREE struct code_place *places = NULL;

	code_names_expand(codes, frame, &places);
	array_for_each(place, places)
		print_place(runtime_language(frame_tag(frame) - FRAME_RUNTIME)->mapping, place);
}

int main(int count, char **arguments)
{
	const char *option = count > 2 ? arguments[2] : "";
	CLEANUP(code_names_deinit) struct code_names codes = {};

	setlocale(LC_CTYPE, "C.UTF-8");
	snapshot = snapshot_load(arguments[1]);

	struct replayed_walk walk =
		replay_walk(replay_create(&snapshot), &snapshot.state, !strcmp(option, "--late"));

	if (!strcmp(option, "--announced"))
		return walk.announced_size &&
		       !fwrite(walk.announced, walk.announced_size, 1, stdout);
	code_names_add(&codes, walk.announced, walk.announced_size);
	printf("%s %s\n", walk.ending == WALK_WHOLE ? "whole" : "truncated",
	       walk.is_from_copy ? "copy" : "kernel");
	while (walk.depth--)
		print_frame(&codes, walk.frames[walk.depth]);
	return 0;
}
