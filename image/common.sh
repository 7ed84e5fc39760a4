# shellcheck shell=bash disable=SC2034
# What the build scripts share. They run as root, from any directory.
set -euo pipefail
umask 022
export LC_ALL=C.UTF-8
# A Pi 3's processor. QEMU's default one checks signed pointers, which is very slow to emulate.
export QEMU_CPU=cortex-a53

IMAGE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
SOURCE=$(dirname "$IMAGE")
BUILD=${BUILD:-$SOURCE/build/image}
DIST=${DIST:-$SOURCE/dist}
KEYS=${KEYS:-${XDG_CONFIG_HOME:-$HOME/.config}/engine-hub/signing}
mkdir -p "$BUILD" "$DIST"

# How dpkg lists a package: its name and version, then those of its source.
# shellcheck disable=SC2016
PACKAGE_LINE='${Package}\t${Version}\t${source:Package}\t${source:Version}\n'

die() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

pip() {
    "$BUILD/tools/bin/pip" --quiet --disable-pip-version-check "$@"
}

# apt's lines for the archives that the image is made from, of the type deb or deb-src.
debian_archives() {
    # shellcheck disable=SC2016
    mirror() { apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p; }
    local main=${MIRROR:-$(mirror Debian)} security=${SECURITY:-$(mirror Debian-Security)}
    [[ $main && $security ]] || die "apt knows no Debian mirror here: set MIRROR and SECURITY"
    echo "$1 $main trixie main non-free-firmware"
    echo "$1 $main trixie-backports main"
    echo "$1 $security trixie-security main non-free-firmware"
}

# A list file's words, without its comments.
words() {
    sed 's/#.*//' "$1" | xargs
}

# Runs a command while the kernel can start arm64 programs, and leaves the kernel as it was.
with_arm64() {
    if arch-test arm64 >/dev/null 2>&1; then
        "$@"
        return
    fi
    # shellcheck disable=SC2016
    unshare --mount bash -euc '
        formats=/proc/sys/fs/binfmt_misc
        mount -t binfmt_misc binfmt_misc $formats
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >$formats/register
        trap "echo -1 >$formats/qemu-aarch64" EXIT
        "$@"' - "$@"
}

# Makes a signing key in this folder, unless it has one.
ensure_key() {
    [[ ! -e $1/key.pem ]] || return 0
    install -d -m 700 "$1"
    openssl req -x509 -newkey rsa:3072 -noenc -days 36500 -subj "/CN=Engine Hub updates" \
        -keyout "$1/key.pem" -out "$1/cert.pem" 2>/dev/null
    echo "Made a signing key in $1. Keep it: cards from this image take only updates signed with it."
}
