# shellcheck shell=bash
# Builds the target side against an old glibc, with conda-forge's compiler and sysroot.

portable_glibc=2.28
portable_root=$PWD/build-portable

# Protobuf and zstd are compiled from the distribution's source packages, so that protobuf matches
# the installed protoc. apt gets folders of its own, so this needs no root and changes nothing.
fetch_sources() {
  local apt=$portable_root/apt
  [[ ! -f $portable_root/sources/fetched ]] || return 0
  mkdir -p "$apt"/{lists/partial,sources.list.d} "$portable_root"/sources/{protobuf,libzstd}
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [[ ! -f $file ]] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$apt/sources.list.d/${file##*/}"
  done
  local options=(-qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$apt/sources.list.d"
    -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt" -o APT::Sandbox::User="$(id -un)")
  # Third-party repositories often have no sources, which does not matter here.
  apt-get "${options[@]}" update || true
  (cd "$apt" && apt-get "${options[@]}" source --download-only protobuf libzstd)
  for name in protobuf libzstd; do
    tar -C "$portable_root/sources/$name" --strip-components=1 -xf "$apt/$name"_*.orig.tar.?z
  done
  touch "$portable_root/sources/fetched"
}

# build_portable ARCH: configures the build, and sets `build` and `strip`.
build_portable() {
  local home=$portable_root/$1 platform=linux-${1/x86_64/64}
  local tools=$home/toolchain/bin/$1-conda-linux-gnu prefix=$home/usr
  command -v micromamba >/dev/null || fail "a portable build needs micromamba on the PATH. Install it first."
  [[ -x $tools-g++ ]] || micromamba create -y -q -p "$home/toolchain" -c conda-forge \
    "gxx_impl_$platform=14" "sysroot_$platform=$portable_glibc" >&2
  local options=(-G Ninja --log-level=WARNING --no-warn-unused-cli -Wno-dev -DCMAKE_BUILD_TYPE=Release
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1" -DCMAKE_C_COMPILER="$tools-gcc"
    -DCMAKE_CXX_COMPILER="$tools-g++" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_SKIP_RPATH=ON)

  if [[ ! -f $prefix/built ]]; then
    fetch_sources
    cmake "${options[@]}" -S "$portable_root/sources/protobuf" -B "$home/protobuf" -Dprotobuf_BUILD_TESTS=OFF \
      -Dprotobuf_WITH_ZLIB=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_CXX_FLAGS=-w >/dev/null
    cmake "${options[@]}" -S "$portable_root/sources/libzstd/build/cmake" -B "$home/zstd" -DZSTD_LEGACY_SUPPORT=OFF \
      -DZSTD_BUILD_PROGRAMS=OFF -DZSTD_BUILD_SHARED=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON >/dev/null
    cmake --build "$home/protobuf" -j "$(nproc)" --target libprotobuf-lite >&2
    cmake --build "$home/zstd" -j "$(nproc)" >&2
    mkdir -p "$prefix"/{lib,include}
    cp "$home/protobuf/libprotobuf-lite.a" "$home/zstd/lib/libzstd.a" "$prefix/lib"
    cp -r "$portable_root"/sources/{protobuf/src/google,libzstd/lib/zstd*.h} "$prefix/include"
    touch "$prefix/built"
  fi
  # Header-only libraries are copied, because /usr/include also holds this machine's glibc.
  cp -ru /usr/include/{CLI,rapidjson,tsl,xxhash.h} "$prefix/include"

  # shellcheck disable=SC2034 # the caller reads these
  build=$home/hindsight strip=$tools-strip
  cmake "${options[@]}" -S . -B "$build" -DHINDSIGHT_TARGET_ONLY=ON >/dev/null
}
