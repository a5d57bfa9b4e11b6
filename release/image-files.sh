#!/bin/sh
# Lays out all the files of the image in a folder. It is plain sh, because the Containerfile's build stage has no bash.
set -eu
binary=${1:?usage: image-files.sh BINARY FOLDER}
root=${2:?usage: image-files.sh BINARY FOLDER}
umask 022

mkdir -p "$root/usr/local/bin" "$root/etc/ssl/certs" "$root/licenses" "$root/tmp" "$root/var/lib/driftlog"
install -m 755 "$binary" "$root/usr/local/bin/driftlog"
install -m 644 "$(dirname "$0")/../LICENSE" "$root/licenses/"
# The archive and webhooks need the public authorities.
install -m 644 "${CA_BUNDLE:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/ssl/certs/ca-certificates.crt"
chmod 1777 "$root/tmp"
# A user that the image does not know, such as the one that OpenShift assigns, is in group 0.
chmod 775 "$root/var/lib/driftlog"
