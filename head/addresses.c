#include "head/addresses.h"

#include "common/file.h"
#include "common/map.h"

bool cod_addresses_publish(const struct cod_members *members, char **written, struct cod_error *err)
{
	cod_automap struct cod_map seen = { 0 };
	cod_autostrings struct cod_strings lines = { 0 };
	cod_each (member, *members) {
		if (cod_member_is_present(member) && !cod_map_get(&seen, member->address)) {
			cod_map_put(&seen, member->address, member);
			cod_strings_addf(&lines, "%s\n", member->address);
		}
	}

	cod_autofree char *text = cod_strings_join(cod_strings_argv(&lines), "");
	if (cod_equal(text, *written))
		return true;

	if (!cod_file_put(COD_ADDRESSES_PATH, text, 0600, err))
		return false;

	free(*written);
	*written = cod_take(text);
	return true;
}
