#include "launcher/stock.h"

#include "cluster/stock.h"
#include "common/clock.h"
#include "common/process.h"
#include "launcher/status.h"

#define POLLS_BETWEEN_LOOKS 8 /* well within the minute after which a machine tries again */
#define CONSOLE_LINES 7

bool cod_stock_plan(const struct cod_provider *provider, const json_t *spec, struct cod_error *err)
{
	if (!json_object_get(spec, "stock"))
		return !json_object_get(spec, "package-url") ||
		       cod_fail_usage(err,
		                      "only a stock image fetches a package; add --stock, or leave out --package-url");
	if (!provider->service)
		return cod_fail_usage(err,
		                      "provider %s has no stock images, and boots only cod's own; leave out --stock, "
		                      "or name a cloud with --provider",
		                      provider->name);
	return cod_stock_check(spec, err);
}

bool cod_stock_keep_package(const struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *builder = cod_path_beside_program("cod-image"), *hash = NULL;
	struct cod_command command = { .argv = COD_ARGV(builder, "package", "--cluster", cluster->name),
		                       .speaks_for_itself = true };
	return !json_object_get(cluster->spec, "stock") || cod_process_run(&command, &hash, err);
}

bool cod_stock_check_console(const struct cod_remote *remote, const json_t *machine, int64_t *read_at,
                             struct cod_error *err)
{
	if (!json_object_get(remote->cluster->spec, "stock") ||
	    cod_now_ms() - *read_at < POLLS_BETWEEN_LOOKS * cod_provider_poll_ms(remote->provider))
		return true;
	*read_at = cod_now_ms();
	cod_autofree char *console = NULL;
	if (!remote->provider->console(remote->cluster, cod_json_text(machine, "instance"), &console,
	                               &(struct cod_error){ 0 }))
		return true;
	char *latest = NULL;
	for (char *at = cod_printable(console); (at = strstr(at, COD_STOCK_SAYS)); at++)
		latest = at;
	if (!latest || !cod_after(latest, COD_STOCK_SAYS "FAILED"))
		return true;
	*strchrnul(latest, '\n') = '\0';
	return cod_fail(err, COD_ERROR_FAILED, "%s could not set itself up. Its console ends:\n%s", cod_machine_label(machine),
	                cod_last_lines(console, CONSOLE_LINES));
}

bool cod_stock_send_package(const struct cod_remote *remote, struct cod_error *err)
{
	cod_autofree char *path = cod_stock_path(remote->cluster, COD_STOCK_PACKAGE);
	cod_autoclose int input = open(path, O_RDONLY | O_CLOEXEC);
	if (input < 0)
		return cod_fail_errno(err, "cannot read %s: %m", path);
	/* By another name first, as a head that is started again is serving the file. */
	static const char receive[] = "install -m 644 /dev/stdin \"$0.sent\" && mv \"$0.sent\" \"$0\"";
	json_auto_t *head = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	return cod_remote_head(remote, &head, err) &&
	       cod_remote_command(remote, head, "root", COD_ARGV("sh", "-c", receive, COD_STOCK_PACKAGE_PATH), &argv,
	                          err) &&
	       cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv), .input = input }, NULL, err);
}
