#!/bin/bash
# The system that goes in a slot, as slot.img: the base, the kernel, the committed hub and the files in root/.
# shellcheck source=image/common.sh
. "$(dirname "$0")/common.sh"

root=$BUILD/root
source=$BUILD/source
venv=/opt/engine-hub
inside() { with_arm64 env -i QEMU_CPU="$QEMU_CPU" PATH=/usr/sbin:/usr/bin chroot "$root" "$@"; }

# Bytecode is the same for every processor, so a Python of the image's version on this machine saves some minutes.
compile() {
    local compileall=(-m compileall -q -x '/_py2\.py$') # aenum has a file for Python 2
    if [[ ${NATIVE_PYTHON:-} ]]; then
        "$NATIVE_PYTHON" "${compileall[@]}" -s "$root" -p / "${@/#/$root}"
    else
        inside python3 "${compileall[@]}" "$@"
    fi
}

unpack_base() {
    rm -rf "$root" && mkdir "$root"
    tar --extract --numeric-owner --xattrs --file "$BUILD/base.tar" --directory "$root"
}

add_kernel() {
    local release modules initrd=$BUILD/initrd count=10 module
    release=$(ls "$BUILD/board/usr/lib/modules")
    modules=$root/usr/lib/modules/$release
    mkdir -p "$root/usr/lib/modules"
    cp -a "$BUILD/board/usr/lib/modules/$release" "$modules"
    cp -a "$BUILD/board/usr/lib/firmware" "$root/usr/lib"
    cp -a "$BUILD/board/usr/share/doc/"{linux-*,raspi-firmware,u-boot-rpi} "$root/usr/share/doc"
    mv "$modules/vmlinuz" "$root/boot"
    rm -r "$modules"/{dtb,kernel/sound,kernel/drivers/{gpu,media,infiniband}}
    depmod --basedir "$root" "$release"

    rm -rf "$initrd" && mkdir -p "$initrd"/{bin,dev,proc,sys,root,modules}
    cp "$root/usr/bin/busybox" "$initrd/bin"
    cp "$IMAGE/initrd/init" "$initrd"
    # shellcheck disable=SC2046
    modprobe --dirname "$root" --set-version "$release" --config /dev/null --all --show-depends \
        $(words "$IMAGE/initrd/modules") | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do
            count=$((count + 1)) # init loads them in the order of their names
            xz --decompress --stdout "$module" >"$initrd/modules/$count-$(basename "$module" .xz)"
        done
    (cd "$initrd" && find . | cpio --quiet --create --format=newc --owner=0:0) | zstd -q >"$root/boot/initrd"
}

site_of() {
    echo "$1/lib/$(basename "$root$1"/lib/python3.*)/site-packages"
}

# pip_install ENVIRONMENT ARGUMENT... The pip of Debian 12 would hold each wheel against its own Python's version.
pip_install() {
    local python
    python=$(basename "$root$1"/lib/python3.*)
    pip install --target "$root$(site_of "$1")" --no-compile --python-version "${python#python}" --ignore-requires-python \
        --only-binary :all: --platform=manylinux{2014,_2_{17,26,28,31,34}}_aarch64 --no-warn-conflicts "${@:2}"
}

# add_environment FOLDER PIP_ARGUMENT..., with all that decides its content on standard input.
# Compiling under emulation takes minutes, so the libraries are kept until that changes.
add_environment() {
    local name site kept
    name=$(basename "$1")
    kept=$BUILD/libraries-$name-$(md5sum | cut -c-12).tar
    inside python3 -m venv --without-pip "$1"
    site=$(site_of "$1")
    if [[ -e $kept ]]; then
        tar --extract --file "$kept" --directory "$root$site"
        return
    fi
    pip_install "$@"
    rm -rf "${root:?}$site"/{bin,engine_hub-*,engine_sdk,firmware_bridge,hub,integrations}
    compile "$site"
    rm -f "$BUILD/libraries-$name"-*
    tar --create --file "$BUILD/libraries.partial" --directory "$root$site" .
    mv "$BUILD/libraries.partial" "$kept"
}

