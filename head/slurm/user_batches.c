#include "head/slurm/user_batches.h"

#include "common/clock.h"
#include "common/log.h"
#include "head/slurm/associations.h"

#define NAMES_PER_CALL 500

static struct cod_user_batch *batch_for(struct cod_user_batches *batches, const char *account)
{
	cod_each (batch, *batches)
		if (cod_equal(batch->account, account) && batch->names.count < NAMES_PER_CALL)
			return batch;

	struct cod_user_batch *batch = cod_list_add(batches);
	batch->account = cod_copy(account);
	return batch;
}

void cod_user_batches_add(struct cod_user_batches *batches, const char *account, const char *name)
{
	cod_strings_add(&batch_for(batches, account)->names, name);
}

void cod_user_batches_free(struct cod_user_batches *batches)
{
	cod_each (batch, *batches) {
		free(batch->account);
		cod_strings_free(&batch->names);
	}
	free(cod_take(batches->items));
	batches->count = 0;
}

static char *name_condition(char *const *names, size_t count)
{
	char *text = NULL;
	for (size_t i = 0; i < count; i++)
		cod_append(&text, "%s%s", i == 0 ? "name=" : ",", names[i]);
	return text;
}

bool cod_user_batches_modify(const struct cod_user_batches *batches, const char *setting, struct cod_error *err)
{
	cod_each (batch, *batches) {
		cod_autofree char *who = name_condition(batch->names.items, batch->names.count);
		cod_autofree char *where = cod_format("account=%s", batch->account);
		if (!cod_sacctmgr(COD_ARGV("modify", "user", "where", who, where, "set", setting), err))
			return false;
	}
	return true;
}

bool cod_user_batches_set_default(const struct cod_user_batches *batches, struct cod_error *err)
{
	cod_each (batch, *batches) {
		cod_autofree char *who = name_condition(batch->names.items, batch->names.count);
		cod_autofree char *setting = cod_format("DefaultAccount=%s", batch->account);
		if (!cod_sacctmgr(COD_ARGV("modify", "user", "where", who, "set", setting), err))
			return false;
	}
	return true;
}

/* slurmdbd refuses a whole call for the sake of one user, so the calls get smaller until they have found that one. */
void cod_user_batch_delete(const char *account, const struct cod_strings *names, struct cod_map *gone)
{
	cod_autofree char *where = account ? cod_format("account=%s", account) : NULL;
	size_t step = NAMES_PER_CALL;
	for (size_t done = 0; done < names->count && !cod_interrupted();) {
		size_t count = (size_t)cod_min((int64_t)step, (int64_t)(names->count - done));
		cod_autofree char *who = name_condition(names->items + done, count);
		struct cod_error err;
		if (cod_sacctmgr(COD_ARGV("delete", "user", "where", who, where), &err)) {
			for (size_t i = done; i < done + count; i++)
				cod_map_put(gone, names->items[i], names);
			done += count;
			step = (size_t)cod_min((int64_t)count * 2, NAMES_PER_CALL);
		} else if (count > 1) {
			step = count / 2;
		} else {
			if (!account)
				cod_log("%s stays in the accounting for now: %s", names->items[done], err.message);
			done++;
		}
	}
}
