/* A cluster's life on a cloud. */
#include "providers/cloud/cloud.h"

#include "cluster/spec.h"
#include "common/progress.h"
#include "providers/cloud/homes.h"
#include "providers/cloud/images.h"
#include "providers/cloud/steps.h"
#include "providers/cloud/stock.h"

#define MACHINES_TIMEOUT_MS (15 * COD_MINUTE)

const struct cod_check *const cod_cloud_checks[] = { NULL };

static bool list(const struct cod_cluster *cluster, json_t **ret_machines, struct cod_error *err)
{
	struct cod_account *account;
	json_auto_t *machines = json_array();
	if (!cod_account_of(cluster, &account, err) || !account->driver->list_machines(account, machines, err))
		return false;
	*ret_machines = cod_take(machines);
	return true;
}

static bool grow(const struct cod_cluster *cluster, const char *name, int64_t size, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;
	const json_t *group = cod_spec_group(cluster->spec, name);
	json_auto_t *types = cod_account_types(account, group);
	cod_json_each (type, size > 0 ? types : NULL) {
		cod_progress("Asking %s for %lld node%s", account->driver->title, (long long)size, cod_plural(size));
		if (account->driver->grow(account, group, size, json_string_value(type), err)) {
			if (type_index > 0)
				cod_note("Group %s got %s instead.", name, json_string_value(type));
			return true;
		}
		/* Quotas are by family of types, so another type may get round one too. */
		if ((err->kind != COD_ERROR_CAPACITY && err->kind != COD_ERROR_QUOTA) ||
		    type_index + 1 == json_array_size(types))
			return false;
		cod_note("%s has no %s for more of %s; trying %s.", account->driver->title,
		         err->kind == COD_ERROR_QUOTA ? "quota" : "capacity", json_string_value(type),
		         json_string_value(json_array_get(types, type_index + 1)));
	}
	return true;
}

static bool find_machines(struct cod_account *account, const json_t *instances, json_t **ret, struct cod_error *err)
{
	json_auto_t *machines = json_array();
	if (!account->driver->list_machines(account, machines, err))
		return false;
	*ret = json_array();
	cod_json_each (machine, machines)
		if (cod_json_contains(instances, cod_json_text(machine, "instance")))
			json_array_append(*ret, machine);
	return true;
}

static bool check_gone(struct cod_account *account, void *instances, bool *ret_done, struct cod_error *err)
{
	json_auto_t *left = NULL;
	if (!find_machines(account, instances, &left, err))
		return false;
	*ret_done = json_array_size(left) == 0;
	return true;
}

static bool remove_machines(const struct cod_cluster *cluster, const json_t *instances, struct cod_error *err)
{
	struct cod_account *account;
	json_auto_t *machines = NULL;
	return cod_account_of(cluster, &account, err) && find_machines(account, instances, &machines, err) &&
	       (json_array_size(machines) == 0 ||
	        (account->driver->remove_machines(account, machines, err) &&
	         cod_api_await(account, "the nodes to go", MACHINES_TIMEOUT_MS, check_gone, (void *)instances, err)));
}

static bool halt(const struct cod_cluster *cluster, struct cod_error *err)
{
	struct cod_account *account;
	return cod_account_of(cluster, &account, err) && account->driver->stop(account, err);
}

const struct cod_group_operations cod_cloud_groups = {
	.list = list, .grow = grow, .remove = remove_machines, .halt = halt
};

bool cod_cloud_keeps_image(const struct cod_cluster *cluster)
{
	return json_object_get(cluster->record, "image_id");
}

/* Before anything is created, as it would be a poor reason to fail half-way. */
static bool check_user_data(struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *largest = NULL;
	return cod_account_user_data(account, NULL, &largest, err);
}

