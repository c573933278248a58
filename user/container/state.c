#include "container/state.h"

#include <fcntl.h>
#include <json-c/json_pointer.h>
#include <string.h>
#include <sys/stat.h>

#include "container/layout.h"

#define HOST_ROOT "/proc/1/root"
#define MAX_FILE_SIZE (16 << 20)
/* Parsed, a value can take hundreds of times the size of its text. */
#define MAX_VALUE_SIZE (512 << 10)

static bool host_has_another_root(void)
{
	struct stat ours, hosts;

	return !stat("/", &ours) && !stat(HOST_ROOT, &hosts) &&
	       (ours.st_dev != hosts.st_dev || ours.st_ino != hosts.st_ino);
}

void container_state_find(glob_t *found, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *pattern = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *on_host = xasprintf(HOST_ROOT "%s", pattern);

	glob(pattern, GLOB_BRACE | (found->gl_pathc ? GLOB_APPEND : 0), NULL, found);
	if (host_has_another_root())
		glob(on_host, GLOB_BRACE | (found->gl_pathc ? GLOB_APPEND : 0), NULL, found);
}

char *container_state_read(const char *path, uid_t owner)
{
	/* Opening a FIFO or a device does something, so look first. */
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_FILE_SIZE ||
	    (owner != CONTAINER_NO_USER && status.st_uid != owner))
		return NULL;

	AUTO_FREE char *same_file = xasprintf("/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the owner's lease on the file would hold up the open. */
	AUTO_CLOSE int fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *text = xcalloc(status.st_size + 1, 1);

	return fd >= 0 && read(fd, text, status.st_size) > 0 ? TAKE(text) : NULL;
}

/* Parses the value that @text starts with, whatever follows it. */
static json_object *parse_value(const char *text)
{
	json_tokener *tokener = json_tokener_new();

	if (!tokener)
		out_of_memory();

	json_object *value = json_tokener_parse_ex(tokener, text, strnlen(text, MAX_VALUE_SIZE));

	json_tokener_free(tokener);
	return value;
}

json_object *container_state_load(const char *path, uid_t owner)
{
	AUTO_FREE char *text = container_state_read(path, owner);

	return text ? parse_value(text) : NULL;
}

/* Parsing the whole list for each container in it would take quadratic time. */
json_object *container_state_load_entry(const char *path, uid_t owner, const char *id)
{
	AUTO_FREE char *text = container_state_read(path, owner);
	AUTO_FREE char *member = xasprintf("{\"id\":\"%s\"", id);
	const char *entry = text ? strstr(text, member) : NULL;

	return entry ? parse_value(entry) : NULL;
}

const char *container_state_string(json_object *object, const char *json_pointer)
{
	json_object *value;

	if (json_pointer_get(object, json_pointer, &value) ||
	    !json_object_is_type(value, json_type_string))
		return NULL;

	const char *text = json_object_get_string(value);

	return text[0] ? text : NULL;
}
