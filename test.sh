#!/bin/sh
# Installs the Debian packages that the tests need, and runs the tests. It never removes a package.
# Arguments go to `go test`.
set -eu
cd "$(dirname "$0")"

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

missing=
for package in $(cat .ci/packages); do
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
# Installing libc++ would displace libunwind-dev and other versions of LLVM, and busybox-static
# would displace busybox, so they are only unpacked.
unpacked=${XDG_CACHE_HOME:-$HOME/.cache}/hoist-tests

if [ -n "$missing" ] || [ ! -f "$unpacked/bin/busybox" ]; then
	$sudo apt-get update -qq
fi
if [ -n "$missing" ]; then
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-remove --no-install-recommends $missing
fi
if [ ! -f "$unpacked/bin/busybox" ]; then (
	mkdir -p "$(dirname "$unpacked")"
	draft=$(mktemp -d "$unpacked.XXXXXX")
	trap 'rm -rf "$draft"' EXIT
	cd "$draft"
	apt-cache depends --recurse --important libc++-dev libc++abi-dev | grep -E '^lib(c\+\+|unwind-[0-9])' |
		xargs apt-get download -qq -o APT::Sandbox::User="$(id -un)" busybox-static
	for archive in *.deb; do dpkg-deb --extract "$archive" root; done
	rm -rf "$unpacked"
	mv -T root "$unpacked"
) fi

exec go test -timeout 14m "$@" ./...
