#!/bin/bash
# The source code that must be published with an image or an update: sources.sh [PACKAGE_LIST]
# shellcheck source=image/common.sh
. "$(dirname "$0")/common.sh"

list=$(realpath "${1:-$BUILD/root/usr/share/doc/packages.txt}")
apt=$BUILD/sources-apt
folder=$BUILD/sources

rm -rf "$apt" "$folder" && mkdir -p "$apt"/{lists/partial,cache} "$folder"/{debian,python}
debian_archives deb-src >"$apt/sources.list"
options=(-qq -o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root)
options+=(-o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt/cache")
apt-get "${options[@]}" update

cd "$folder/debian"
awk -F'\t' '!/^python:/ { print $3 "=" $4 }' "$list" | sort -u |
    xargs apt-get "${options[@]}" source --only-source --download-only ||
    die "some sources could not be had. If Debian has moved on, delete $BUILD/base.tar and build again"
awk -F'\t' '/^python:/ && $4 { print substr($1, 8), $2 }' "$list" | while read -r name version; do
    pip download --no-deps --ignore-requires-python --no-binary "$name" --dest "$folder/python" "$name==$version"
done
cp "$BUILD/source.tar" "$folder/engine-hub.tar"
cp "$list" "$folder/packages.txt"
tar --create --file "$DIST/engine-hub.sources.tar" --directory "$BUILD" sources
echo "$DIST/engine-hub.sources.tar: $(($(stat --format=%s "$DIST/engine-hub.sources.tar") / 10 ** 6)) MB"
