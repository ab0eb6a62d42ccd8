//! The projects, as their users would build them. Their sources come from Debian and from crates.io.

use anyhow::Result;
use std::path::Path;

pub enum Source {
    Debian(&'static str),
    Crate(&'static str),
}

/// Its commands are for a shell, and take what advice can change from `$JOBS`, `$LINK` and `$OPTIONS`.
pub struct Project {
    pub name: &'static str,
    pub source: Source,
    /// Runs once, on the unpacked sources.
    pub prepare: &'static str,
    pub configure: &'static str,
    pub build: &'static str,
    pub clean: &'static str,
    /// Fails unless what was built works.
    pub check: &'static str,
    /// How it is built before any advice.
    pub is_configured_each_time: bool,
    pub jobs: &'static str,
    pub link: &'static str,
}

const PLAIN: Project = Project {
    name: "",
    source: Source::Debian(""),
    prepare: ":",
    configure: ":",
    build: "",
    clean: "make -s clean",
    check: "",
    is_configured_each_time: false,
    jobs: "",
    link: "",
};

const LUA_WORKS: &str = "test $($(find . -name lua -type f) -e 'print(6 * 7)') = 42";

pub const ALL: [Project; 8] = [
    Project {
        name: "xz, autotools",
        source: Source::Debian("xz-utils"),
        configure: "./configure -q --disable-nls --disable-xzdec --disable-lzmadec CFLAGS=-O1 $OPTIONS",
        build: "make -s $JOBS",
        check: "src/xz/xz <COPYING | src/xz/xz -d | cmp - COPYING",
        ..PLAIN
    },
    Project {
        name: "LevelDB, CMake and Ninja",
        source: Source::Debian("leveldb"),
        configure: "cmake -G Ninja -B out -DLEVELDB_BUILD_TESTS=OFF -DLEVELDB_BUILD_BENCHMARKS=OFF -DBUILD_SHARED_LIBS=ON",
        build: "ninja -C out $JOBS",
        check: "cc -Iinclude db/c_test.c -Lout -lleveldb && LD_LIBRARY_PATH=out ./a.out",
        is_configured_each_time: true,
        ..PLAIN
    },
    Project {
        name: "libxkbcommon, Meson",
        source: Source::Debian("libxkbcommon"),
        configure: "meson setup out -Doptimization=2 -Denable-x11=false -Denable-docs=false -Denable-wayland=false -Denable-xkbregistry=false",
        build: "ninja -C out $JOBS test-stringcomp",
        check: "out/test-stringcomp",
        is_configured_each_time: true,
        jobs: "-j1",
        ..PLAIN
    },
    Project {
        name: "pulldown-cmark, cargo",
        source: Source::Crate("pulldown-cmark@0.13.0"),
        prepare: "cargo fetch -q",
        build: "cargo build -q --offline $JOBS",
        check: "echo '*a*' | target/debug/pulldown-cmark | grep -q '<em>a</em>'",
        jobs: "-j1",
        ..PLAIN
    },
    Project {
        name: "Lua, make and GCC's LTO",
        source: Source::Debian("lua5.4"),
        build: "make -s -C src linux ALL=lua MYCFLAGS=-flto MYLDFLAGS=\"$LINK\" $JOBS",
        check: LUA_WORKS,
        link: "-flto",
        ..PLAIN
    },
    Project {
        name: "Lua, CMake and Ninja",
        source: Source::Debian("lua5.4"),
        prepare: r"rm src/luac.c && { printf 'cmake_minimum_required(VERSION 3.16)\nproject(lua C)\nadd_executable(lua\n'
            ls src/*.c; printf ')\ntarget_link_libraries(lua m)\n'; } >CMakeLists.txt",
        configure: "cmake -G Ninja -B out -DCMAKE_BUILD_TYPE=RelWithDebInfo",
        build: "ninja -C out $JOBS",
        check: LUA_WORKS,
        jobs: "-j2",
        ..PLAIN
    },
    Project {
        name: "Expat, CMake, make and ThinLTO",
        source: Source::Debian("expat"),
        configure: "CC=clang CFLAGS='-O2 -flto=thin' LDFLAGS=\"-fuse-ld=lld $LINK\" cmake -S expat -B out \
            -DEXPAT_SHARED_LIBS=OFF -DEXPAT_BUILD_TESTS=OFF -DEXPAT_BUILD_EXAMPLES=OFF -DEXPAT_BUILD_DOCS=OFF",
        build: "make -s -C out $JOBS",
        clean: "make -s -C out clean",
        check: "echo '<a/>' | out/xmlwf/xmlwf && ! echo '<a>' | out/xmlwf/xmlwf",
        link: "-flto-jobs=1",
        ..PLAIN
    },
    Project {
        name: "libdeflate, make and GCC's LTO",
        source: Source::Debian("libdeflate"),
        build: "make -s gzip CFLAGS=-flto LDFLAGS=\"$LINK\" $JOBS",
        check: "./gzip <COPYING | ./gzip -d | cmp - COPYING",
        jobs: "-j2",
        link: "-flto=auto",
        ..PLAIN
    },
];

/// Gets the sources of the system's own release of Debian, without a change to its list of sources.
const FROM_DEBIAN: &str = r#"
    apt="apt-get -qq -o Dir::Etc::SourceList=$PWD/sources.list -o Dir::Etc::SourceParts=- -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD"
    if ! test -d lists; then
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sort -u >sources.list
        mkdir -p lists/partial && $apt update
    fi
    $apt source --download-only --tar-only "$PACKAGE"
    tar xf "$PACKAGE"_*.orig.tar.?z -C "$FOLDER" --strip-components=1"#;

const FROM_CRATES: &str = r#"
    cargo info -q "$PACKAGE"
    tar xf "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$(echo "$PACKAGE" | tr @ -)".crate -C "$FOLDER" --strip-components=1"#;

impl Project {
    /// Puts the sources in `folder`, and keeps what it downloads in `downloads`.
    pub fn unpack(&self, downloads: &Path, folder: &Path) -> Result<()> {
        let (script, package) = match self.source {
            Source::Debian(package) => (FROM_DEBIAN, package),
            Source::Crate(package) => (FROM_CRATES, package),
        };
        std::fs::create_dir_all(downloads)?;
        std::fs::create_dir_all(folder)?;
        let mut fetch = crate::shell(script, downloads);
        crate::output_of(fetch.env("PACKAGE", package).env("FOLDER", folder))?;
        crate::output_of(&mut crate::shell(self.prepare, folder)).map(drop)
    }
}
