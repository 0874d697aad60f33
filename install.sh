#!/bin/sh
# Installs the package into .venv, on the Python that .python-version names, whatever the machine's default is.
# Usage: sh install.sh [DIRECTORY PYTHON_VERSION PIP_ARGUMENT...], where arguments describe another environment.
set -eu
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- .venv "$(cat .python-version)" .
directory=$1 version=$2
shift 2

# uv finds the interpreter, or downloads it. PYENV_VERSION makes pyenv's shims offer the requested version.
if [ ! -x .uv/bin/uv ]; then
    (target=$PWD/.uv && cd / && python3 -m venv "$target")  # outside the checkout, where pyenv uses its default
    .uv/bin/python -m pip install --quiet uv
fi
"$directory/bin/python" --version 2>/dev/null | grep -qF "Python $version." ||
    PYENV_VERSION=$version .uv/bin/uv venv --quiet --no-project --clear --python "$version" "$directory"
# pip installs, so that its configuration (mirror, proxy, certificates) applies.
.uv/bin/python -m pip --python "$directory/bin/python" install --quiet --upgrade "$@"
