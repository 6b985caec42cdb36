#!/bin/sh
# Gives the test image faults that a cluster's name switches on.
set -eu

cat >/usr/local/sbin/slurmd <<'END'
#!/bin/sh
if grep -q '"cluster":"stuck"' /etc/cod/node.json && [ "$(hostname)" = compute-2 ]; then exec sleep 600; fi
exec /usr/sbin/slurmd "$@"
END
cat >/usr/local/bin/ssh-keygen <<'END'
#!/bin/sh
if grep -qs '"cluster":"broken"' /etc/cod/node.json; then echo "the planted fault" >&2 && exit 1; fi
exec /usr/bin/ssh-keygen "$@"
END
chmod +x /usr/local/sbin/slurmd /usr/local/bin/ssh-keygen
