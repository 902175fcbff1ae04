# shellcheck shell=bash disable=SC2034 # The scripts use the variables.
# What all the scripts share. Source it; do not run it.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/weir
readonly root cache

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${0##*/}: $*"
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^$/s/^# \?//p' "$0"; }

# Sets `scratch` to a new folder, and points scripts/stack at a stack of this run's own inside it.
make_scratch() {
  scratch=$(mktemp -d -t "weir-${0##*/}.XXXXXX")
  chmod 711 "$scratch" # PostgreSQL may run as another user.
  export WEIR_STACK_DIR=$scratch/stack
  unset WEIR_STACK_PORT
}

# cached NAME KEY COMMAND...: prints the cache folder for NAME and KEY, having run `COMMAND... FOLDER`
# to fill it if no earlier run completed.
cached() {
  local folder
  folder=$cache/$1-$(sha256sum <<<"$2" | cut -c1-12)
  shift 2
  mkdir -p "$cache"
  (
    flock 9
    [[ ! -e $folder/.complete ]] || exit 0
    rm -rf "$folder"
    "$@" "$folder" >&2 && touch "$folder/.complete"
  ) 9>"$folder.lock" || die "could not fill $folder"
  printf '%s\n' "$folder"
}

# venv NAME: prints the folder of a Python environment with the packages of third_party/NAME.txt.
venv() {
  local requirements=$root/third_party/$1.txt
  "$root/scripts/install" python
  cached "$1" "$(<"$requirements")" fill_venv "$requirements"
}

fill_venv() {
  say "Installing with pip, into $2: $(xargs <"$1")"
  /usr/bin/python3 -m venv "$2" && "$2/bin/pip" install -q --only-binary :all: -r "$1"
}

# jars NAME [MAVEN_OPTION...]: prints the folder with the jars of third_party/stack/NAME.pom.xml.
jars() {
  local pom=$root/third_party/stack/$1.pom.xml
  cached "jars-$1" "$* $(<"$pom")" resolve_jars "$pom" "${@:2}"
}

resolve_jars() {
  say "Fetching with Maven: the jars of ${1#"$root/"}"
  mvn -B -q -Dstyle.color=never -f "$1" "${@:2:$#-2}" -DincludeScope=runtime -DoutputDirectory="${*: -1}" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}
