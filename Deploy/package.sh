#!/usr/bin/env bash
# Builds a .deb and a tarball that need no Swift to run, and prints their paths.
# Usage: package.sh [FOLDER]   (.build/packages)
set -euo pipefail
umask 022
root=$(readlink -f "$(dirname "$(readlink -f "$0")")/..")
output=$(readlink -m "${1:-$root/.build/packages}")
cd "$root"

Deploy/require-swift.sh
mapfile -t packages <Deploy/packages.txt
Deploy/install-packages.sh "${packages[@]}" binutils dpkg-dev

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
tree=$work/debian/belfry
mkdir -p "$output" "$tree"/{DEBIAN,usr/bin}

programs=()
for name in belfry belfry-push belfry-config belfry-analytics belfry-data; do
    Deploy/build-static.sh --product "$name"
    strip -o "$tree/usr/bin/$name" ".build/static/release/$name"
    programs+=("$tree/usr/bin/$name")
done

# cctz and ICU come along, since Debian gives them new names in a new release. It has no static build of cctz, and that
# of ICU would put 30 MB of data into each executable. libstemmer and wslay come along because few servers have them.
mapfile -t bundled < <(ldd "${programs[0]}" | awk '/libcctz|libicu|libstemmer|libwslay/ { print $3 }')
install -D --mode 644 --target-directory "$tree/usr/lib/belfry" "${bundled[@]}"
for name in cctz icu stemmer wslay; do
    install -D --mode 644 "/usr/share/doc/lib$name-dev/copyright" "$tree/usr/share/doc/belfry/$name.copyright"
done

install Deploy/setup.sh "$tree/usr/bin/belfry-setup"
install -D --mode 644 --target-directory "$tree/usr/lib/systemd/system" Deploy/systemd/*
install -D --mode 644 --target-directory "$tree/usr/share/belfry" Deploy/nginx.conf
install -D --mode 644 --target-directory "$tree/usr/share/doc/belfry" README.md
install -D --mode 644 --target-directory "$tree/usr/share/doc/belfry/docs" docs/*.md

version=$("$tree/usr/bin/belfry" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
tarball=$output/belfry-$version-linux-$architecture.tar.gz
deb=$output/belfry_${version}_$architecture.deb

# Files only, so that unpacking over /usr/local leaves the owners and modes of its folders alone.
(cd "$tree/usr" && find . -type f | sort |
    tar --create --gzip --file "$tarball" --owner 0 --group 0 --transform "s,^\.,belfry-$version," --files-from -)

install Deploy/debian/{postinst,prerm,postrm} "$tree/DEBIAN"
cd "$work"
touch debian/control # dpkg-shlibdeps insists on one.
# The libraries that come along need no package of the system's, also where they need each other.
printf '%s\n' "${bundled[@]##*/}" | sed 's/\.so\./ /' >debian/shlibs.local
libraries=$(dpkg-shlibdeps -O "${programs[@]}" "$tree"/usr/lib/belfry/*)
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@LIBRARIES@/${libraries#*=}/" \
    -e "s/@KILOBYTES@/$(du --summarize --block-size 1K "$tree/usr" | cut -f 1)/" \
    "$root/Deploy/debian/control" >"$tree/DEBIAN/control"
# The default, xz, takes minutes over five copies of the runtime.
dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$deb" >&2

printf '%s\n' "$deb" "$tarball"
