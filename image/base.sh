#!/bin/bash
# The slow stage: Debian for arm64 in base.tar, and the kernel and the boot loaders in board/.
# shellcheck source=image/common.sh
. "$(dirname "$0")/common.sh"

# These are unpacked and not installed, as their scripts prepare the machine that they run on.
# The kernel is from the backports because trixie's own has no drivers for the Pi 5.
if [[ ${1:-} == board ]]; then
    export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
    rm -rf "$BUILD/board" && mkdir "$BUILD/board" && cd "$BUILD/board"
    kernel=$(apt-cache depends linux-image-arm64/trixie-backports | sed -n 's/.*Depends: linux-image-//p')
    apt-get download linux-{base,binary,modules}-"$kernel" raspi-firmware u-boot-rpi u-boot-qemu
    for deb in *.deb; do
        dpkg-deb --extract "$deb" .
        dpkg-deb --show --showformat="$PACKAGE_LINE" "$deb" >>packages
        rm "$deb"
    done
    exit
fi

debian_archives deb >"$BUILD/sources.list"
with_arm64 mmdebstrap --mode=root --arch=arm64 --variant=apt --format=tar \
    --include="$(words "$IMAGE/packages")" \
    --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/info/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --essential-hook="BUILD='$BUILD' '$IMAGE/base.sh' board" \
    trixie "$BUILD/base.partial" "$BUILD/sources.list"
mv "$BUILD/base.partial" "$BUILD/base.tar"
