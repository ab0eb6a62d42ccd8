//! Telling from a command line what a process does, and to which file.
//!
//! Invariant: a subject holds only names of programs, files, modules and packages, never another
//! argument, because it is stored even when the arguments are not.

use super::flags;
use super::kind::Kind;
use super::word_lists::is_among;
use regex::bytes::Regex;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use timevar_profile::UNNAMED;

/// The endings of sources and headers in C, C++ and Objective-C.
pub const C_FAMILY_ENDINGS: &str =
    "c cc cp cpp cxx c++ C CC CPP cppm ccm cxxm c++m m mm M i ii mi mii h H hh hpp hxx";
/// The endings of sources in CUDA, assembly and Fortran, and the rarer ones of C++ modules.
const OTHER_SOURCE_ENDINGS: &str = "cu s S f F f90 F90 f95 f03 ixx mpp";
const HEADER_ENDINGS: &str = "h H hh hpp hxx";
/// The endings of the other files that compilers, linkers and archivers read.
const INPUT_ENDINGS: &str = "rs o obj lo bc a lib rlib so";
const COMPILERS: &str = "cc c++ gcc g++ clang clang++ gfortran flang nvcc icx icpx";
/// The programs that GCC's driver starts for one source file.
const INNER_COMPILERS: &str = "cc1 cc1plus cc1obj cc1objplus f951";
const LINKERS: &str = "collect ld ld.bfd ld.gold ld.lld ld.mold lld mold";
const TOOLS: &str = "make gmake ninja ninja-build samu cargo go ctest xargs";
const SHELLS: &str = "sh bash dash ash zsh ksh";
const INTERPRETERS: &str = "python pypy perl ruby node lua php tclsh";
const LAUNCHERS: &str = "env time timeout nice nohup flock stdbuf taskset";
/// These take a compiler's command line, and may do its work without starting it.
const COMPILER_CACHES: &str = "ccache sccache distcc";
const CONFIGURE_SCRIPTS: &str = "configure config.status autoreconf";
/// The compilers' flags that are followed by a file which is not an input.
const FLAGS_WITH_A_FILE: &str = "-o -MF -MT -MQ -MJ -include -include-pch -imacros -x -Xclang \
    -Xpreprocessor -dumpbase -dumpbase-ext -main-file-name";
const CMAKE_ACTIONS: &str = "cat cmake_autogen cmake_autorcc cmake_depends cmake_echo_color \
    cmake_ninja_depends cmake_ninja_dyndep cmake_progress_report cmake_progress_start \
    cmake_symlink_executable cmake_symlink_library cmake_transform_depfile compare_files copy \
    copy_directory copy_directory_if_different copy_if_different create_hardlink create_symlink \
    echo echo_append false make_directory md5sum remove remove_directory rename rm sha256sum sleep \
    tar touch touch_nocreate true __run_co_compile";
const MESON_ACTIONS: &str = "compile test install configure copy exe symbolextractor vcstagger";
/// The parts of a program's name that show it to be of a cross toolchain.
const TARGET_SYSTEMS: &str = "linux none elf w64 apple unknown";

/// The version at the end of a program's name, as in `gcc-12` and `python3.11`.
static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"-?[0-9][0-9.]*$").expect("a valid pattern"));

/// The flags with which a shell takes its code from an argument or from its input, and has no script.
static SHELL_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^-[a-zA-Z]*[cs][a-zA-Z]*$").expect("a valid pattern"));
/// The flags with which an interpreter takes its code from an argument, its input or a module.
static INTERPRETER_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^-([BIlnpuw]*[cem].*|p|-eval.*|-print.*)?$").expect("a valid pattern")
});

/// Python's flag for a module, after any others that take no value, and perhaps with the module's name.
static MODULE_FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^-[bBdEiIOPqsSuvx]*m").expect("a valid pattern"));

/// Whether `word` can be the name of a module or a package, whose parts are divided by `separators`.
fn is_name(word: &str, separators: &str) -> bool {
    word.starts_with(|it: char| it.is_alphanumeric() || it == '_')
        && (word.chars()).all(|it| it.is_alphanumeric() || it == '_' || separators.contains(it))
}

fn has_ending(file: &str, endings: &str) -> bool {
    file.rsplit_once('.')
        .is_some_and(|(_, ending)| is_among(ending, endings))
}

pub fn is_source(file: &str) -> bool {
    has_ending(file, C_FAMILY_ENDINGS) || has_ending(file, OTHER_SOURCE_ENDINGS)
}

