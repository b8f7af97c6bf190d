# shellcheck shell=bash
# The set-up that tools/quickstart and tools/check share. Sourcing it moves to the project's root
# and defines `set_up` and `build`. Each step does nothing when its work is already done.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

debian_packages=(
  libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 lld-22
  clang-tidy-22 clang-tools-22 clang-format-22 cmake ninja-build ccache git
  libspdlog-dev libfmt-dev libgtest-dev libgmock-dev libboost-context-dev nlohmann-json3-dev
  libcli11-dev libxxhash-dev zlib1g-dev libzstd-dev xz-utils python3-venv python3-dev graphviz
  libopenmpi-dev openmpi-bin g++
)
# NVIDIA's own packages of cuda.h, libdevice, NVTX and NVRTC, and the folder that they unpack to.
cuda_packages=(nvidia-cuda-runtime==13.0.96 nvidia-nvvm==13.0.88 nvidia-nvtx==13.0.85
               nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85)
cuda_package_root=nvidia/cu13

say() { printf '\n== %s\n' "$*"; }

fail() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

install_debian_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian. Install the equivalents of: ${debian_packages[*]}"
    return
  fi
  local package missing=() as_root=()
  for package in "${debian_packages[@]}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# install_requirements FILE STAMP
install_requirements() {
  cmp -s "$1" "build/venv/$2" && return
  say "Installing in build/venv: $(xargs <"$1")"
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/python -m pip install -q --disable-pip-version-check -r "$1"
  cp "$1" "build/venv/$2"
}

# The venv imports the package from the build tree.
link_package() {
  local site
  site=$(build/venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  realpath -m --relative-to="$site" build/python >"$site/fusec.pth"
}

# Conditional graph nodes came with CUDA 12.3.
holds_cuda() {
  grep -qs CUgraphConditionalHandle "$1/include/cuda.h" &&
    [[ -f $1/nvvm/libdevice/libdevice.10.bc && -f $1/include/nvtx3/nvToolsExt.h ]]
}

# Sets cuda_root to a folder that holds cuda.h and libdevice.
find_cuda() {
  if [[ -n ${FUSEC_CUDA_ROOT:-} ]]; then
    cuda_root=$FUSEC_CUDA_ROOT
    holds_cuda "$cuda_root" ||
      fail "FUSEC_CUDA_ROOT=$cuda_root lacks include/cuda.h of CUDA 12.3 or later, libdevice or NVTX"
    return
  fi
  # The loop leaves cuda_root at the last of these, which the download then fills.
  for cuda_root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /opt/cuda \
    "$PWD/build/cuda/$cuda_package_root"; do
    holds_cuda "$cuda_root" && return
  done
  say "There is no CUDA toolkit. Fetching what is needed of one: ${cuda_packages[*]}"
  build/venv/bin/python -m pip install -q --disable-pip-version-check --no-deps --upgrade \
    --target build/cuda "${cuda_packages[@]}"
  holds_cuda "$cuda_root" || fail "the packages did not put cuda.h and libdevice in $cuda_root"
}

# configure FOLDER [OPTION...], after find_cuda
configure() {
  say "Configuring, with CUDA's files from $cuda_root"
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DFUSEC_CUDA_ROOT="$cuda_root" \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 "${@:2}"
}

set_up() {
  install_debian_packages
  install_requirements tools/requirements.txt requirements.txt
  link_package
  find_cuda
  configure build
}

# build [TARGET...]
build() {
  say "Building ${*:-everything}"
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
}
