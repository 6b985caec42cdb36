#include "providers/cloud/images.h"

#include "common/progress.h"

#define DIGEST_DIGITS 32 /* GCP's labels hold 63 characters */

json_t *cod_image_tags(const char *name, const json_t *image_file)
{
	return json_pack("{s:s, s:o}", COD_TAG_IMAGE, name, COD_TAG_DIGEST,
	                 json_sprintf("%.*s", DIGEST_DIGITS, cod_json_text(image_file, "sha256")));
}

bool cod_cloud_publish(struct cod_account *account, const char *name, const json_t *image_file, char **ret_id,
                       struct cod_error *err)
{
	json_auto_t *images = json_array(), *tags = cod_image_tags(name, image_file);
	if (!account->driver->list_images(account, images, err))
		return false;
	const json_t *existing = cod_json_find(images, "digest", cod_json_text(tags, COD_TAG_DIGEST));
	if (existing) {
		*ret_id = cod_copy(cod_json_text(existing, "id"));
		return true;
	}
	cod_note("Publishing image %s to %s. This takes some minutes, once.", name, account->driver->title);
	return account->driver->publish(account, cod_json_text(image_file, "path"), tags, ret_id, err);
}

void cod_cloud_mention_images(struct cod_account *account)
{
	json_auto_t *images = json_array();
	if (!account->driver->list_images(account, images, &(struct cod_error){ 0 }))
		return;
	const char *region = cod_account_setting(account, "region");
	cod_json_each (image, images)
		cod_note("Image %s (%s) stays, and its storage is billed; remove it with: cod-image delete %s "
		         "--provider %s%s%s",
		         cod_json_text(image, "name"), cod_json_text(image, "id"), cod_json_text(image, "name"),
		         account->provider->name, region ? " --region " : "", region ?: "");
}
