#!/usr/bin/env bash
# Unpacks tools/packages-debian.txt into PREFIX, with the libraries that this machine lacks. It needs no root.
# The programs are then in PREFIX/bin, and the ODBC drivers in PREFIX/odbc. Usage: unpack_debian.sh PREFIX
set -euo pipefail
prefix=$1
tools=$(cd "$(dirname "$0")" && pwd)
root=$prefix/root
libraries=$root/usr/lib/$(uname -m)-linux-gnu

if ! command -v apt-get >/dev/null; then
  echo "The tests take Chromium, ClickHouse and two ODBC drivers from Debian's packages, and need apt-get for that." >&2
  exit 1
fi

umask 022 # Under root, the test servers run from here as another user.
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
if [[ -e $prefix/.ready ]]; then exit 0; fi

echo "Unpacking Debian's packages into $prefix (once)" >&2
rm -rf "$prefix"
mkdir -p "$prefix"/{bin,odbc,root,apt/lists/partial,apt/archives/partial}
mapfile -t packages < <(grep -v '^#' "$tools/packages-debian.txt")
apt=(apt-get -qq -o "Dir::State::lists=$prefix/apt/lists" -o "Dir::Cache=$prefix/apt" -o Debug::NoLocking=true
  -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update >&2
"${apt[@]}" install --download-only --reinstall --no-install-recommends "${packages[@]}" >&2
for archive in "$prefix"/apt/archives/*.deb; do dpkg-deb --extract "$archive" "$root"; done
rm -rf "$prefix/apt"

# A package's absolute links point into the system, where their targets are not installed.
while IFS= read -r -d '' link; do
  target=$root$(readlink "$link")
  if [[ -e $target ]]; then ln -sfn "$target" "$link"; fi
done < <(find "$root" -type l -lname '/*' -print0)

search_path=$libraries:${libraries/\/usr\/lib\//\/lib\/}:$libraries/pulseaudio

# Usage: wrap NAME PROGRAM [VARIABLE=VALUE...]
wrap() {
  printf '#!/usr/bin/env bash\nexec env %s"$@"\n' \
    "$(printf '%q ' "LD_LIBRARY_PATH=$search_path" "${@:3}" "$root/$2")" >"$prefix/bin/$1"
  chmod +x "$prefix/bin/$1"
}

echo "<fontconfig><dir>$root/usr/share/fonts</dir><dir>/usr/share/fonts</dir>
<alias><family>monospace</family><prefer><family>DejaVu Sans Mono</family></prefer></alias>
<cachedir prefix=\"xdg\">fontconfig</cachedir></fontconfig>" >"$prefix/fonts.conf"
wrap chromium usr/lib/chromium/chromium "FONTCONFIG_FILE=$prefix/fonts.conf"
wrap clickhouse-server usr/sbin/clickhouse-server
wrap curl usr/bin/curl
wrap fish usr/bin/fish
wrap zsh "$(cd "$root" && find bin usr/bin -name zsh -type f -print -quit 2>/dev/null || true)"

# Millrace loads the drivers into its own process, so each must find its libraries by itself.
for driver in psqlodbcw.so libsqlite3odbc.so; do
  LD_LIBRARY_PATH=$search_path "$root/usr/bin/patchelf" --force-rpath --set-rpath "$search_path" \
    --output "$prefix/odbc/$driver" "$libraries/odbc/$driver"
done
touch "$prefix/.ready"
