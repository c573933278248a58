#include "worker/program_file.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/root_path.h"
#include "worker/build_id_index.h"

struct program_search {
	struct program_file *program;
	struct worker *worker;
	const struct program_query *query;
	/* Some file was there, and of another build. */
	bool met_other_build;
};

static bool try_file(struct program_search *search, const char *path)
{
	struct program_file *program = search->program;
	AUTO_CLOSE int fd = root_path_open(-1, path);
	struct worker_file file = { program->file.id++, WORKER_FILE_ELF, fd, -1, path };
	struct symbol_answer answer;

	if (fd < 0 || worker_symbolize(search->worker, &file, &search->query->offset, 1, &answer))
		return false;
	if (strcmp(answer.build_id, search->query->build_id) != 0) {
		search->met_other_build = true;
		return false;
	}
	/* A separate debug file has the build id too, but no code. */
	program->layout = code_layout_parse(answer.code_layout);
	if (!program->layout)
		return false;
	program->file = file;
	program->file.fd = TAKE_FD(fd);
	program->file.path = search->query->path;
	return true;
}

char *program_file_find(struct program_file *program, struct worker *worker,
			const struct worker_options *options, const struct program_query *query)
{
	struct program_search search = { program, worker, query };
	AUTO_FREE char *in_container =
		xasprintf("/proc/%" PRId64 "/root%s", query->pid, query->path);
	CLEANUP(build_id_index_deinit)
	struct build_id_index index = { options->debug_dirs, options->debug_dir_count };

	if (try_file(&search, query->path) || try_file(&search, in_container))
		return NULL;

	const char *const *copies = build_id_index_find(&index, query->build_id);

	array_for_each(copy, copies) {
		if (try_file(&search, *copy))
			return NULL;
	}
	return xasprintf("%s %s; --debug-dir names a folder with a copy of build %s", query->path,
			 search.met_other_build ? "is now another build" : "is not at hand",
			 query->build_id);
}

void program_file_deinit(struct program_file *program)
{
	close_indirect(&program->file.fd);
	arrfree(program->layout);
}