add_hub() {
    local site
    rm -rf "$source" && mkdir "$source"
    git -C "$SOURCE" archive --output "$source.tar" HEAD
    tar --extract --file "$source.tar" --directory "$source"
    [[ -x $BUILD/tools/bin/pip ]] || python3 -m venv "$BUILD/tools"
    PIP_CONSTRAINT=$source/requirements.lock pip wheel --no-deps --wheel-dir "$source/dist" "$source"

    sed -n '/^dependencies/,/^]/p' "$source/pyproject.toml" | cat - "$source/requirements.lock" |
        add_environment $venv --constraint "$source/requirements.lock" "$source"/dist/*.whl
    site=$(site_of $venv)
    pip_install $venv --no-deps "$source"/dist/*.whl
    rm "$root$site"/engine_hub-*/direct_url.json
    sed -i "1c#!$venv/bin/python" "$root$site"/bin/*
    mv "$root$site"/bin/* "$root$venv/bin" && rmdir "$root$site/bin"
    cp "$source/requirements.lock" "$root$venv"
    cp "$SOURCE/systemd/engine-plugins.pth" "$root$site"
    compile "$site"/{engine_sdk,firmware_bridge,hub,integrations}
    inside $venv/bin/engine --version

    local wheel=("$source"/dist/*.whl)
    echo "$(basename "${wheel[0]}" | cut -d- -f2)+$(git -C "$SOURCE" rev-parse --short HEAD)" >"$root/etc/engine-appliance"
}

# shellcheck disable=SC2094
add_radios() {
    local lock=$source/integrations/zigbee/requirements.lock
    add_environment $venv/environments/zigbee --no-deps --requirement "$lock" <"$lock"
    lock=$source/image/matter-server.lock
    add_environment /opt/matter-server --no-deps --requirement "$lock" <"$lock"
    mkdir "$root/data" # engine-matter-server.service mounts its folder here
}

add_licences() {
    local query=(dpkg-query --admindir="$root/var/lib/dpkg" --show)
    install -D -m 644 "$source/LICENSE" "$root/usr/share/doc/engine-hub/copyright"
    install -m 644 "$IMAGE/NOTICE.txt" "$root/usr/share/doc"
    {
        "${query[@]}" --showformat="$PACKAGE_LINE"
        grep -v u-boot-qemu "$BUILD/board/packages"
        # The source of what is linked into another package, as the C library is into BusyBox, is owed too.
        # shellcheck disable=SC2016
        "${query[@]}" --showformat='${Built-Using},' | tr , '\n' |
            sed -nE 's/^ *(\S+) \(= (\S+)\)$/built-in:\1\t\2\t\1\t\2/p' | sort -u
        python3 "$IMAGE/licences.py" "$root"
    } >"$root/usr/share/doc/packages.txt"
}

configure() {
    local file mode place
    cp -r --no-preserve=ownership "$IMAGE/root/." "$root"
    chmod 440 "$root/etc/sudoers.d/engine"
    grep -v '^#' "$SOURCE/systemd/files" | while read -r file mode place; do
        install -D -m "$mode" "$SOURCE/systemd/$file" "$root$place"
    done
    ensure_key "$KEYS"
    install -m 644 "$KEYS/cert.pem" "$root/etc/rauc/keyring.pem"

    # The number is fixed because the data outlives the slot.
    systemd-sysusers --root="$root" --inline 'u engine 900 "Engine Hub" /var/home/engine /bin/bash' \
        'm engine dialout' 'm engine systemd-journal'
    ln -sf /var/lib/engine-appliance/localtime "$root/etc/localtime"
    ln -sf /run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
    touch "$root/usr/lib/clock-epoch"
    mkdir -p "$root/media/usb"
    export SYSTEMCTL_SKIP_SYSV=1
    systemctl --root="$root" --quiet enable engine engine-{prepare,trial,wifi} engine-{update,broker,matter-restored}.path \
        engine-claim.timer engine-matter.socket mosquitto ssh systemd-{networkd,resolved,timesyncd}
    # These would write to the root, wait for a cable, or look after a package database that is not there.
    systemctl --root="$root" --quiet mask systemd-{networkd-wait-online,machine-id-commit,firstboot,remount-fs} \
        sshd-keygen wpa_supplicant e2scrub_reap {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all}.timer
    # Nobody logs in but over ssh, so these would only cost time and memory.
    systemctl --root="$root" --quiet mask systemd-logind systemd-binfmt getty-static \
        {dev-hugepages,dev-mqueue,sys-kernel-debug,sys-kernel-tracing,sys-kernel-config,sys-fs-fuse-connections}.mount
    mkdir -p "$root/etc/systemd/system-generators"
    for file in ssh getty sysv gpt-auto; do
        ln -s /dev/null "$root/etc/systemd/system-generators/systemd-$file-generator"
    done
    echo LANG=C.UTF-8 >"$root/etc/locale.conf"
}

# Nothing of this machine stays: no key, id, mirror or log.
forget_builder() {
    rm -rf "$root"/etc/ssh/ssh_host_* "$root"/etc/apt/{sources.list*,apt.conf.d/*mmdebstrap} \
        "$root"/etc/dpkg/dpkg.cfg.d/*mmdebstrap
    find "$root"/{var,tmp,run,root} -mindepth 1 -delete
    : >"$root/etc/machine-id"
    : >"$root/etc/motd"
    ! grep -rlsF "$BUILD" "$root"/{etc,opt,usr/local} || die "these files name the build directory"
}

unpack_base
add_kernel
add_hub
add_radios
add_licences
configure
forget_builder
size=$(du --summarize --block-size=1M "$root" | cut -f1)
rm -f "$BUILD/slot.img"
mkfs.ext4 -q -L engine-system -O ^has_journal -m 0 -b 4096 -N 60000 -d "$root" "$BUILD/slot.img" $((size + 48))M
