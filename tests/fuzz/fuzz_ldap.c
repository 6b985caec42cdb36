/* The entries that a directory gives the head. */
#include "head/directory/ldap.h"
#include "tests/fuzz/fuzz.h"

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	const char *text = fuzz_text("entries");
	cod_autopairs struct cod_pairs found = { 0 };
	cod_ldap_read_entries(text ?: "", "uid", "mail", &found);
	cod_each (pair, found)
		fuzz_check(pair->key && strlen(pair->value) < COD_KIB && !cod_matches(pair->key, ".*[A-Z].*"));
}
