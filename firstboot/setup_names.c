#include "cluster/protocol.h"
#include "firstboot/setup.h"

#define HOSTS "/etc/hosts"
#define RESOLV_CONF "/etc/resolv.conf"
#define MARK "# cod\n"
#define END_MARK "# end of cod\n"

/* Puts @lines at the top of @path, in place of those that an earlier run put there. The rest stays. */
static bool put_first(const char *path, const char *lines, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes old = { 0 };
	if (!cod_file_read(path, 16 * COD_MIB, &old, err) && err->code != ENOENT)
		return false;
	const char *rest = old.data ?: "", *end = strstr(rest, END_MARK);
	if (cod_after(rest, MARK) && end)
		rest = end + strlen(END_MARK);
	cod_autofree char *text = cod_format(MARK "%s" END_MARK "%s", lines, rest);
	return cod_file_put(path, text, 0644, err);
}

bool cod_setup_names(const char *name, const char *own_address, const char *head_address, struct cod_error *err)
{
	if (sethostname(name, strlen(name)) < 0)
		return cod_fail(err, errno, "cannot set the host name: %m");

	/* These two must resolve while the head is down; Slurm stalls on a machine that cannot resolve itself. */
	cod_autofree char *hosts = cod_format("%s " COD_HEAD_NAME "\n", head_address);
	if (!cod_equal(name, COD_HEAD_NAME))
		cod_append(&hosts, "%s %s\n", own_address, name);
	/* The head refuses a name that is not a node's, which sends the resolver on to the next server. */
	cod_autofree char *resolver = cod_format("nameserver %s\noptions ndots:0 timeout:1\n", head_address);
	cod_autofree char *line = cod_format("%s\n", name);
	return cod_file_put("/etc/hostname", line, 0644, err) && put_first(HOSTS, hosts, err) &&
	       put_first(RESOLV_CONF, resolver, err);
}
