#include "cluster/protocol.h"

#include "cluster/options.h"

#define CPUS_MAX 65533 /* Slurm counts them in 16 bits */
#define MEMORY_MAX_MIB ((int64_t)1 << 32)

static const char *const phase_names[] = {
	[COD_PHASE_PREPARING] = "preparing", [COD_PHASE_PREPARED] = "prepared",   [COD_PHASE_RUNNING] = "running",
	[COD_PHASE_FAILED] = "failed",       [COD_PHASE_REBOOTING] = "rebooting",
};

const char *cod_phase_name(enum cod_phase phase)
{
	return phase_names[phase];
}

bool cod_phase_parse(const char *name, enum cod_phase *ret)
{
	for (size_t i = 0; i < COD_COUNT(phase_names); i++) {
		if (cod_equal(name, phase_names[i])) {
			*ret = (enum cod_phase)i;
			return true;
		}
	}
	return false;
}

void cod_shape_set_gpu_sockets(struct cod_shape *shape, const char *digits)
{
	char sockets[] = "0123456789";
	sockets[cod_min(shape->sockets, (int)strlen(sockets))] = '\0';
	size_t count = strlen(digits);
	bool fits = shape->sockets > 1 && count == (size_t)shape->gpus && strspn(digits, sockets) == count;
	snprintf(shape->gpu_sockets, sizeof(shape->gpu_sockets), "%s", fits ? digits : "");
}

bool cod_shape_suits(const struct cod_shape *record, const struct cod_shape *machine)
{
	return record->sockets == machine->sockets && record->cores == machine->cores &&
	       record->threads == machine->threads && record->gpus == machine->gpus &&
	       cod_equal(record->gpu_sockets, machine->gpu_sockets) && record->memory_mib <= machine->memory_mib &&
	       record->memory_mib * 50 >= machine->memory_mib * 49;
}

bool cod_shape_falls_short(const struct cod_shape *machine, const struct cod_shape *record)
{
	return cod_shape_cpus(machine) < cod_shape_cpus(record) || machine->gpus < record->gpus ||
	       machine->memory_mib * 50 < record->memory_mib * 49;
}

int cod_shape_compare(const struct cod_shape *a, const struct cod_shape *b)
{
	int by_size = a->gpus - b->gpus ?: cod_shape_cpus(a) - cod_shape_cpus(b);
	int by_memory = (a->memory_mib > b->memory_mib) - (a->memory_mib < b->memory_mib);
	int by_layout = a->sockets - b->sockets ?: a->threads - b->threads;
	return by_size ?: by_memory ?: by_layout ?: strcmp(a->gpu_sockets, b->gpu_sockets);
}

json_t *cod_shape_to_json(const struct cod_shape *shape)
{
	return json_pack("{s:i, s:i, s:i, s:i, s:I, s:s*}", "gpus", shape->gpus, "sockets", shape->sockets, "cores",
	                 shape->cores, "threads", shape->threads, "memory_mib", (json_int_t)shape->memory_mib,
	                 "gpu_sockets", *shape->gpu_sockets ? shape->gpu_sockets : NULL);
}

static bool within(int64_t value, int64_t max)
{
	return value >= 1 && value <= max;
}

bool cod_shape_from_json(const json_t *object, struct cod_shape *ret, struct cod_error *err)
{
	int64_t sockets = cod_json_integer(object, "sockets"), cores = cod_json_integer(object, "cores"),
		threads = cod_json_integer(object, "threads"), memory = cod_json_integer(object, "memory_mib");
	if (!within(sockets, CPUS_MAX) || !within(cores, CPUS_MAX) || !within(threads, CPUS_MAX) ||
	    !within(sockets * cores * threads, CPUS_MAX) || !within(memory, MEMORY_MAX_MIB))
		return cod_fail(err, COD_ERROR_INVALID,
		                "the shape needs sockets, cores and threads that make 1 to %d CPUs, and memory_mib",
		                CPUS_MAX);
	*ret = (struct cod_shape){ (int)sockets,
		                   (int)cores,
		                   (int)threads,
		                   memory,
		                   (int)cod_min(cod_max(cod_json_integer(object, "gpus"), 0), COD_GPUS_MAX),
		                   "" };
	cod_shape_set_gpu_sockets(ret, cod_json_text(object, "gpu_sockets"));
	return true;
}

/* Not a regular expression: these run for every join, and compiling one costs more than the join does. */
static bool made_of(const char *text, size_t length, const char *punctuation)
{
	for (size_t i = 0; i < length; i++) {
		char c = text[i];
		if (!((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
		      strchr(punctuation, c)))
			return false;
	}
	return length > 0;
}

json_t *cod_exported_folders(const json_t *spec)
{
	if (cod_json_flag(spec, COD_EXISTING))
		return cod_json_flag(spec, "export-home") ? json_pack("[s]", "/home") : json_array();
	json_t *folders = json_array();
	for (const char *const *path = COD_SHARED_FOLDERS; *path; path++)
		if (!cod_json_find(json_object_get(spec, "mounts"), "path", *path))
			json_array_append_new(folders, json_string(*path));
	return folders;
}

bool cod_name_is_of_group(const char *name, const char *group)
{
	const char *suffix = cod_after(name, group);
	int64_t number;
	return suffix && suffix[0] == '-' && suffix[1] >= '1' &&
	       cod_parse_integer(suffix + 1, 1, COD_NODES_MAX, &number);
}

bool cod_instance_is_valid(const char *instance)
{
	size_t length = strlen(instance);
	return length <= COD_INSTANCE_MAX && made_of(instance, 1, "") && made_of(instance, length, "._-");
}

bool cod_ssh_key_is_valid(const char *line)
{
	const char *key = strchr(line, ' ');
	return key && (cod_after(line, "ssh-") || cod_after(line, "ecdsa-") || cod_after(line, "sk-")) &&
	       made_of(line, (size_t)(key - line), "@.-") && made_of(key + 1, strcspn(key + 1, " "), "+/=") &&
	       !strpbrk(line, "\r\n");
}
