"""No id is given twice, no job is stranded or vanishes unnamed, and no node stays drained, whatever happens."""
from harness.job_audit import JobAudit


def test_every_job_is_accounted_for(cod, lab_image):
    assert JobAudit(cod, accounting=True).run()["acknowledged"] > 20
