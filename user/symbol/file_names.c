#include "symbol/file_names.h"

#include <errno.h>

#include "base/containers.h"
#include "binary/elf_members.h"
#include "profile/profile.h"

struct file_names {
	const struct debug_search *search;
	enum elf_detail detail;
	struct address_range *members;
	/* For each member; NULL until it is needed. */
	struct elf_names **read;
};

static int read_member(struct file_names *names, struct elf_source source, size_t index)
{
	source.member = names->members[index];
	if (names->read[index])
		return 0;
	return elf_names_create(&source, names->search, names->detail, &names->read[index]);
}

int file_names_create(const struct elf_source *source, const struct debug_search *search,
		      enum elf_detail detail, struct file_names **result)
{
	struct address_range *members = source->build_id ? NULL : elf_members_find(source->fd);

	/* A file that is known by its build id is one program. */
	if (source->build_id)
		arrput(members, ((struct address_range){ 0, UINT64_MAX }));
	if (!members)
		return -ENOEXEC;

	struct file_names *names = xcalloc(1, sizeof(*names));

	*names = (struct file_names){ search, detail, members,
				      xcalloc(arrlenu(members), sizeof(void *)) };

	int error = members->start ? 0 : read_member(names, *source, 0);

	if (error)
		file_names_destroy(names);
	else
		*result = names;
	return error;
}

void file_names_destroy(struct file_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < arrlenu(names->members); i++)
		elf_names_destroy(names->read[i]);
	arrfree(names->members);
	free(names->read);
	free(names);
}

const struct elf_names *file_names_own(const struct file_names *names)
{
	return names->members->start ? NULL : names->read[0];
}

bool file_names_are_whole(const struct file_names *names)
{
	for (size_t i = 0; i < arrlenu(names->members); i++) {
		if (!names->read[i])
			return false;
	}
	return true;
}

void file_names_find(struct file_names *names, const struct elf_source *source, uint64_t offset,
		     struct source_frame **frames)
{
	const struct address_range *member = address_ranges_find(names->members, offset);

	if (member && !read_member(names, *source, member - names->members)) {
		elf_names_find(names->read[member - names->members], offset - member->start,
			       frames);
		return;
	}
	arrclear(*frames);
	arrput(*frames, (struct source_frame){ FRAME_NAME_UNKNOWN });
}

void file_names_find_data(struct file_names *names, uint64_t offset, struct source_frame **frames)
{
	const char *name =
		file_names_own(names) ? elf_names_find_data(names->read[0], offset) : NULL;

	arrclear(*frames);
	arrput(*frames, (struct source_frame){ name ?: FRAME_NAME_UNKNOWN });
}

void file_names_find_as_linked(struct file_names *names, uint64_t offset,
			       struct source_frame **frames)
{
	arrclear(*frames);
	if (file_names_own(names))
		elf_names_find_as_linked(names->read[0], offset, frames);
	else
		arrput(*frames, (struct source_frame){ FRAME_NAME_UNKNOWN });
}

void file_names_release_pages(const struct file_names *names)
{
	for (size_t i = 0; i < arrlenu(names->members); i++) {
		if (names->read[i])
			elf_names_release_pages(names->read[i]);
	}
}
