#include "head/slurm/user_limits.h"

#include "cluster/defaults.h"
#include "cluster/options.h"
#include "head/slurm/association_settings.h"

#define OWN(member) offsetof(struct cod_user, member)
#define DEFAULT(member) offsetof(struct cod_slurm_account, user_caps.member)

/* Slurm has a user inherit their account's MaxJobs and MaxSubmitJobs, but not its GrpTRES, which cod hands down. */
static const struct user_limit {
	size_t offset;
	size_t default_offset; /* 0 if cod hands down none */
	struct cod_limit limit;
} limits[] = {
	{ OWN(shares), 0, { "Fairshare", false, COD_DEFAULT_SHARES } },
	{ OWN(max_jobs), 0, { "MaxJobs", false, -1 } },
	{ OWN(max_submit), 0, { "MaxSubmitJobs", false, -1 } },
	{ OWN(max_cpus), DEFAULT(max_cpus), { "cpu", true, -1 } },
	{ OWN(max_gpus), DEFAULT(max_gpus), { "gres/gpu", true, -1 } },
};

static struct cod_optional *number_at(const void *object, size_t offset)
{
	return (struct cod_optional *)((const char *)object + offset);
}

static struct cod_optional in_force(const struct user_limit *row, const struct cod_user *user,
                                    const struct cod_slurm_account *section)
{
	const struct cod_optional *own = number_at(user, row->offset);
	if (own->is_set || !section || !row->default_offset)
		return *own;
	return *number_at(section, row->default_offset);
}

static struct cod_optional wanted(const struct cod_user_change *change, const struct user_limit *row,
                                  const char *account)
{
	return in_force(row, change->user, cod_map_get(change->sections, account));
}

static struct cod_optional given(const struct cod_user_change *change, const struct user_limit *row,
                                 const char *account)
{
	return in_force(row, &change->last->given, cod_map_get(change->last_sections, account));
}

bool cod_user_change_restates(const struct cod_user_change *change, const void *member)
{
	cod_each_option (option, cod_user_options)
		if (cod_field_member(&option->field, change->user) == member)
			return cod_strings_contain(&change->last->restated, option->flag.name);
	return false;
}

static bool is_restated(const struct cod_user_change *change, const struct user_limit *row)
{
	return cod_user_change_restates(change, number_at(change->user, row->offset));
}

char *cod_user_limits_changed(const struct cod_user_change *change, const char *account)
{
	struct cod_association_settings settings = { 0 };
	for (const struct user_limit *row = limits; row < limits + COD_COUNT(limits); row++) {
		struct cod_optional number = wanted(change, row, account);
		if (!cod_optional_equal(number, given(change, row, account)) || is_restated(change, row))
			cod_association_settings_add(&settings, &row->limit, number);
	}
	return cod_association_settings_take(&settings);
}

/* A limit of cod's that is in the way, from the old account or from an earlier stay in the new one, is lifted. */
char *cod_user_limits_on_arrival(const struct cod_user_change *change, const char *account, const char *from)
{
	struct cod_association_settings settings = { 0 };
	for (const struct user_limit *row = limits; row < limits + COD_COUNT(limits); row++) {
		struct cod_optional number = wanted(change, row, account);
		bool was_set = given(change, row, account).is_set || given(change, row, from).is_set;
		if (number.is_set || was_set || is_restated(change, row))
			cod_association_settings_add(&settings, &row->limit, number);
	}
	return cod_association_settings_take(&settings);
}

void cod_user_limits_remember(const struct cod_user_change *change)
{
	for (const struct user_limit *row = limits; row < limits + COD_COUNT(limits); row++)
		*number_at(&change->last->given, row->offset) = *number_at(change->user, row->offset);
}
