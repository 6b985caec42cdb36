"""What the tests of accounts and budgets share."""
from harness import updates
from harness.cod import Cluster, until

WAIT = "until [ -e /apps/done-$SLURM_JOB_ID ]; do sleep .2; done"


class Lab(Cluster):
    @classmethod
    def launch(cls, cod, text):
        cod.run("cod-launch", "--name", "lab", "--config", updates.write(cod, text))
        return cls(cod, "lab")

    def update(self, text, status=0):
        return self.run("update", "--config", updates.write(self.cod, text), "--yes", status=status)

    def associations(self, columns, *where):
        """By "account/user", where the account's own has no user."""
        rows = self.exec("sacctmgr", "-nP", "list", "associations", *where, f"format=account,user,{columns}")
        return {f"{account}/{user}": rest for account, user, rest in (row.split("|", 2) for row in rows.splitlines())}

    def sbatch(self, user, *options, script=WAIT):
        return self.exec("sbatch", "--parsable", "--mem=10", *options, "--wrap", script, user=user).strip()

    def field(self, job, code):
        return self.exec("squeue", "-h", "--states=all", "-j", job, "-o", code).strip()

    def await_reason(self, job, reason):
        until(lambda: self.field(job, "%T %r") == f"PENDING {reason}", pause=1)

    def finish(self, *jobs):
        self.exec("touch", *(f"/apps/done-{job}" for job in jobs), user="root")
        for job in jobs:
            self.await_job(job, "COMPLETED")

    def used(self):
        """Counts now, and gives what is used of each budget, by its account, its unit and whether it is monthly."""
        self.exec("cod-head", "chores", "budgets", user="root")
        uses = self.status().get("budgets", [])
        return {(use["account"], use["unit"], use["monthly"]): use["used"] for use in uses}
