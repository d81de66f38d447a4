#!/usr/bin/env bash
# Installs tools/packages-KIND.txt into PREFIX. Usage: setup.sh build|test PREFIX
set -euo pipefail
kind=$1 prefix=$2
tools=$(cd "$(dirname "$0")" && pwd)

# conda-forge's libduckdb has no header, so it comes from DuckDB's own npm package.
# DuckDB 1.5.1 exports every function that this header declares.
fetch_duckdb_header() {
  local version=1.4.3 member=package/src/duckdb/src/include/duckdb.h
  local digest=bf840147dc70bb8238631023e95fa99c987a7744605a008bbb5b53a0446ae6ea
  local scratch=$prefix/duckdb-header
  mkdir -p "$scratch"
  (
    cd "$scratch"
    export PATH=$prefix/bin:$PATH
    npm pack --silent "duckdb@$version" >/dev/null
    cmake -E tar xf "duckdb-$version.tgz" "$member"
    echo "$digest  $member" | sha256sum --check --quiet
    cp "$member" "$prefix/include/"
  )
  rm -rf "$scratch"
}

# Shell set-ups define these tools as functions, which make cannot see, and export their paths.
installer=
for candidate in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
  if [[ -n $candidate ]] && command -v "$candidate" >/dev/null; then
    installer=$candidate
    break
  fi
done
if [[ -z $installer ]]; then
  echo "Install micromamba (https://mamba.readthedocs.io), mamba or conda, then run make again." >&2
  exit 1
fi

umask 022 # Under root, the test servers run from here as another user.
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
if command -v flock >/dev/null; then flock 9; fi
if [[ -e $prefix/.ready ]]; then exit 0; fi

echo "Installing the $kind tools into $prefix (once)" >&2
rm -rf "$prefix"
mapfile -t packages < <(grep -v '^#' "$tools/packages-$kind.txt")
"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
if [[ $kind == build ]]; then fetch_duckdb_header; fi
touch "$prefix/.ready"
