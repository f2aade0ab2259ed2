#!/usr/bin/env bash
# Usage: install-python-tools.sh FOLDER REQUIREMENTS
# Makes FOLDER a virtual environment with those packages, unless it already is one.
set -euo pipefail
folder=$1
requirements=$2

# The copy is made last, so that an interrupted installation is done again.
cmp --silent "$requirements" "$folder/requirements.txt" && exit
"$(dirname "$(readlink -f "$0")")/../Deploy/install-packages.sh" ca-certificates python3 python3-venv
python3 -m venv --clear "$folder"
"$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
cp "$requirements" "$folder/requirements.txt"
