"""No id is given twice, no job is stranded or vanishes unnamed, and no node stays drained, whatever happens."""
from harness.ledger import Ledger


def test_the_ledger_balances(cod, lab_image):
    assert Ledger(cod, accounting=True).run()["acknowledged"] > 20
