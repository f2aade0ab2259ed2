#!/usr/bin/env bash
# Installed as belfry-setup. Makes what the systemd units need, and leaves alone whatever exists already.
set -euo pipefail
settings=/etc/belfry/belfry.json

if ((EUID != 0 || $# > 1)) || [[ ${1:-} == -* ]]; then
    echo "Usage, as root: belfry-setup [APP_ID]" >&2
    echo "Makes the user belfry, /var/lib/belfry, and $settings with fresh keys." >&2
    exit 2
fi

getent passwd belfry >/dev/null ||
    useradd --system --user-group --home-dir /var/lib/belfry --shell /usr/sbin/nologin belfry
[[ -d /var/lib/belfry ]] || install --directory --owner belfry --group belfry --mode 700 /var/lib/belfry
[[ -d /etc/belfry ]] || install --directory --group belfry --mode 750 /etc/belfry

if [[ -e $settings ]]; then
    echo "$settings already exists, and is left as it is."
    exit
fi

draft=$(mktemp --directory)
trap 'rm -rf "$draft"' EXIT
"$(dirname "$(readlink -f "$0")")/belfry" init --config "$draft/belfry.json" ${1:+--app-id "$1"} >/dev/null
# nginx on this host is the one proxy, and names each caller, so "loopback" means this host's own programs.
sed --in-place 's|"belfry-data"|"/var/lib/belfry",\n  "masterKeyIps": ["loopback"],\n  "trustProxy": ["127.0.0.1"]|' \
    "$draft/belfry.json"
# The server can read its keys, and cannot change them.
install --group belfry --mode 640 "$draft/belfry.json" "$settings"

cat <<END
Wrote $settings, with the app id and the master keys. Next:

1. Put your gateway credentials under "push" in it, and their files beside it, readable by the group belfry.
2. Check them:  sudo -u belfry belfry doctor --config $settings
3. Start:       sudo systemctl enable --now belfry
END
