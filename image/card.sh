#!/bin/bash
# The card's image, from slot.img, with its checksum, its package list and a manifest for Raspberry Pi Imager.
# shellcheck source=image/common.sh
. "$(dirname "$0")/common.sh"

version=$(cat "$BUILD/root/etc/engine-appliance")
card=$BUILD/card.img
boot=$BUILD/boot
board=$BUILD/board/usr/lib
docs=$BUILD/board/usr/share/doc
trees=$(echo "$board"/modules/*/dtb/broadcom)

rm -rf "$boot" "$boot.vfat" "$card" && mkdir "$boot"
cp "$IMAGE/boot/config.txt" "$board/u-boot/rpi_arm64/u-boot.bin" "$trees"/bcm{2837,2711,2712}-rpi-*.dtb \
    "$board"/raspi-firmware/{bootcode.bin,start{,4}.elf,fixup{,4}.dat} "$boot"
# U-Boot takes this from the device tree: never stop at the prompt, as noise on the serial pins would ask it to.
for tree in "$boot"/*.dtb; do
    fdtput --auto-path --type i "$tree" /config bootdelay -- -2
done
for file in "$IMAGE"/{boot/engine-setup.txt,NOTICE.txt}; do
    sed 's/$/\r/' "$file" >"$boot/$(basename "$file")"
done
mkdir "$boot/licences"
cp "$docs/raspi-firmware/copyright" "$boot/licences/firmware.txt"
cp "$docs/u-boot-rpi/copyright" "$boot/licences/u-boot.txt"
cp "$docs"/linux-modules-*/copyright "$boot/licences/device-trees.txt"
cp "$BUILD/root/usr/share/common-licenses/GPL-2" "$boot/licences/GPL-2.txt"
mkimage -A arm64 -T script -C none -d "$IMAGE/boot.cmd" "$boot/boot.scr" >/dev/null
mkfs.vfat -F 32 -n ENGINE -C "$boot.vfat" $((128 * 1024)) >/dev/null
mcopy -s -i "$boot.vfat" "$boot"/* ::

# The first start adds the other two partitions: see preinit.
(($(stat --format=%s "$BUILD/slot.img") <= 1280 * 2 ** 20)) || die "the system does not fit a slot"
truncate --size=1412M "$card"
printf '%s\n' 'label: dos' 'label-id: 0x454e4748' start=4MiB,size=128MiB,type=c,bootable start=132MiB,size=1280MiB,type=83 |
    sfdisk --quiet "$card"
dd if="$boot.vfat" of="$card" bs=1M seek=4 conv=notrunc,sparse status=none
dd if="$BUILD/slot.img" of="$card" bs=1M seek=132 conv=notrunc,sparse status=none

cd "$DIST"
xz -1 --threads=0 --stdout "$card" >engine-hub.img.xz
size=$(stat --format=%s engine-hub.img.xz)
((size <= 400 * 10 ** 6)) || die "the image is larger than 400 MB"
sha256sum engine-hub.img.xz >engine-hub.img.xz.sha256
cp "$BUILD/root/usr/share/doc/packages.txt" engine-hub.packages.txt
cat >engine-hub.rpi-imager-manifest <<JSON
{
  "imager": {"devices": [{"name": "Raspberry Pi 3, 4 or 400", "tags": ["engine-hub"], "matching_type": "inclusive", "description": ""}]},
  "os_list": [{
    "name": "Engine Hub $version",
    "description": "A home hub that keeps goals. Its ssh user is engine.",
    "icon": "",
    "url": "${IMAGE_URL:-file://$DIST/engine-hub.img.xz}",
    "release_date": "$(date --utc +%F)",
    "image_download_size": $size,
    "image_download_sha256": "$(cut -d' ' -f1 engine-hub.img.xz.sha256)",
    "extract_size": $(stat --format=%s "$card"),
    "extract_sha256": "$(openssl sha256 -r "$card" | cut -d' ' -f1)",
    "devices": ["engine-hub", "pi3-64bit", "pi4-64bit"],
    "init_format": "rpi-preseed"
  }]
}
JSON
echo "$DIST/engine-hub.img.xz: version $version, $((size / 10 ** 6)) MB"
