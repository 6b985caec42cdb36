/* The records of jobs, whose names and folders users choose, and the dates that are typed to `cod usage`. */
#include "head/slurm/job_records.h"
#include "head/usage_tally.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

#define NOW_S 1767312000

static const char time_text[] =
	"{\"spans\": [{\"group\": \"cpu\", \"start_s\": 1767225600, \"cpus_each\": 4, \"dollars_per_hour\": 1},"
	"{\"group\": \"cpu\", \"start_s\": 1767225630, \"lacks_price\": true},"
	"{\"group\": \"gpu\", \"cpus_each\": 8, \"gpus_each\": 2, \"dollars_per_hour\": 8}],"
	"\"existing_machines\": {\"desk07\": \"cpu\"}}";

static void read_piece(const char *label, void (*reader)(FILE *file, cod_job_run_visitor *visit, void *context),
                       struct cod_usage_tally *tally)
{
	char *text = fuzz_text(label);
	if (cod_is_empty(text))
		return;

	cod_cleanup(fclosep) FILE *file = cod_must(fmemopen(text, strlen(text), "r"));
	reader(file, cod_usage_tally_add, tally);
}

static void add_up_jobs(void)
{
	cod_auto(cod_machine_time, time);
	fuzz_check(cod_schema_parse(&cod_machine_time_schema, time_text, strlen(time_text), &time,
	                            &(struct cod_error){ 0 }));
	struct cod_usage_request request = { COD_USAGE_BY_GROUP, COD_ALL_TIME };
	static const struct cod_spec spec;
	cod_cleanup(cod_usage_tally_freep) struct cod_usage_tally *tally = cod_usage_tally_new(&request, &spec, &time);
	read_piece("log", cod_job_records_read_log, tally);
	read_piece("database", cod_job_records_read_answer, tally);

	cod_autofree char *queue = cod_copy(fuzz_text("queue") ?: "");
	struct cod_job_run run;
	if (cod_job_record_parse_running(queue, NOW_S, &run))
		cod_usage_tally_add(&run, tally);

	cod_auto(cod_usage_report, report);
	cod_usage_tally_finish(tally, &report);
	cod_each (row, report.rows)
		fuzz_check(row->cpu_hours >= 0 && row->known_dollars >= 0 && isfinite(row->known_dollars));
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	add_up_jobs();

	cod_autofree char *date = cod_copy(fuzz_text("date") ?: "");
	struct cod_error err = { 0 };
	struct cod_period period;
	if (fuzz_explained(cod_period_parse(cod_trim(date), NOW_S, &period, &err), &err))
		fuzz_check(period.from_s >= 0 && period.from_s <= period.to_s && period.to_s < COD_NO_END_S);
}