static bool choose_image(struct cod_account *account, struct cod_cluster *cluster, const json_t *image_file,
                         struct cod_error *err)
{
	const char *image = cod_json_text(cluster->spec, "image");
	cod_autofree char *id = NULL;
	if (cod_cloud_keeps_image(cluster))
		return true;
	if (image_file && !cod_cloud_publish(account, image, image_file, &id, err))
		return false;
	if (cod_cloud_wants_stock_image(account) && !cod_cloud_find_stock_image(account, &id, err))
		return false;
	cod_json_set_text(cluster->record, "image_id", id ?: image);
	cod_json_set_text(account->facts, "image_id", id ?: image);
	return cod_cluster_save(cluster, err);
}

/* Its addresses last, and with them in the record, reaching the head takes no credentials. */
static bool note_head(struct cod_account *account, void *record, bool *ret_done, struct cod_error *err)
{
	json_auto_t *machines = json_array();
	if (!account->driver->list_machines(account, machines, err))
		return false;
	json_t *head = cod_machines_head(machines);
	*ret_done = cod_json_flag(head, "running") && *cod_json_text(head, "public_address");
	if (*ret_done)
		json_object_set(record, "head", head);
	return true;
}

bool cod_cloud_start(struct cod_cluster *cluster, const json_t *image_file, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;
	account->resumes = cod_cloud_keeps_image(cluster) || json_object_get(cluster->record, "head");
	return check_user_data(account, err) && choose_image(account, cluster, image_file, err) &&
	       cod_steps_create(account, err) &&
	       cod_api_await(account, "the head's address", MACHINES_TIMEOUT_MS, note_head, cluster->record, err) &&
	       cod_cluster_save(cluster, err);
}

bool cod_cloud_stop(struct cod_cluster *cluster, struct cod_error *err)
{
	struct cod_account *account;
	json_object_del(cluster->record, "head");
	/* A head that resizes may have grown a group again in its last moments. */
	return cod_account_of(cluster, &account, err) && account->driver->stop(account, err) &&
	       (!cod_spec_autoscales(cluster->spec) || account->driver->stop(account, err));
}

bool cod_cloud_update_templates(struct cod_cluster *cluster, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;
	cod_json_each (group, cod_spec_groups(account->settings))
		if (!account->driver->update_template(account, group, err))
			return false;
	return true;
}

bool cod_cloud_remove_group(struct cod_cluster *cluster, const json_t *group, struct cod_error *err)
{
	struct cod_account *account;
	return cod_group_is_external(group) ||
	       (cod_account_of(cluster, &account, err) && account->driver->remove_group(account, group, err));
}

bool cod_cloud_destroy(struct cod_cluster *cluster, struct cod_error *err)
{
	/* Nothing is created before the image is known. A record that was made from tags knows neither. */
	if (cluster->folder && !cod_cloud_keeps_image(cluster))
		return true;
	struct cod_account *account;
	bool found_any = false;
	if (!cod_account_of(cluster, &account, err) || !cod_steps_remove(account, &found_any, err) ||
	    (!cluster->keeps_home && (!cluster->folder || cod_home_is_wanted(account)) &&
	     !cod_home_remove(account, err)))
		return false;
	if (!found_any && json_object_get(cluster->record, "head"))
		cod_note("Warning: nothing of cluster %s was found on %s. If these credentials are another account's, "
		         "it is still "
		         "billed; with the right ones, run: cod delete %s --provider %s",
		         cluster->name, account->driver->title, cluster->token.id, account->provider->name);
	cod_cloud_mention_images(account);
	return true;
}

bool cod_cloud_console(const struct cod_cluster *cluster, const char *instance, char **ret_text, struct cod_error *err)
{
	struct cod_account *account;
	json_auto_t *wanted = json_pack("[s]", instance), *machines = NULL;
	if (!cod_account_of(cluster, &account, err) || !find_machines(account, wanted, &machines, err))
		return false;
	if (json_array_size(machines) == 0)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "%s has no machine %s in this cluster", account->driver->title, instance);
	return account->driver->console(account, json_array_get(machines, 0), ret_text, err);
}
