#include <string.h>
#include <xxhash.h>

#include "base/containers.h"
#include "base/text.h"
#include "format/otlp.h"
#include "format/otlp_dictionary.h"
#include "profile/facts.h"

struct otlp_writer {
	const struct profile *profile;
	const struct origin_label *labels;
	struct otlp_dictionary dictionary;
	/* By label set, an stb_ds array of attributes; NULL until it is needed. */
	int32_t **attributes;
	/* By stack, its index; 0 until it is needed. */
	int32_t *stacks;
	/* Holds the packed messages. */
	struct arena arena;
	uint64_t dictionary_hash;
};

static bool is_new_key(struct interner *keys, const char *key)
{
	uint32_t known = keys->count;

	return interner_add(keys, key, strlen(key)) == known;
}

/* The name that the semantic conventions have for a label, or NULL if it is the resource's. */
static const char *attribute_key(const char *label)
{
	static const struct {
		const char *label, *key;
	} conventions[] = {
		{ LABEL_COMM, "thread.name" }, { LABEL_TID, "thread.id" },
		{ LABEL_PID, "process.pid" },  { LABEL_CGROUP, "process.linux.cgroup" },
		{ LABEL_CONTAINER, NULL },     { LABEL_POD, NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		if (!strcmp(label, conventions[i].label))
			return conventions[i].key;
	}
	return *label ? label : NULL;
}

struct sample_attributes {
	struct otlp_dictionary *dictionary;
	struct interner keys;
	int32_t *indexes;
};

/* Keys must differ, so the first of a name stands. */
static void put_sample_attribute(struct sample_attributes *set, const char *key, string_id text,
				 int64_t number)
{
	const char *value = text ? profile_string(set->dictionary->profile, text) : NULL;

	if (key && is_new_key(&set->keys, key))
		arrput(set->indexes, otlp_add_attribute(set->dictionary, key, value, number));
}

static void describe_process(struct sample_attributes *set, label_set_id labels)
{
	const struct profile *profile = set->dictionary->profile;
	const struct label *pid = profile_find_label(profile, labels, LABEL_PID);
	const struct profile_process *process =
		pid ? processes_find(profile, pid->number, INT64_MAX) : NULL;

	/* A sample does not tell which of two processes with one pid it belongs to. */
	if (!process || process != processes_find(profile, pid->number, 0))
		return;
	if (process->command)
		put_sample_attribute(set, "process.executable.name", process->command, 0);
	if (process->command_line)
		put_sample_attribute(set, "process.command_line", process->command_line, 0);
	if (process->parent_pid)
		put_sample_attribute(set, "process.parent_pid", 0, process->parent_pid);
}

static int32_t *attributes_of(struct otlp_writer *writer, label_set_id id)
{
	struct label_set labels = profile_label_set(writer->profile, id);
	struct sample_attributes set = { &writer->dictionary };

	for (const struct label *label = labels.labels; label < labels.labels + labels.count;
	     label++)
		put_sample_attribute(&set,
				     attribute_key(profile_string(writer->profile, label->key)),
				     label->text, label->number);
	describe_process(&set, id);
	interner_deinit(&set.keys);
	return set.indexes;
}

static void add_to_dictionary(struct otlp_writer *writer, const struct origin *origin)
{
	for (size_t i = 0; i < origin->sample_count; i++) {
		const struct sample *sample = profile_sample(writer->profile, origin->samples[i]);

		if (!writer->stacks[sample->stack])
			writer->stacks[sample->stack] =
				otlp_add_stack(&writer->dictionary, sample->stack);
		if (!writer->attributes[sample->labels])
			writer->attributes[sample->labels] = attributes_of(writer, sample->labels);
	}
}

static Otlp__ValueType value_type(struct otlp_writer *writer, struct sample_type type)
{
	Otlp__ValueType message = OTLP__VALUE_TYPE__INIT;

	message.type =
		otlp_add_string(&writer->dictionary, profile_string(writer->profile, type.name));
	message.unit =
		otlp_add_string(&writer->dictionary, profile_string(writer->profile, type.unit));
	return message;
}

/* Those that have a value in @column, as an stb_ds array. */
static ProtobufCBinaryData *pack_samples(const struct otlp_writer *writer, struct arena *arena,
					 const struct origin *origin, size_t column)
{
	ProtobufCBinaryData *packed = NULL;

	for (size_t i = 0; i < origin->sample_count; i++) {
		const struct sample *sample = profile_sample(writer->profile, origin->samples[i]);
		int64_t value = profile_sample_values(writer->profile, origin->samples[i])[column];
		Otlp__Sample message = OTLP__SAMPLE__INIT;

		message.stack = writer->stacks[sample->stack];
		message.attributes = writer->attributes[sample->labels];
		message.n_attributes = arrlenu(message.attributes);
		message.values = &value;
		message.n_values = 1;
		if (value)
			arrput(packed, otlp_pack(arena, &message.base));
	}
	return packed;
}

/* Its id is a hash of all that it says, so that one which is sent again has the same. */
static ProtobufCBinaryData pack_profile(struct otlp_writer *writer, const struct origin *origin,
					size_t column, uint64_t context_hash)
{
	const struct profile *profile = writer->profile;
	CLEANUP(arena_deinit) struct arena scratch = {};
	AUTO_ARRFREE ProtobufCBinaryData *samples = pack_samples(writer, &scratch, origin, column);
	Otlp__ValueType type = value_type(writer, profile->types[column]);
	Otlp__ValueType period_type = value_type(writer, profile->period_type);
	Otlp__Profile message = OTLP__PROFILE__INIT;
	XXH128_canonical_t id;

	message.sample_type = &type;
	message.samples = samples;
	message.n_samples = arrlenu(samples);
	message.time_unix_nano = profile->start_ns;
	message.duration_nano = profile->duration_ns;
	message.period_type = &period_type;
	message.period = profile->period;

	ProtobufCBinaryData content = otlp_pack(&scratch, &message.base);

	XXH128_canonicalFromHash(&id,
				 XXH3_128bits_withSeed(content.data, content.len, context_hash));
	message.id = (ProtobufCBinaryData){ sizeof(id.digest), id.digest };
	return otlp_pack(&writer->arena, &message.base);
}

struct resource_attributes {
	struct arena *arena;
	struct interner keys;
	ProtobufCBinaryData *packed;
};

static void put_resource_attribute(struct resource_attributes *set, const char *key,
				   const char *text)
{
	if (!text || !*text || !is_new_key(&set->keys, key))
		return;

	AUTO_FREE char *valid = text_valid_utf8(text);
	Otlp__KeyValue pair = OTLP__KEY_VALUE__INIT;
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_TEXT;
	value.text = valid;
	pair.key = (char *)key;
	pair.value = &value;
	arrput(set->packed, otlp_pack(set->arena, &pair.base));
}

/* As an stb_ds array. */
static ProtobufCBinaryData *describe_resource(struct otlp_writer *writer,
					      const struct origin *origin)
{
	struct resource_attributes set = { &writer->arena };
	const char *program = profile_fact(writer->profile, FACT_PROGRAM);
	const char *slash = strchr(origin->pod, '/');
	AUTO_FREE char *namespace = slash ? xstrndup(origin->pod, slash - origin->pod) : NULL;

	array_for_each(label, writer->labels)
		put_resource_attribute(&set, label->name, label->value);
	/* A command that was recorded is not the service in whose cgroup it was started. */
	put_resource_attribute(&set, OTLP_SERVICE_NAME,
			       program && !*origin->container ? program : origin->service);
	put_resource_attribute(&set, "host.name", profile_fact(writer->profile, FACT_HOST));
	put_resource_attribute(&set, "container.name", origin->container);
	put_resource_attribute(&set, "container.id", origin->container_id);
	put_resource_attribute(&set, "k8s.namespace.name", namespace);
	put_resource_attribute(&set, slash ? "k8s.pod.name" : "k8s.pod.uid",
			       slash ? slash + 1 : origin->pod);
	interner_deinit(&set.keys);
	return set.packed;
}

static ProtobufCBinaryData pack_resource(struct otlp_writer *writer, const struct origin *origin)
{
	AUTO_ARRFREE ProtobufCBinaryData *attributes = describe_resource(writer, origin);
	AUTO_ARRFREE ProtobufCBinaryData *profiles = NULL;
	Otlp__ResourceProfiles message = OTLP__RESOURCE_PROFILES__INIT;
	Otlp__ScopeProfiles scoped = OTLP__SCOPE_PROFILES__INIT;
	Otlp__Resource resource = OTLP__RESOURCE__INIT;
	Otlp__Scope scope = OTLP__SCOPE__INIT;
	size_t type_count = profile_type_count(writer->profile);
	uint64_t hash = writer->dictionary_hash;

	array_for_each(attribute, attributes)
		hash = XXH3_64bits_withSeed(attribute->data, attribute->len, hash);
	/* Viewers open the first. */
	for (size_t i = 0; i < type_count; i++)
		arrput(profiles,
		       pack_profile(writer, origin,
				    (writer->profile->default_type + i) % type_count, hash));
	scope.name = "stacktally";
	scope.version = STACKTALLY_VERSION;
	scoped.scope = &scope;
	scoped.profiles = profiles;
	scoped.n_profiles = arrlenu(profiles);
	resource.attributes = attributes;
	resource.n_attributes = arrlenu(attributes);
	message.resource = &resource;
	message.scope_profiles = &scoped;
	return otlp_pack(&writer->arena, &message.base);
}

static void otlp_writer_deinit(struct otlp_writer *writer)
{
	for (label_set_id id = 0; id < writer->profile->label_sets.count; id++)
		arrfree(writer->attributes[id]);
	free(writer->attributes);
	free(writer->stacks);
	otlp_dictionary_deinit(&writer->dictionary);
	arena_deinit(&writer->arena);
}

void *otlp_encode(const struct profile *profile, const struct origin *origins, size_t origin_count,
		  const struct origin_label *labels, size_t *size)
{
	CLEANUP(otlp_writer_deinit) struct otlp_writer writer = { profile, labels };
	AUTO_ARRFREE ProtobufCBinaryData *resources = NULL;
	Otlp__Data message = OTLP__DATA__INIT;

	writer.attributes = xcalloc(profile->label_sets.count, sizeof(*writer.attributes));
	writer.stacks = xcalloc(profile->stacks.count, sizeof(*writer.stacks));
	otlp_dictionary_init(&writer.dictionary, profile);
	/* The dictionary is finished first, since the profiles' ids depend on it. */
	value_type(&writer, profile->period_type);
	array_for_each(type, profile->types)
		value_type(&writer, *type);
	for (size_t i = 0; i < origin_count; i++)
		add_to_dictionary(&writer, &origins[i]);
	message.dictionary = otlp_dictionary_pack(&writer.dictionary, &writer.arena);
	writer.dictionary_hash = XXH3_64bits(message.dictionary.data, message.dictionary.len);
	for (size_t i = 0; i < origin_count; i++)
		arrput(resources, pack_resource(&writer, &origins[i]));
	message.resources = resources;
	message.n_resources = origin_count;

	void *bytes = xmalloc(otlp__data__get_packed_size(&message));

	*size = otlp__data__pack(&message, bytes);
	return bytes;
}

void otlp_write(const struct profile *profile, FILE *out)
{
	CLEANUP(origins_deinit) struct origins origins;
	size_t size;

	origins_init(&origins, profile);

	AUTO_FREE void *bytes =
		otlp_encode(profile, origins.list, arrlenu(origins.list), NULL, &size);

	fwrite(bytes, 1, size, out);
}
