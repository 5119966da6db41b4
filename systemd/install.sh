#!/bin/sh
# Installs or upgrades wildspeed as a service, from this checkout. It is safe to run again.
#
#   sudo systemd/install.sh unit [UNIT.toml [CALIBRATION.json]]
#   sudo systemd/install.sh server
set -eu

here=$(cd "$(dirname "$0")" && pwd)
venv=/opt/wildspeed
settings=/etc/wildspeed
role=${1:-}

fail() {
    echo "Error: $1" >&2
    exit 2
}

add_user() {
    getent passwd "$1" >/dev/null ||
        useradd --system --user-group --home-dir "/var/lib/$1" --shell /usr/sbin/nologin "$1"
}

install_packages() {
    apt-get update
    apt-get install --yes --no-install-recommends python3-venv "$@"
}

# Running the first command again must not undo what has been changed here since.
check_not_edited() {
    if [ -n "$1" ] && [ "$2" -nt "$1" ] && ! cmp -s "$1" "$2"; then
        fail "$2 is newer than $1, and differs. To keep it, give no files. To replace it, move it away."
    fi
}

# build_unit_environment FOLDER [OPTIONS FOR INSTALLING WILDSPEED...]
build_unit_environment() {
    python3 -m venv --system-site-packages --without-pip "$1"
    if [ "$release" = bookworm ]; then
        cp "$here/constraints-bookworm.txt" "$1/constraints.txt"
    else
        python3 -c 'import numpy; print(f"numpy=={numpy.__version__}")' >"$1/constraints.txt"
    fi
    pip_install "$1" --requirement "$here/requirements-unit.txt"
    pip_install "$@" "$here/.."
    ORT_DISABLE_TELEMETRY=1 "$1/bin/python" -I -c \
        'import onnxruntime, picamera2, wildspeed_device.unit.capture.daemon' ||
        fail "the camera's libraries do not load in $1. Upgrade the system, and run this again."
}

# The environment in use stays whole until the new one is on the card, so a download that fails,
# or a power cut, leaves a unit that works.
replace_unit_environment() {
    new=$venv-a
    [ "$(readlink "$venv")" != "$new" ] || new=$venv-b
    rm -rf "$new"
    build_unit_environment "$new" --no-deps
    sync
    [ ! -f /etc/systemd/system/wildspeed-unit.service ] || systemctl stop wildspeed-unit
    [ -L "$venv" ] || [ ! -d "$venv" ] || mv -T "$venv" "$venv-b"
    ln -sfT "$new" "$venv"
    sync
    for old in "$venv-a" "$venv-b"; do
        [ "$old" = "$new" ] || rm -rf "$old"
    done
}

install_unit() {
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")
    [ "$release" = bookworm ] || [ "$release" = trixie ] ||
        fail "this is ${release:-an unknown system}. Use Raspberry Pi OS Bookworm or Trixie."
    [ "$(getconf LONG_BIT)" = 64 ] ||
        fail "NumPy and OpenCV have no 32-bit builds for the Pi. Use the 64-bit Raspberry Pi OS."

    # picamera2 comes from apt, to match the system's libcamera; the environment only adds to it.
    install_packages python3-pip python3-picamera2 python3-gpiozero python3-lgpio
    if [ -f /etc/systemd/system/wildspeed-server.service ]; then
        # A server on the same Pi shares the environment, which has all of wildspeed's libraries.
        build_unit_environment "$(readlink -f "$venv")"
    else
        replace_unit_environment
    fi

    add_user wildspeed
    getent group gpio >/dev/null || groupadd --system gpio
    usermod --append --groups video,gpio wildspeed
    install -d -o wildspeed -g wildspeed /var/lib/wildspeed
    # The unit file holds a password.
    [ -z "${1:-}" ] || install --backup=numbered -m 640 -g wildspeed "$1" "$settings/unit.toml"
    [ -z "${2:-}" ] || install --backup=numbered -m 644 "$2" "$settings/calibration.json"

    # The service's own watchdog cannot help if the kernel hangs. A Pi's allows 15 s at most.
    install -d /etc/systemd/system.conf.d
    printf '[Manager]\nRuntimeWatchdogSec=14\n' >/etc/systemd/system.conf.d/wildspeed.conf
}

install_server() {
    install_packages
    [ -d "$venv" ] || python3 -m venv "$venv"
    touch "$venv/constraints.txt"
    pip_install "$venv" "$here/.."
    add_user wildspeed-server
    install -d -m 700 -o wildspeed-server -g wildspeed-server /var/lib/wildspeed-server
}

# pip_install ENVIRONMENT ARGUMENTS...
pip_install() {
    environment=$1
    shift
    # /tmp can be in memory, of which a Zero 2 W has too little.
    TMPDIR=/var/tmp "$environment/bin/python" -m pip install --no-cache-dir \
        --constraint "$environment/constraints.txt" "$@"
}

[ "$role" = unit ] || [ "$role" = server ] ||
    fail "give 'unit [UNIT.toml [CALIBRATION.json]]' or 'server'."
shift
for file in "$@"; do
    [ -f "$file" ] || fail "$file does not exist."
done
check_not_edited "${1:-}" "$settings/unit.toml"
check_not_edited "${2:-}" "$settings/calibration.json"
[ "$(id -u)" = 0 ] || fail "run this with sudo."

umask 022
install -d "$settings"
"install_$role" "$@"
ln -sf "$venv/bin/wildspeed" /usr/local/bin/wildspeed
install -m 644 "$here/wildspeed-$role.service" /etc/systemd/system/
systemctl daemon-reload
systemctl enable "wildspeed-$role"
sync
systemctl restart --no-block "wildspeed-$role"
echo "Installed. Follow it with: journalctl --follow --unit wildspeed-$role"
