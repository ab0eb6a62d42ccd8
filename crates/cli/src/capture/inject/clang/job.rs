//! One run of clang's compiler, as its `-cc1` command line describes it.

use crate::capture::classify::values_of;
use crate::capture::word_lists::{has_prefix_among, is_among};
use anyhow::{Result, ensure};

pub const IS_RECORDED: &str =
    "the build has it record its flags, so another flag would change its output";

const ACTIONS: &str = "-emit-obj -emit-llvm -emit-llvm-bc -S -emit-pch -emit-module-interface
    -emit-reduced-module-interface -emit-header-unit";
/// Each also stands for its headers, its modules and its preprocessed form.
const LANGUAGES: &str = "c++ c-header cpp-output objective-c objc-cpp-output";
/// These are the two parts of the compiler that are handed its own command line. Any other that
/// records one gets its text from the driver.
const RECORDING_FLAGS: &str = "-gcodeview -fembed-bitcode";

#[derive(Clone)]
pub struct Job {
    pub source: String,
    /// It is `None` if the code goes to standard output, or is not relative to the working folder.
    pub output: Option<String>,
    /// The value of the build's own `-ftime-trace`, which is empty if it gives no path.
    pub own_trace: Option<String>,
    /// With `-v`, a driver prints this job's command line.
    pub is_verbose: bool,
}

impl Job {
    /// `None` unless `words` compile something to code or to a precompiled form.
    pub fn of(words: &[String]) -> Result<Option<Self>> {
        // The driver puts the input last, after its language.
        let [_, tool, flags @ .., language_flag, language, source] = words else {
            return Ok(None);
        };
        let is_compiling = (&**tool, &**language_flag) == ("-cc1", "-x")
            && flags.iter().any(|flag| is_among(flag, ACTIONS));
        if !is_compiling {
            return Ok(None);
        }
        ensure!(
            language == "c" || has_prefix_among(language, LANGUAGES),
            "its input is no source in C, C++ or Objective-C"
        );
        let own_trace = flags.iter().rev().find_map(|flag| match &**flag {
            "-ftime-trace" => Some(""),
            _ => flag.strip_prefix("-ftime-trace="),
        });
        let is_recorded = flags
            .iter()
            .any(|flag| has_prefix_among(flag, RECORDING_FLAGS));
        ensure!(own_trace.is_some() || !is_recorded, IS_RECORDED);
        let has_own_folder = flags.iter().any(|it| it.starts_with("-working-directory"));
        let output = values_of(flags, "-o").last();
        Ok(Some(Self {
            source: source.clone(),
            output: output
                .filter(|it| *it != "-" && !has_own_folder)
                .map(String::from),
            own_trace: own_trace.map(String::from),
            is_verbose: flags.iter().any(|flag| flag == "-v"),
        }))
    }
}
