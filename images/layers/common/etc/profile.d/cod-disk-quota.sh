# shellcheck shell=sh
# Warns a person who logs in to the head, which alone has this file. A script's output stays as it is.
case $- in
*i*) [ ! -e /run/cod/disks.json ] || /usr/local/bin/disk-quota --warnings >&2 ;;
esac
