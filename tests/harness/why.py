"""Jobs that wait, and what `cod why` says of them."""
import json

from harness.cod import until


def submit(cluster, user, *options):
    return cluster.exec("sbatch", "--parsable", "-o/dev/null", *options, "--wrap", "sleep 900", user=user).strip()


def await_cause(cluster, job, cause, user="sam", timeout=60):
    """Asks on the head, as a user would. Gives the sentence."""
    seen = []

    def has_cause():
        seen.append(json.loads(cluster.exec("cod", "why", job, "--json", user=user)))
        return seen[-1]["cause"] == cause

    try:
        until(has_cause, timeout, pause=0.5)
    except AssertionError as error:
        raise AssertionError(f"the cause is not {cause}: {seen[-1:]}") from error
    assert "detail" not in seen[-1]
    return seen[-1]["text"]
