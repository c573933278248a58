#include "worker/build_id_index.h"

#include <fts.h>

#include "base/containers.h"
#include "base/root_path.h"
#include "worker/worker.h"

struct build_id_paths {
	char *key;
	char **value;
};

void build_id_index_deinit(struct build_id_index *index)
{
	for (ptrdiff_t i = 0; i < shlen(index->paths); i++) {
		array_for_each(path, index->paths[i].value)
			free(*path);
		arrfree(index->paths[i].value);
	}
	shfree(index->paths);
}

static void add_file(struct build_id_index *index, struct worker *worker, uint32_t id,
		     const char *path)
{
	AUTO_CLOSE int fd = root_path_open(-1, path);
	struct worker_file file = { id, WORKER_FILE_ELF, fd, -1, path };
	struct symbol_answer answer;

	if (fd < 0 || worker_symbolize(worker, &file, NULL, 0, &answer))
		return;

	char **paths = shget(index->paths, answer.build_id);

	arrput(paths, xstrdup(path));
	shput(index->paths, answer.build_id, paths);
}

static void read_dirs(struct build_id_index *index)
{
	struct worker *worker = worker_create(&(struct worker_options){ .cache_bytes = 1 });
	uint32_t id = 0;

	for (size_t i = 0; i < index->dir_count; i++) {
		FTS *tree = fts_open((char *[]){ (char *)index->dirs[i], NULL },
				     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

		if (!tree)
			continue;
		for (const FTSENT *entry; (entry = fts_read(tree));) {
			if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
				add_file(index, worker, id++, entry->fts_path);
		}
		fts_close(tree);
	}
	worker_destroy(worker);
}

const char *const *build_id_index_find(struct build_id_index *index, const char *build_id)
{
	if (!index->paths) {
		sh_new_strdup(index->paths);
		read_dirs(index);
	}
	return (const char *const *)shget(index->paths, build_id);
}
