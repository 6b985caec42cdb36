/* cod-image publish, and the list and delete of what it has published. */
#include "builder/build.h"
#include "builder/commands.h"
#include "cluster/image.h"
#include "cluster/spec.h"
#include "common/progress.h"
#include "common/table.h"

static bool open_cloud(const struct cod_arguments *arguments, const struct cod_provider **ret, struct cod_error *err)
{
	return cod_access_from_flags(arguments->flags, err) &&
	       cod_provider_find_cloud(cod_flag_text(arguments, "provider"), ret, err);
}

static bool publish(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *name = arguments->word_count ? arguments->words[0] : COD_DEFAULT_IMAGE;
	const struct cod_provider *provider;
	json_auto_t *manifest = NULL, *published = json_array();
	cod_autofree char *id = NULL;
	/* The listing tries the credentials before a build that may take minutes. */
	if (!open_cloud(arguments, &provider, err) || !provider->service->list_images(provider, NULL, published, err) ||
	    !cod_refresh_image(provider, name, NULL, &manifest, err) ||
	    !provider->service->publish(provider, NULL, name, cod_image_file(manifest, provider->name), &id, err))
		return false;
	json_auto_t *result = json_pack("{s:s, s:s, s:s}", "name", name, "provider", provider->name, "id", id);
	cod_progress_clear();
	if (cod_flag_given(arguments, "json"))
		cod_json_print(result);
	else
		printf("Image %s is on %s as %s.\n", name, provider->name, id);
	return true;
}

bool cod_list_published(struct cod_arguments *arguments, struct cod_error *err)
{
	const struct cod_provider *provider;
	json_auto_t *images = json_array();
	if (!open_cloud(arguments, &provider, err) || !provider->service->list_images(provider, NULL, images, err))
		return false;
	if (cod_flag_given(arguments, "json"))
		cod_json_print(images);
	else if (json_array_size(images) == 0)
		cod_note("cod has published no image there; 'cod-image publish --provider %s' does.", provider->name);
	else
		cod_table_print(images, COD_ARGV("name", "digest", "id"));
	return true;
}

bool cod_delete_published(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *wanted = arguments->words[0];
	const struct cod_provider *provider;
	json_auto_t *images = json_array(), *chosen = json_array();
	if (!open_cloud(arguments, &provider, err) || !provider->service->list_images(provider, NULL, images, err))
		return false;
	cod_json_each (image, images)
		if (cod_equal(cod_json_text(image, "name"), wanted) || cod_equal(cod_json_text(image, "id"), wanted))
			json_array_append(chosen, image);
	if (json_array_size(chosen) == 0)
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "cod has published no image %.200s there; see 'cod-image list --provider %s'", wanted,
		                provider->name);
	/* Each build that was published under the name goes, a colleague's too. */
	cod_autofree char *ids = NULL;
	cod_json_each (image, chosen)
		cod_append_item(&ids, ", ", cod_json_text(image, "id"));
	cod_autofree char *warning = cod_format(
		"This erases %s. A cluster that was launched from this image will be unable to start more nodes", ids);
	if (!cod_confirm(cod_flag_given(arguments, "yes"), warning, err))
		return false;
	cod_json_each (image, chosen)
		if (!provider->service->delete_image(provider, NULL, image, err))
			return false;
	return true;
}

const struct cod_verb cod_image_publish_verb = {
	.name = "publish",
	.usage = "[IMAGE]",
	.summary = "Upload an image to a cloud, unless it is there already",
	.examples = "  cod-image publish --provider aws --region eu-west-1\n",
	.flags = COD_FLAGS({ .name = "provider", .value = "CLOUD", .help = "aws, azure, gcp or oci" }, COD_FLAG_JSON),
	COD_TAKES_ACCESS_FLAGS,
	.max_words = 1,
	.run = publish,
};
