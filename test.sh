#!/bin/sh
# Installs the Debian packages that the tests need, and runs the tests. Arguments go to `go test`.
set -eu
cd "$(dirname "$0")"

missing=
for package in $(cat .ci/packages); do
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
if [ -n "$missing" ]; then
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
fi

exec go test -timeout 14m "$@" ./...
