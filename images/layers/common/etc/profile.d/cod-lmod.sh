# shellcheck shell=sh
# Read before lmod.sh. Lmod's own list of folders would leave this one out until it exists.
export LMOD_SITE_MODULEPATH=/apps/modulefiles
# Otherwise Lmod would have every bash script start Lua, whether or not it uses a module.
export BASH_ENV="${BASH_ENV:-/usr/lib/cod/bash-env}"
