#include "providers/oci/shapes.h"

#include "providers/oci/resources.h"

#define DEFAULT_OCPUS 2
#define GB_PER_OCPU 8
#define THREADS_PER_OCPU 2

/* Each tenancy has its own prefix for the domains' names, so their end will do: AD-2. */
static bool is_named(const char *domain, const char *zone)
{
	size_t length = strlen(domain), wanted = strlen(zone);
	return wanted <= length && strcasecmp(domain + length - wanted, zone) == 0;
}

bool cod_oci_domain(struct cod_account *account, const char **ret, struct cod_error *err)
{
	const char *zone = cod_account_setting(account, "zone") ?: "", *chosen = NULL;
	*ret = cod_account_fact(account, "domain");
	if (**ret && is_named(*ret, zone))
		return true;
	if (!cod_account_log_in(account, err))
		return false;
	json_auto_t *domains = NULL;
	cod_autofree char *names = NULL;
	cod_autofree char *query = cod_format("?compartmentId=%s", cod_account_setting(account, "oci-compartment"));
	struct cod_oci_call call = { "list availability domains", .service = COD_OCI_IDENTITY,
		                     .collection = "availabilityDomains", .rest = query };
	if (!cod_oci_pages(account, &call, &domains, err))
		return false;
	cod_json_each (domain, domains) {
		const char *name = cod_json_text(domain, "name");
		cod_append_item(&names, ", ", name);
		if (is_named(name, zone) && (!chosen || strcmp(name, chosen) < 0))
			chosen = name;
	}
	if (!chosen)
		return cod_fail_usage(err, "--zone: there is no availability domain %s here, only: %s", zone,
		                      names ? cod_printable(names) : "none");
	cod_json_set_text(account->facts, "domain", chosen);
	*ret = cod_account_fact(account, "domain");
	return true;
}

void cod_oci_set_shape(json_t *details, const char *type)
{
	size_t length = strcspn(type, ":");
	json_object_set_new(details, "shape", json_stringn(type, length));
	json_object_del(details, "shapeConfig");
	if (!type[length] && !cod_matches(type, ".*\\.(Flex|Generic)"))
		return;
	char *rest = "";
	json_int_t ocpus = type[length] ? strtol(type + length + 1, &rest, 10) : DEFAULT_OCPUS;
	json_int_t memory = *rest ? strtol(rest + 1, NULL, 10) : ocpus * GB_PER_OCPU;
	json_object_set_new(details, "shapeConfig", json_pack("{s:I, s:I}", "ocpus", ocpus, "memoryInGBs", memory));
}

static double number_at(const json_t *value, const char *path)
{
	return json_number_value(cod_json_at(value, path));
}

/* Adds the type @name if it is @shape, in a size that @shape can have. */
static bool offer(const json_t *shape, const char *name, json_t *types)
{
	json_auto_t *details = json_object();
	if (!cod_matches(name, "[^:]+(:[1-9][0-9]{0,4}){0,2}"))
		return false;
	cod_oci_set_shape(details, name);
	const json_t *size = json_object_get(details, "shapeConfig");
	double ocpus = number_at(size ?: shape, "ocpus"), memory = number_at(size ?: shape, "memoryInGBs");
	if (!cod_equal(cod_json_text(details, "shape"), cod_json_text(shape, "shape")) ||
	    (size && (ocpus < number_at(shape, "ocpuOptions.min") || ocpus > number_at(shape, "ocpuOptions.max") ||
	              memory < number_at(shape, "memoryOptions.minInGBs") ||
	              memory > number_at(shape, "memoryOptions.maxInGBs"))))
		return false;
	if (!cod_json_find(types, "name", name))
		cod_types_add(types, &(struct cod_machine_type){
					     .name = name,
					     .cpus = ocpus * THREADS_PER_OCPU,
					     .memory_mib = memory * 1024,
					     .gpus = number_at(shape, "gpus"),
				     });
	return true;
}

bool cod_oci_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err)
{
	const char *domain;
	if (!cod_oci_domain(account, &domain, err))
		return false;
	cod_autofree char *escaped = cod_url_escape(domain), *filter = cod_format("&availabilityDomain=%s", escaped);
	json_auto_t *shapes = NULL;
	if (!cod_oci_list(account, "shapes", filter, &shapes, err))
		return false;
	cod_json_each (shape, shapes) {
		const char *name = cod_json_text(shape, "shape");
		/* Bare metal boots no imported image. */
		if (!cod_after(name, "VM.") ||
		    cod_matches(cod_json_text(shape, "processorDescription"), ".*(Ampere|Grace).*"))
			continue;
		cod_json_each (type, wanted)
			offer(shape, json_string_value(type), types);
		if (!wanted && !offer(shape, name, types)) {
			cod_autofree char *smallest = cod_format("%s:%.0f:%.0f", name, number_at(shape, "ocpus"),
			                                         number_at(shape, "memoryInGBs"));
			offer(shape, smallest, types);
		}
	}
	return true;
}
