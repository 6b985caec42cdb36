/* Machine sizes and their prices. */
#include "providers/azure/parts.h"

static bool is_restricted(const json_t *sku, const char *zone)
{
	cod_json_each (restriction, json_object_get(sku, "restrictions"))
		if (cod_equal(cod_json_text(restriction, "type"), "Location") ||
		    (zone && cod_json_contains(cod_json_at(restriction, "restrictionInfo.zones"), zone)))
			return true;
	return false;
}

static bool boots_our_images(const json_t *capabilities)
{
	return !cod_equal(cod_json_text(capabilities, "CpuArchitectureType"), "Arm64") &&
	       strstr(cod_json_text(capabilities, "HyperVGenerations"), "V2");
}

/* Capabilities by size. The list is megabytes long and has no filter by name, so an account fetches it once. */
static bool load_sizes(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	if ((*ret = json_object_get(account->facts, "sizes")))
		return true;
	json_auto_t *skus = json_array();
	cod_autofree char *query =
		cod_format("$filter=location%%20eq%%20%%27%s%%27", cod_account_setting(account, "region"));
	if (!cod_arm_list(account, "list the machine sizes", COD_ARM_COMPUTE "/skus", query, skus, err))
		return false;
	*ret = json_object();
	json_object_set_new(account->facts, "sizes", *ret);
	cod_json_each (sku, skus) {
		json_auto_t *capabilities = json_object();
		cod_json_each (each, json_object_get(sku, "capabilities"))
			cod_json_set_text(capabilities, cod_json_text(each, "name"), cod_json_text(each, "value"));
		if (cod_equal(cod_json_text(sku, "resourceType"), "virtualMachines") &&
		    boots_our_images(capabilities) && !is_restricted(sku, cod_account_setting(account, "zone")))
			json_object_set(*ret, cod_json_text(sku, "name"), capabilities);
	}
	return true;
}

bool cod_azure_capabilities(struct cod_account *account, const char *type, const json_t **ret, struct cod_error *err)
{
	json_t *sizes;
	if (!load_sizes(account, &sizes, err))
		return false;
	*ret = json_object_get(sizes, type);
	return true;
}

const char *cod_azure_disk_controller(const json_t *capabilities)
{
	return cod_equal(cod_json_text(capabilities, "DiskControllerTypes"), "NVMe") ? "NVMe" : "SCSI";
}

static double amount(const json_t *capabilities, const char *name)
{
	return strtod(cod_json_text(capabilities, name), NULL);
}

bool cod_azure_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err)
{
	json_t *sizes, *size;
	const char *name;
	if (!load_sizes(account, &sizes, err))
		return false;
	json_object_foreach (sizes, name, size) {
		bool rdma = cod_equal(cod_json_text(size, "RdmaEnabled"), "True");
		if (!wanted || cod_json_contains(wanted, name))
			cod_types_add(types, &(struct cod_machine_type){
						     .name = name,
						     .cpus = amount(size, "vCPUsAvailable") ?: amount(size, "vCPUs"),
						     .memory_mib = amount(size, "MemoryGB") * 1024,
						     .gpus = amount(size, "GPUs"),
						     .interconnect = rdma ? COD_AZURE_INTERCONNECT : NULL,
					     });
	}
	return true;
}

static bool fetch_prices(struct cod_account *account, const void *query, const char *token, json_t *items,
                         char **ret_next, struct cod_error *err)
{
	cod_autofree char *url = cod_format("%s/api/retail/prices%s", cod_json_text(account->session, "prices"),
	                                    token ?: (const char *)query);
	json_auto_t *page = NULL;
	if (!cod_api_json(account,
	                  &(struct cod_api_request){ .what = "look up a price", .url = url, .anonymous = true }, &page,
	                  err))
		return false;
	json_array_extend(items, json_object_get(page, "Items"));
	*ret_next = cod_copy(strchrnul(cod_json_text(page, "NextPageLink"), '?'));
	return true;
}

bool cod_azure_price(struct cod_account *account, const char *type, double *ret_dollars, struct cod_error *err)
{
	const char *region = cod_account_setting(account, "region");
	cod_autofree char *filter = cod_format("serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and "
	                                       "armRegionName eq '%s' and armSkuName eq '%s'",
	                                       region, type);
	cod_autofree char *escaped = cod_url_escape(filter);
	cod_autofree char *query = cod_format("?api-version=2023-01-01-preview&$filter=%s", escaped);
	json_auto_t *items = json_array();
	if (!cod_api_pages(account, fetch_prices, query, items, err))
		return false;
	cod_json_each (item, items) {
		*ret_dollars = json_number_value(json_object_get(item, "retailPrice"));
		if (*ret_dollars > 0 &&
		    !cod_matches(cod_json_text(item, "productName"), ".*( Windows|Cloud ?Services)") &&
		    !cod_matches(cod_json_text(item, "meterName"), ".* Low Priority") &&
		    !cod_matches(cod_json_text(item, "skuName"), ".* Spot"))
			return true;
	}
	return cod_fail(err, COD_ERROR_NOT_FOUND, "Azure publishes none for %s in %s", type, region);
}
