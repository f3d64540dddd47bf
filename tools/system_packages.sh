#!/bin/sh
# Install the named Debian packages if that needs no password. Otherwise print the command.
set -eu

if ! command -v dpkg-query >/dev/null; then
    [ "$(uname)" != Linux ] || echo "If they are missing, install your system's equivalents of: $*"
    exit 0
fi

missing=""
for package in "$@"; do
    # Newer releases add t64 to some names.
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" "${package}t64" 2>/dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

install="apt-get install --yes --no-install-recommends$missing"
as_root=""
[ "$(id -u)" -eq 0 ] || as_root="sudo -n"
if $as_root true 2>/dev/null; then
    $as_root apt-get update -qq || true  # one broken source must not stop the others
    $as_root env DEBIAN_FRONTEND=noninteractive $install -qq && exit 0
fi
echo "Some system packages are missing. To install them, run:" >&2
echo "    sudo apt-get update && sudo $install" >&2
