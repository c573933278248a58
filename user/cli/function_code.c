/*
 * The worker names addresses and knows no more of a function. So its bounds are where the name
 * changes, which holds for every source of names: symbols, debug files, .eh_frame, Go's table.
 */
#include "cli/function_code.h"

#include <elf.h>
#include <string.h>

#include "base/containers.h"
#include "format/source_file.h"
#include "worker/disassembler.h"
#include "worker/program_file.h"

#define PROBE_BYTES 2048
#define LARGEST_FUNCTION_MB 2

struct program {
	struct annotation *annotation;
	struct worker *worker;
	struct helper disassembler;
	const struct arch *arch;
	struct program_file found;
};

/* Sets @last to the farthest offset from it, in steps of @step, up to which the name stays. */
static bool probe(struct program *program, uint64_t *last, int step)
{
	struct symbol_answer answer;
	uint64_t offsets[PROBE_BYTES];

	for (size_t done = 0; done < LARGEST_FUNCTION_MB << 20; done += PROBE_BYTES) {
		for (int i = 0; i < PROBE_BYTES; i++)
			offsets[i] = *last + i * step;
		if (worker_symbolize(program->worker, &program->found.file, offsets, PROBE_BYTES,
				     &answer))
			return false;
		for (int i = 0; i < PROBE_BYTES; i++) {
			const char *name = answer.chains[i].frames->name;

			if (!code_layout_address(program->found.layout, offsets[i],
						 &(uint64_t){ 0 }) ||
			    !strcmp(name, FRAME_NAME_UNKNOWN) ||
			    strcmp(name, answer.chains->frames->name) != 0)
				return i > 0;
			*last = offsets[i];
		}
	}
	return false;
}

/* Whether the instruction of @chain is the annotated function's, and not only its host's. */
static bool belongs(const struct annotation *annotation, const struct symbol_chain *chain)
{
	bool found = !annotation->function->inlined;

	for (size_t depth = 1; depth < chain->depth && !found; depth++)
		found = strcmp(chain->frames[depth].name, annotation->function->text) == 0;
	return found;
}

/* Takes the sampled addresses below @end off the front of @sampled, and says if there were any. */
static bool pass_sampled(const struct annotation *annotation, size_t *sampled, uint64_t end)
{
	size_t before = *sampled;

	while (*sampled < arrlenu(annotation->instructions) &&
	       annotation->instructions[*sampled].offset < end)
		++*sampled;
	return *sampled > before;
}

/* Appends the function around the sampled address number @sampled, and moves that on. */
static bool add_function(struct program *program, size_t *sampled,
			 struct annotated_instruction **code)
{
	struct annotation *annotation = program->annotation;
	uint64_t first = annotation->instructions[*sampled].offset, last = first, address;
	struct symbol_answer answer;

	if (!probe(program, &first, -1) || !probe(program, &last, 1) ||
	    !code_layout_address(program->found.layout, first, &address) ||
	    (*code && first < arrlast(*code).offset + arrlast(*code).size))
		return false;

	AUTO_ARRFREE struct decoded_instruction *decoded =
		disassembler_ask(&program->disassembler, program->arch, program->found.file.fd,
				 (struct address_range){ first, last + 1 }, address);
	/* For each instruction, its own and its target's. */
	AUTO_ARRFREE uint64_t *offsets = NULL;
	uint64_t offset = first, bias = address - first;

	array_for_each(instruction, decoded) {
		arrput(offsets, offset);
		arrput(offsets, instruction->target ? instruction->target - bias : offset);
		offset += instruction->size;
	}
	if (offset <= last || worker_symbolize(program->worker, &program->found.file, offsets,
					       arrlenu(offsets), &answer))
		return false;
	for (size_t i = 0; i < arrlenu(decoded); i++) {
		const struct symbol_chain *chain = &answer.chains[2 * i];
		const struct symbol_frame *innermost = &chain->frames[chain->depth - 1];
		uint64_t own = offsets[2 * i], target = offsets[2 * i + 1];

		if (!pass_sampled(annotation, sampled, own + decoded[i].size) &&
		    !belongs(annotation, chain))
			continue;

		struct annotated_instruction instruction = {
			own,
			decoded[i].size,
			own + bias,
			!decoded[i].target || (target > first && target <= last) ?
				xstrdup(decoded[i].text) :
				xasprintf("%s <%s>", decoded[i].text, chain[1].frames->name),
			annotation_place(annotation, innermost->file, innermost->line),
			chain->depth > 1 ? xstrdup(innermost->name) : NULL,
			target >= first && target <= last ? decoded[i].target : 0,
		};

		arrput(*code, instruction);
	}
	return true;
}

/* Returns what stood in the way, for the caller to free, or NULL. */
static char *read_code(struct program *program, const struct worker_options *options)
{
	struct annotation *annotation = program->annotation;
	struct annotated_instruction *code = NULL;
	Elf64_Half machine = EM_NONE;
	char *obstacle = program_file_find(
		&program->found, program->worker, options,
		&(struct program_query){ annotation->path, annotation->build_id, annotation->pid,
					 annotation->instructions->offset });

	if (obstacle)
		return obstacle;
	if (pread(program->found.file.fd, &machine, sizeof(machine),
		  offsetof(Elf64_Ehdr, e_machine)) > 0)
		program->arch = arch_of_machine(machine);
	if (!program->arch)
		return xasprintf("%s is for an architecture that cannot be disassembled",
				 annotation->path);
	for (size_t sampled = 0; sampled < arrlenu(annotation->instructions);) {
		if (!add_function(program, &sampled, &code)) {
			annotated_instructions_free(code);
			return xasprintf("%s does not say where the function starts and ends, "
					 "or it is larger than %d MB",
					 annotation->path, LARGEST_FUNCTION_MB);
		}
	}
	annotation_set_code(annotation, code);
	return NULL;
}

static const char *why_no_code(const struct annotation *annotation)
{
	if (annotation->mixes_builds)
		return "the samples are of several builds; annotate one profile, or one --pid";
	if (!annotation->instructions)
		return "the profile has no addresses for it";
	if (annotation->function->kind != CODE_USER || *annotation->path == '[')
		return "code of the kernel, the vDSO, a JIT or an interpreter is in no file to read";
	if (!*annotation->build_id)
		return "the profile has no build id to know the program by";
	return NULL;
}

static void complete(void *context, struct annotation *annotation)
{
	const struct annotate_paths *paths = context;
	const struct profile *profile = annotation->selection->source;
	const char *obstacle = why_no_code(annotation);

	if (obstacle) {
		annotation->code_remark = xstrdup(obstacle);
	} else {
		struct program program = { annotation, worker_create(&paths->names),
					   .found.file.fd = -1 };

		annotation->code_remark = read_code(&program, &paths->names);
		helper_stop(&program.disassembler);
		worker_destroy(program.worker);
		program_file_deinit(&program.found);
	}
	array_for_each(file, annotation->files)
		source_file_load(*file, paths->source_dirs, profile->start_ns);
}

struct annotator annotator_of_files(const struct annotate_paths *paths)
{
	return (struct annotator){ complete, (void *)paths };
}