/// A program's name without its folder and its version.
fn plain_name(program: &str) -> &str {
    let name = file_name(program);
    let version = VERSION.find(name.as_bytes());
    &name[..version.map_or(name.len(), |version| version.start())]
}

/// Whether a compiler is known not to take the word after `word` as a value of it.
fn takes_no_value(word: &str) -> bool {
    let has_joined_value = word.len() > 2
        && word
            .get(..2)
            .is_some_and(|it| is_among(it, "-D -I -L -W -l"));
    !word.starts_with('-') || has_joined_value || flags::is_of_a_compiler(word)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The values of every `flag` that has its value as the next argument.
pub fn values_of<'a>(arguments: &'a [String], flag: &str) -> impl Iterator<Item = &'a str> {
    let pairs = arguments.windows(2).filter(move |pair| pair[0] == flag);
    pairs.map(|pair| &*pair[1])
}

/// `path` without `.` and `..`. The files may be gone by now, so links are not followed.
pub fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = result.pop(),
            other => result.push(other),
        }
    }
    result
}

/// The package of a folder that cargo has named `PACKAGE-HASH`, or `PACKAGE/HASH/out` in its new layout.
pub fn package_of(folder: &str) -> &str {
    let mut names = folder.rsplit('/');
    if let (Some("out"), Some(package)) = (names.next(), names.nth(1)) {
        return package;
    }
    let name = file_name(folder);
    name.rsplit_once('-').map_or(name, |(package, _)| package)
}

/// The folder of `program`, if it is the build script of a Rust package.
pub fn build_script_folder(program: &str) -> Option<&str> {
    let (folder, name) = program.rsplit_once('/')?;
    let is_of_new_layout = name.starts_with("build_script_") && folder.ends_with("/out");
    (name.starts_with("build-script-") || is_of_new_layout).then_some(folder)
}

/// One command, with what is needed to name its files.
pub struct Invocation<'a> {
    /// The program, and then its arguments.
    pub arguments: &'a [String],
    /// Its working folder.
    pub folder: &'a Path,
    /// The folder that names are relative to.
    pub root: &'a Path,
}

