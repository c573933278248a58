#include "profile/origin.h"

#include <string.h>
#include <xxhash.h>

#include "base/containers.h"
#include "profile/labels.h"

#define UNIT_SUFFIX ".service"
#define DEFAULT_SERVICE "other"
#define CONTAINER_ID_LENGTH 64

/* The innermost systemd service in @cgroup's path, without its instance: getty for getty@tty1. */
static char *service_of_cgroup(const char *cgroup)
{
	AUTO_FREE char *copy = xstrdup(cgroup);
	const char *service = DEFAULT_SERVICE;
	char *rest = copy;

	for (char *unit; (unit = strsep(&rest, "/"));) {
		char *suffix = strrchr(unit, '.');

		if (suffix && suffix > unit && *unit != '@' && strcmp(suffix, UNIT_SUFFIX) == 0) {
			*suffix = '\0';
			service = strsep(&unit, "@");
		}
	}
	return xstrdup(service);
}

static char *innermost_container_id(const char *cgroup)
{
	const char *id = "";

	for (size_t length; *cgroup; cgroup += MAX(length, 1)) {
		length = strspn(cgroup, "0123456789abcdef");
		if (length == CONTAINER_ID_LENGTH)
			id = cgroup;
	}
	return xstrndup(id, CONTAINER_ID_LENGTH);
}

static const char *next_text(const char *text)
{
	return strchr(text, '\0') + 1;
}

/* An origin's key is its texts, one after the other. */
static uint32_t add_origin(struct origins *origins, const struct profile *profile,
			   label_set_id labels)
{
	const char *container = label_text(profile, labels, LABEL_CONTAINER);
	const char *cgroup = label_text(profile, labels, LABEL_CGROUP);
	AUTO_FREE char *unit = service_of_cgroup(cgroup);
	AUTO_FREE char *container_id = innermost_container_id(*container ? cgroup : "");
	const char *texts[] = { *container ? container : unit, container, container_id,
				label_text(profile, labels, LABEL_POD) };
	AUTO_ARRFREE char *key = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		memcpy(arraddnptr(key, strlen(texts[i]) + 1), texts[i], strlen(texts[i]) + 1);
	return interner_add(&origins->texts, key, arrlenu(key));
}

void origins_init(struct origins *origins, const struct profile *profile)
{
	*origins = (struct origins){};
	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		uint32_t id = add_origin(origins, profile, profile_sample(profile, sample)->labels);

		while (id >= arrlenu(origins->samples))
			arrput(origins->samples, NULL);
		arrput(origins->samples[id], sample);
	}
	array_for_each(samples, origins->samples) {
		uint32_t id = samples - origins->samples;
		struct origin origin = { interner_key(&origins->texts, id) };

		origin.container = next_text(origin.service);
		origin.container_id = next_text(origin.container);
		origin.pod = next_text(origin.container_id);
		origin.hash = XXH3_64bits(origin.service, interner_key_size(&origins->texts, id));
		origin.samples = *samples;
		origin.sample_count = arrlenu(*samples);
		arrput(origins->list, origin);
	}
}

void origins_deinit(struct origins *origins)
{
	array_for_each(samples, origins->samples)
		arrfree(*samples);
	arrfree(origins->samples);
	arrfree(origins->list);
	interner_deinit(&origins->texts);
}
