#include "providers/aws/types.h"

#include "cluster/spec.h"

/* More than any number of alternatives. */
#define FIRST_CHOICE_WEIGHT 1000

bool cod_aws_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err)
{
	/* As a filter, an unknown name is left out; as a parameter it would fail the call. */
	json_t *names = wanted ? json_pack("{s:s, s:O}", "Name", "instance-type", "Value", wanted) : NULL;
	json_auto_t *found = NULL;
	if (!cod_aws_list(account, &cod_aws_ec2, "DescribeInstanceTypes", "instanceTypeSet",
	                  json_pack("{s:[o, o*]}", "Filter",
	                            cod_aws_filter("processor-info.supported-architecture", "x86_64"), names),
	                  &found, err))
		return false;
	cod_json_each (type, found) {
		double gpus = 0;
		cod_json_each (model, cod_json_at(type, "gpuInfo.gpus"))
			gpus += (double)cod_aws_number(model, "count");
		bool efa = cod_equal(cod_json_text_at(type, "networkInfo.efaSupported"), "true");
		cod_types_add(types, &(struct cod_machine_type){
					     .name = cod_json_text(type, "instanceType"),
					     .cpus = (double)cod_aws_number(type, "vCpuInfo.defaultVCpus"),
					     .memory_mib = (double)cod_aws_number(type, "memoryInfo.sizeInMiB"),
					     .gpus = gpus,
					     .interconnect = efa ? COD_AWS_INTERCONNECT : NULL,
				     });
	}
	return true;
}

static bool offers(const json_t *offerings, const char *zone, const char *type)
{
	cod_json_each (offering, offerings)
		if (cod_equal(cod_json_text(offering, "location"), zone) &&
		    cod_equal(cod_json_text(offering, "instanceType"), type))
			return true;
	return false;
}

/* @needs has the choices of type for each role. A zone that lacks all of one role's scores 0. */
static int score(const json_t *offerings, const char *zone, const json_t *needs)
{
	int total = 0;
	cod_json_each (choices, needs) {
		int before = total;
		cod_json_each (type, choices)
			if (offers(offerings, zone, json_string_value(type)))
				total += type_index == 0 ? FIRST_CHOICE_WEIGHT : 1;
		if (total == before)
			return 0;
	}
	return total;
}

/* Local Zones, which have longer names, come last. */
static bool comes_before(const char *a, const char *b)
{
	return strlen(a) == strlen(b) ? strcmp(a, b) < 0 : strlen(a) < strlen(b);
}

bool cod_aws_choose_zone(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *needs = json_pack("[[s]]", cod_account_type(account, NULL)), *types = json_array(),
		    *offerings = NULL;
	cod_json_each (group, cod_spec_groups(account->settings))
		json_array_append_new(needs, cod_account_types(account, group));
	cod_json_each (choices, needs)
		json_array_extend(types, choices);
	if (!cod_aws_list(account, &cod_aws_ec2, "DescribeInstanceTypeOfferings", "instanceTypeOfferingSet",
	                  json_pack("{s:s, s:[{s:s, s:O}]}", "LocationType", "availability-zone", "Filter", "Name",
	                            "instance-type", "Value", types),
	                  &offerings, err))
		return false;
	const char *given = cod_account_setting(account, "zone"), *best = NULL;
	int best_score = 0;
	cod_json_each (offering, offerings) {
		const char *zone = given ?: cod_json_text(offering, "location");
		int its_score = score(offerings, zone, needs);
		if (its_score > best_score || (best && its_score == best_score && comes_before(zone, best))) {
			best = zone;
			best_score = its_score;
		}
	}
	if (!best)
		return cod_fail(err, COD_ERROR_INVALID,
		                "AWS does not offer both the head's and the nodes' types in %s; choose other types, or "
		                "another --zone or --region",
		                given ?: "any one zone");
	cod_json_set_text(account->facts, "zone", best);
	return true;
}

static json_t *first_member(json_t *object)
{
	return json_object_iter_value(json_object_iter(object));
}

bool cod_aws_price(struct cod_account *account, const char *type, double *ret_dollars, struct cod_error *err)
{
	const char *region = cod_account_setting(account, "region");
	if (cod_matches(region, "(cn|us-gov)-.*"))
		return cod_fail(err, COD_ERROR_FAILED, "AWS's price list does not take the credentials of %s", region);
	const char *const terms[][2] = {
		{ "instanceType", type },       { "regionCode", region },   { "operatingSystem", "Linux" },
		{ "tenancy", "Shared" },        { "preInstalledSw", "NA" }, { "capacitystatus", "Used" },
		{ "marketoption", "OnDemand" },
	};
	json_t *filters = json_array();
	for (size_t i = 0; i < COD_COUNT(terms); i++)
		json_array_append_new(filters, json_pack("{s:s, s:s, s:s}", "Type", "TERM_MATCH", "Field", terms[i][0],
		                                         "Value", terms[i][1]));
	json_auto_t *query = json_pack("{s:s, s:o}", "ServiceCode", "AmazonEC2", "Filters", filters), *reply = NULL;
	cod_autofree char *body = cod_json_dump(query);
	struct cod_api_request request = {
		.what = "GetProducts",
		.method = "POST",
		.url = "/",
		.headers = COD_ARGV("Content-Type: application/x-amz-json-1.1",
		                    "X-Amz-Target: AWSPriceListService.GetProducts"),
		.body = body,
		.body_size = strlen(body),
	};
	if (!cod_aws_json(account, &cod_aws_pricing, request, &reply, err))
		return false;
	/* Each product is JSON within a string. */
	json_auto_t *product = json_loads(cod_json_text_at(reply, "PriceList.0"), 0, NULL);
	json_t *term = first_member(cod_json_at(product, "terms.OnDemand"));
	*ret_dollars = strtod(
		cod_json_text_at(first_member(json_object_get(term, "priceDimensions")), "pricePerUnit.USD"), NULL);
	return *ret_dollars > 0 || cod_fail(err, COD_ERROR_NOT_FOUND, "AWS lists none for %s in %s", type, region);
}