impl Invocation<'_> {
    /// The kind of work, and its subject.
    pub fn classify(&self) -> (Kind, String) {
        let Some(program) = self.arguments.first() else {
            return (Kind::Shell, "(subprocess)".into());
        };
        let (name, plain) = (file_name(program), plain_name(program));
        // A cross toolchain puts its target first, as in `aarch64-linux-gnu-gcc`.
        let untargeted = plain.rsplit('-').next().unwrap_or(plain);
        match plain {
            "cmake" => self.cmake(),
            "rustc" | "clippy-driver" => self.rustc(),
            "lto" if !self.has(|flag| flag.starts_with("-fwpa")) => (Kind::Partition, name.into()),
            "compile" | "asm" | "link" if program.contains("/pkg/tool/") => self.go_tool(name),
            _ if is_among(name, INNER_COMPILERS) || untargeted == "as" => match self.source() {
                Some(source) => (Kind::Compile, self.relative(source)),
                None => (Kind::Run, self.program(program)),
            },
            _ if is_among(untargeted, COMPILERS) => self.compiler(name),
            "collect" if name != "collect2" => (Kind::Run, self.program(program)),
            _ if is_among(untargeted, LINKERS) => (Kind::Link, self.output()),
            _ if is_among(untargeted, "ar ranlib") => {
                let archive = self.input(|file| has_ending(file, "a"));
                let subject = archive.map_or(name.into(), |file| self.relative(file));
                (Kind::Archive, subject)
            }
            _ if is_among(plain, COMPILER_CACHES) => {
                let arguments = &self.arguments[1..];
                match (Self { arguments, ..*self }).classify() {
                    work @ (Kind::Compile | Kind::Link, _) => work,
                    _ => (Kind::Run, name.into()),
                }
            }
            _ if is_among(plain, TOOLS) => (Kind::Tool, name.into()),
            _ if is_among(plain, LAUNCHERS) => (Kind::Shell, name.into()),
            _ if is_among(plain, SHELLS) => self.script().unwrap_or((Kind::Shell, name.into())),
            _ if is_among(plain, INTERPRETERS) => match self.python_module() {
                Some(module) => (Kind::Run, module.into()),
                None => self.script().unwrap_or((Kind::Run, name.into())),
            },
            _ => (Kind::Run, self.program(program)),
        }
    }

    /// Whether the program takes `@FILE` for a file of further arguments.
    #[cfg(target_os = "linux")]
    pub fn reads_response_files(&self) -> bool {
        let plain = self.arguments.first().map_or("", |it| plain_name(it));
        let untargeted = plain.rsplit('-').next().unwrap_or(plain);
        [COMPILERS, LINKERS, COMPILER_CACHES, "ar rustc"]
            .iter()
            .any(|names| is_among(untargeted, names))
    }

    /// For a compile, what tells it from another of the same subject.
    #[cfg(target_os = "linux")]
    pub fn variant(&self) -> Option<String> {
        match plain_name(self.arguments.first()?) {
            // cargo runs rustc in the package's folder, whose name has the version.
            "rustc" | "clippy-driver" => Some(self.folder.file_name()?.to_string_lossy().into()),
            // Go's outputs have temporary names, and all its programs are called `main`.
            "asm" => Some(self.relative(self.input(is_source)?)),
            "compile" => {
                let is_go = |word: &&String| has_ending(word, "go") && self.is_file(word, false);
                let source = self.relative(self.arguments.iter().find(is_go)?);
                Some(source.rsplit_once('/')?.0.into())
            }
            _ => Some(self.relative(&self.arguments[self.output_index()?])),
        }
    }

    /// Whether one of the arguments is the file that is called `subject` from the root.
    #[cfg(target_os = "linux")]
    pub fn names(&self, subject: &str) -> bool {
        self.has(|word| word.ends_with(file_name(subject)) && self.relative(word) == subject)
    }

    fn has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.arguments[1..].iter().any(|word| is_wanted(word))
    }

    /// Whether the program is surely what its name suggests. Any program's name may end in `-cc`.
    fn is_well_known(&self) -> bool {
        let mut names = self.arguments.iter().map(|word| plain_name(word));
        let name = names.find(|name| !is_among(name, COMPILER_CACHES));
        name.is_some_and(|name| {
            !name.contains('-') || name.split('-').any(|part| is_among(part, TARGET_SYSTEMS))
        })
    }

    /// Whether `word` is the name of a file. The file may be gone by now, so a word is also taken for
    /// one if it stands where a well-known program expects a file, and is no setting or address.
    fn is_file(&self, word: &str, is_expected: bool) -> bool {
        let is_plain = !word.starts_with(['-', '@']) && !word.contains(['=', ':']);
        (is_expected && is_plain && self.is_well_known()) || self.folder.join(word).is_file()
    }

    /// Whether the argument at `index` is a file that a compiler, a linker or an archiver works on.
    pub fn is_input(&self, index: usize) -> bool {
        let (before, word) = (&self.arguments[index - 1], &self.arguments[index]);
        (is_source(word) || has_ending(word, INPUT_ENDINGS))
            && !is_among(before, FLAGS_WITH_A_FILE)
            && self.is_file(word, takes_no_value(before))
    }

    /// The first input whose name is wanted.
    fn input(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
        let mut words = self.arguments.iter().enumerate().skip(1);
        let found = words.find(|(index, word)| is_wanted(word) && self.is_input(*index));
        found.map(|(_, word)| word.as_str())
    }

    /// A header is the source only if there is no other, since many flags are followed by one.
    fn source(&self) -> Option<&str> {
        self.input(|file| is_source(file) && !has_ending(file, HEADER_ENDINGS))
            .or_else(|| self.input(is_source))
    }

    /// The module that Python is told to run with `-m`.
    fn python_module(&self) -> Option<&str> {
        let mut words = self.arguments.iter();
        words
            .next()
            .filter(|it| is_among(plain_name(it), "python pypy"))?;
        while let Some(word) = words.next() {
            if let Some(flag) = MODULE_FLAG.find(word.as_bytes()) {
                let module = match &word[flag.end()..] {
                    "" => words.next()?,
                    joined => joined,
                };
                return is_name(module, ".").then_some(module);
            }
            match &**word {
                "-W" | "-X" => _ = words.next(),
                _ if word.starts_with("-W") || word.starts_with("-X") => {}
                _ if word.len() > 1 && word.starts_with('-') && !word.contains('c') => {}
                _ => break,
            }
        }
        None
    }

    /// Which argument is the file that a compiler or a linker writes.
    pub fn output_index(&self) -> Option<usize> {
        let index = 1 + self.arguments.iter().rposition(|word| word == "-o")?;
        self.is_file(self.arguments.get(index)?, true)
            .then_some(index)
    }

    /// Which argument is the script of a shell or an interpreter. Only a file that exists is taken,
    /// since any other word may be code, or a flag's value.
    pub fn script_index(&self) -> Option<usize> {
        let gives_code = match plain_name(self.arguments.first()?) {
            name if is_among(name, SHELLS) => &SHELL_CODE,
            name if is_among(name, INTERPRETERS) => &INTERPRETER_CODE,
            _ => return None,
        };
        for (index, pair) in (1..).zip(self.arguments.windows(2)) {
            let [follows_flag, is_flag] = [0, 1].map(|at| pair[at].starts_with(['-', '+']));
            if !is_flag && self.is_file(&pair[1], false) {
                return Some(index);
            }
            if gives_code.is_match(pair[1].as_bytes()) || !(is_flag || follows_flag) {
                break;
            }
        }
        None
    }

    /// A file's name from the root. It stays absolute if the two share no folder.
    pub fn relative(&self, file: &str) -> String {
        let path = normalized(&self.folder.join(file));
        let mut ancestors = self.root.ancestors().enumerate();
        let from_root = ancestors.find_map(|(levels, ancestor)| {
            let rest = path.strip_prefix(ancestor).ok()?;
            (levels == 0 || ancestor.parent().is_some())
                .then(|| format!("{}{}", "../".repeat(levels), rest.display()))
        });
        from_root.unwrap_or_else(|| path.display().to_string())
    }

    /// A program of the project is named by its path, and any other by its file's name.
    fn program(&self, path: &str) -> String {
        if let Some(folder) = build_script_folder(path) {
            format!("{} build script", package_of(folder))
        } else if path.contains('/') && normalized(&self.folder.join(path)).starts_with(self.root) {
            self.relative(path)
        } else {
            file_name(path).into()
        }
    }

    fn output(&self) -> String {
        match self.output_index() {
            Some(index) => self.relative(&self.arguments[index]),
            None if self.has(|flag| flag == "-o") => UNNAMED.into(),
            None => self.relative("a.out"),
        }
    }

    fn script(&self) -> Option<(Kind, String)> {
        let script = &self.arguments[self.script_index()?];
        Some(match file_name(script) {
            name if is_among(name, CONFIGURE_SCRIPTS) => (Kind::Configure, name.into()),
            "meson" if self.has(|word| is_among(word, "setup regenerate")) => {
                (Kind::Configure, "meson".into())
            }
            "meson" => {
                let mut words = self.arguments.iter();
                let action = words.find(|word| is_among(word, MESON_ACTIONS));
                (
                    Kind::Run,
                    action.map_or("meson".into(), |it| format!("meson {it}")),
                )
            }
            "libtool" => (Kind::Shell, "libtool".into()),
            _ => (
                Kind::Run,
                self.program(&format!("{}", self.folder.join(script).display())),
            ),
        })
    }

    fn compiler(&self, name: &str) -> (Kind, String) {
        let pairs = self.arguments.windows(2);
        let inputs = pairs
            .filter(|pair| !pair[1].starts_with('-') && !is_among(&pair[0], FLAGS_WITH_A_FILE));
        let inputs = Vec::from_iter(inputs.map(|pair| &pair[1]));
        let source = self.source();
        let stops_early = self.has(|flag| {
            is_among(
                flag,
                "-c -S -E -M -MM -fsyntax-only --precompile -cc1 -cc1as",
            )
        }) || source.is_some_and(|file| has_ending(file, HEADER_ENDINGS));
        match source {
            Some(source) if stops_early || inputs.len() == 1 => {
                (Kind::Compile, self.relative(source))
            }
            _ if inputs.iter().all(|file| *file == "/dev/null") => (Kind::Configure, name.into()),
            _ if stops_early => (Kind::Compile, self.output()),
            _ => (Kind::Link, self.output()),
        }
    }

    fn go_tool(&self, name: &str) -> (Kind, String) {
        let package = values_of(self.arguments, "-p").find(|it| is_name(it, "./-~"));
        match (name, package, self.output_index()) {
            ("link", _, Some(output)) => (Kind::Link, file_name(&self.arguments[output]).into()),
            (_, Some(package), _) => (Kind::Compile, package.into()),
            _ if self.has(|flag| flag.starts_with("-V")) => (Kind::Configure, "go".into()),
            _ => (Kind::Run, name.into()),
        }
    }

    fn rustc(&self) -> (Kind, String) {
        let name = values_of(self.arguments, "--crate-name").next();
        let has_source = self.has(|word| word.ends_with(".rs"));
        let is_program = values_of(self.arguments, "--crate-type").any(|kind| kind == "bin");
        let subject = match (name, self.input(|file| has_ending(file, "rs"))) {
            _ if !has_source => return (Kind::Configure, "rustc".into()),
            (None, source) => source.map_or(UNNAMED.into(), |source| self.relative(source)),
            (Some(name), _) if name.starts_with("build_script_") => {
                let folder = values_of(self.arguments, "--out-dir").next();
                format!("{} build script", folder.map_or(name, package_of))
            }
            (Some(name), _) if self.has(|flag| flag == "--test") => format!("{name} (test)"),
            (Some(name), _) if is_program => format!("{name} (bin)"),
            (Some(name), _) => name.into(),
        };
        (Kind::Compile, subject)
    }

    fn cmake(&self) -> (Kind, String) {
        let first = |flag| values_of(self.arguments, flag).next();
        let script = first("-P").filter(|script| self.is_file(script, script.ends_with(".cmake")));
        match (first("-E"), script) {
            (Some("env" | "chdir" | "time" | "cmake_link_script"), _) => {
                (Kind::Shell, "cmake".into())
            }
            (Some(action), _) if is_among(action, CMAKE_ACTIONS) => {
                (Kind::Run, format!("cmake -E {action}"))
            }
            (Some(_), _) => (Kind::Run, "cmake -E".into()),
            (None, Some(script)) => (Kind::Run, self.relative(script)),
            _ if self.has(|flag| is_among(flag, "--build --install --workflow")) => {
                (Kind::Tool, "cmake".into())
            }
            _ => (Kind::Configure, "cmake".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_named_as_people_would_name_them() {
        for (command, expected) in [
            (
                "/usr/bin/g++-12 -include p.h -MT a.o -c ../src/a.cc -o a.o",
                "compile src/a.cc",
            ),
            (
                "aarch64-linux-gnu-gcc -c /opt/lib/b.c",
                "compile /opt/lib/b.c",
            ),
            ("cc -c /home/other/c.c", "compile ../other/c.c"),
            ("clang++ a.o b.o -o bin/app", "link out/bin/app"),
            ("ccache cc -c d.c", "compile out/d.c"),
            ("gcc --version", "configure gcc"),
            (
                "x86_64-linux-gnu-gcc-ar-12 qc libz.a a.o",
                "archive out/libz.a",
            ),
            ("lto1 -fltrans a.ltrans0.o", "partition lto1"),
            ("lto1 -fwpa=2 a.o", "run lto1"),
            ("python3.11 -c secret", "run python3.11"),
            ("python3 -X dev -Bm a.gen out.c", "run a.gen"),
            ("python3 -mgen", "run gen"),
            ("python3 -c code -m secret", "run python3"),
            ("python3 gone.py -m secret", "run python3"),
            ("python3 -m key=secret", "run python3"),
            ("perl -m secret", "run perl"),
            ("clang --precompile m.cppm -I inc", "compile out/m.cppm"),
            ("g++ -I inc p.hpp -o p.gch", "compile out/p.hpp"),
            ("cc1 -O2 a.c -dumpbase b.c -o a.s", "compile out/a.c"),
            (
                "clang -cc1 -main-file-name a.c -x c s/a.c",
                "compile out/s/a.c",
            ),
            ("collect2 a.o -o app", "link out/app"),
            ("collect -o secret", "run collect"),
            (
                "/go/pkg/tool/x/compile -o b1/_pkg_.a -p net/http a.go",
                "compile net/http",
            ),
            (
                "/go/pkg/tool/x/link -o /tmp/b1/exe/app b1/_pkg_.a",
                "link app",
            ),
            ("/go/pkg/tool/x/compile -V=full", "configure go"),
            ("compile -p secret", "run compile"),
            (
                "/t/build/de-mo/1f/out/build_script_build",
                "run de-mo build script",
            ),
            (
                "rustc --crate-name build_script_build b.rs --out-dir /t/build/de-mo/1f/out",
                "compile de-mo build script",
            ),
            ("sh -c secret", "shell sh"),
            ("./tools/gen --key secret", "run out/tools/gen"),
            ("cmake -S .. -B .", "configure cmake"),
            ("cmake --build .", "tool cmake"),
            ("rustc --crate-name syn src/lib.rs", "compile syn"),
            ("rustc - --crate-name ___ --print=cfg", "configure rustc"),
            (
                "/t/build/proc-macro2-1f/build-script-build",
                "run proc-macro2 build script",
            ),
        ] {
            let invocation = Invocation {
                arguments: &Vec::from_iter(command.split(' ').map(String::from)),
                folder: "/home/project/out".as_ref(),
                root: "/home/project".as_ref(),
            };
            let (kind, subject) = invocation.classify();
            assert_eq!(format!("{} {subject}", kind.name()), expected);
        }
    }
}
