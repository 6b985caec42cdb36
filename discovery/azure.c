/* Azure's instance metadata service, and the wire server that waits to hear of a boot. */
#include "discovery/metadata_service.h"

#define COMPUTE "/metadata/instance/compute?api-version=2021-08-01"
#define EVENTS "/metadata/scheduledevents?api-version=2020-07-01"
#define WIRE_SERVER "168.63.129.16"
#define WIRE_HEADERS "x-ms-version: 2012-11-30", "x-ms-agent-name: cod"

static bool describe(struct cod_metadata *metadata, struct cod_facts *facts, struct cod_error *err)
{
	json_auto_t *compute = NULL;
	if (!cod_metadata_read_json(metadata, COMPUTE, &compute, err))
		return false;

	/* The name would not do as the id, since a scale set gives it out again. */
	facts->instance = cod_copy(cod_json_text(compute, "vmId"));
	cod_json_each (key, json_object_get(compute, "publicKeys"))
		cod_facts_add_keys(facts, cod_json_text(key, "keyData"));
	return cod_facts_decode_user_data(facts, cod_json_text(compute, "userData"), err);
}

static bool read_tag(struct cod_metadata *metadata, const char *name, char **ret_value, struct cod_error *err)
{
	json_auto_t *compute = NULL;
	if (!cod_metadata_read_json(metadata, COMPUTE, &compute, err))
		return false;

	cod_json_each (tag, json_object_get(compute, "tagsList"))
		if (!*ret_value && strcasecmp(cod_json_text(tag, "name"), name) == 0)
			*ret_value = cod_copy(cod_json_text(tag, "value"));
	return true;
}

/* A machine is told of its neighbours' events too. */
static bool read_notice(struct cod_metadata *metadata, bool *ret_given, struct cod_error *err)
{
	json_auto_t *schedule = NULL;
	json_auto_t *compute = NULL;
	if (!cod_metadata_read_json(metadata, EVENTS, &schedule, err))
		return false;

	cod_json_each (event, json_object_get(schedule, "Events")) {
		if (!cod_equal(cod_json_text(event, "EventType"), "Preempt"))
			continue;
		if (!compute && !cod_metadata_read_json(metadata, COMPUTE, &compute, err))
			return false;
		*ret_given |= cod_json_contains(json_object_get(event, "Resources"), cod_json_text(compute, "name"));
	}
	return true;
}

/* The text of the first element @name, still escaped, as it only goes back into XML. NULL if there is none. */
static char *element(const char *xml, const char *name)
{
	cod_autofree char *opening = cod_format("<%s>", name);
	const char *start = strstr(xml, opening);
	const char *end = start ? strchr(start + 1, '<') : NULL;
	if (!end)
		return NULL;

	start += strlen(opening);
	return cod_trim(cod_must(strndup(start, (size_t)(end - start))));
}

static bool report_ready(struct cod_metadata *metadata, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes goal = { 0 };
	struct cod_http_request ask = { .url = "http://" WIRE_SERVER "/machine/?comp=goalstate",
		                        .headers = COD_ARGV(WIRE_HEADERS) };
	if (!cod_metadata_send(metadata, &ask, &goal, err))
		return false;

	cod_autofree char *incarnation = element(goal.data, "Incarnation");
	cod_autofree char *container = element(goal.data, "ContainerId");
	cod_autofree char *role = element(goal.data, "InstanceId");
	if (!incarnation || !container || !role)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s names no incarnation, container or instance", ask.url);

	cod_autofree char *health =
		cod_format("<?xml version=\"1.0\" encoding=\"utf-8\"?><Health>"
	                   "<GoalStateIncarnation>%s</GoalStateIncarnation><Container><ContainerId>%s</ContainerId>"
	                   "<RoleInstanceList><Role><InstanceId>%s</InstanceId><Health><State>Ready</State></Health>"
	                   "</Role></RoleInstanceList></Container></Health>",
	                   incarnation, container, role);
	struct cod_http_request tell = {
		.url = "http://" WIRE_SERVER "/machine?comp=health",
		.headers = COD_ARGV(WIRE_HEADERS, "Content-Type: text/xml;charset=utf-8"),
		.body = health,
		.body_size = strlen(health),
	};
	cod_cleanup(cod_bytes_free) struct cod_bytes answer = { 0 };
	return cod_metadata_send(metadata, &tell, &answer, err);
}

static const struct cod_open_item open_items[] = {
	{ "/metadata/identity/oauth2/token/?",
	  "api-version|resource|client_id|object_id|principal_id|msi_res_id|mi_res_id|xms_cc|token_sha256_to_refresh" },
	/* compute itself is left out, since it has the user-data. */
	{ "/metadata/instance/compute/(azEnvironment|location|name|resourceGroupName|subscriptionId|vmId|vmSize|zone)",
	  "api-version|format" },
	{ 0 },
};

const struct cod_metadata_service cod_metadata_azure = {
	.name = "azure",
	.signs = COD_DMI_SIGNS({ "chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77" }),
	.header = "Metadata: true",
	.retries_not_found = true,
	.tag_place = "in the machine's tags",
	.guarded = { COD_METADATA_ADDRESS ", " WIRE_SERVER, NULL, "80, 32526" },
	.open_to_jobs = { open_items, "metadata" },
	/* NVMe disks come blank. The temporary disk, of either generation of machine, mostly comes formatted. */
	.own_disks = COD_ARGV("/dev/disk/by-id/nvme-Microsoft_NVMe_Direct_Disk*",
	                      "/dev/disk/by-path/*-vmbus-000000000001*-lun-0",
	                      "/dev/disk/by-path/*-vmbus-f8b3781a1e824818a1c363d806ec15bb-lun-1"),
	.describe = describe,
	.read_tag = read_tag,
	.read_notice = read_notice,
	.report_ready = report_ready,
};
