#include "providers/cloud/stock.h"

#include "cluster/image.h"

bool cod_cloud_wants_stock_image(const struct cod_account *account)
{
	return cod_account_setting(account, "stock") &&
	       !cod_matches(cod_json_text(account->settings, "image"), account->driver->image_id_pattern);
}

bool cod_cloud_check_stock(const struct cod_account *account, struct cod_error *err)
{
	const char *distribution = cod_account_setting(account, "stock"),
		   *image = cod_account_setting(account, "image");
	/* In a network of their own, a user may have a mirror or a proxy, and point apt at it. */
	if (distribution && cod_json_flag(account->settings, "no-outbound") &&
	    !(cod_account_setting(account, "subnet") && json_object_get(account->settings, "user-data")))
		return cod_fail_usage(
			err, "stock nodes install Slurm as they boot, so they need a way out; leave out "
			     "--no-outbound, or give --subnet, and --user-data that points apt at a mirror there");
	if (!cod_cloud_wants_stock_image(account))
		return true;
	if (!cod_equal(image, COD_DEFAULT_IMAGE))
		return cod_fail_usage(err,
		                      "with --stock, --image takes the cloud's id for an image of %s, and %s is none; "
		                      "leave one of them out",
		                      distribution, image);
	return cod_account_stock_image(account)->name ||
	       cod_fail_usage(err,
	                      "%s offers no image of %s; use --stock %s, or import one and give its id with --image",
	                      account->driver->title, distribution, account->driver->stock_images->distribution);
}

bool cod_cloud_find_stock_image(struct cod_account *account, char **ret_id, struct cod_error *err)
{
	const struct cod_stock_image *image = cod_account_stock_image(account);
	*ret_id = NULL;
	if (!account->driver->find_stock_image)
		*ret_id = cod_copy(image->name);
	else if (!account->driver->find_stock_image(account, image, ret_id, err))
		return false;
	return (*ret_id && cod_matches(*ret_id, account->driver->image_id_pattern)) ||
	       cod_fail(err, COD_ERROR_NOT_FOUND, "%s lists no image of %s here; give the id of one with --image",
	                account->driver->title, image->distribution);
}
