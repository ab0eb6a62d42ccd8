//! All the options that a JVM will get, and whether Flight Recorder is known to be harmless beside them.

use crate::capture::inject::program::{Program, unknown};
use crate::capture::inject::words;
use crate::capture::word_lists::{has_prefix_among, is_among};
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::collections::VecDeque;

/// With these the JVM runs no program, or only interprets it.
const NOTHING_TO_TIME: &str =
    "-version --version -fullversion --full-version -? -h -help --help -X --help-extra
    --list-modules -d --describe-module --validate-modules --dry-run -Xint -Xinternalversion";
/// The launcher's options whose value may be the next word.
const WITH_A_VALUE: &str =
    "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --add-reads
    --add-exports --add-opens --patch-module --limit-modules --enable-native-access --source";
/// The beginnings of harmless options.
const HARMLESS: &str = "-cp -classpath --class-path -p --module -m --upgrade-module-path --add- --patch-module --enable-
    --illegal- --sun-misc- --source -jar -ea -da -esa -dsa -enable -disable -server -client -splash -showversion
    --show-version -javaagent: -agentlib:jdwp -noverify -verbose:gc -D -Xms -Xmn -Xbatch -Xcomp -Xmixed -Xrs -Xverify
    -Xshare:auto -Xshare:off -Xlog:gc -Xloggc -Xbootclasspath/a -Xdebug -Xrunjdwp";
/// Flight Recorder starts before the program does, and reads these or is governed by them.
const PROPERTIES_IN_DOUBT: &str =
    "-Djdk.jfr -Djfr. -Djava.security.manager -Djava.system.class.loader -Djava.home
    -Djava.nio.file.spi";
/// The beginnings of the names of harmless `-XX:` options, which tune the collector and the compilers.
const HARMLESS_XX: &str = "ActiveProcessorCount AlwaysActAsServer AlwaysPreTouch AutoBox BackgroundCompilation CICompilerCount
    CITime CompileCommand CompileThreshold ConcGC CrashOnOutOfMemory DebugNonSafepoints DisableAttach DisableExplicitGC DoEscape
    EnableDynamicAgent ErrorFile ExitOnOutOfMemory ExplicitGC FreqInline G1 GCPause GCTime HeapDump IgnoreUnrecognized Initia
    Inline MaxDirectMemory MaxGCPause MaxHeapFree MaxInline MaxJavaStackTrace MaxNew MaxTenuring MetaspaceSize MinHeap MinRAM
    NativeMemoryTracking New OmitStackTrace OnError OnOutOfMemory OptimizeStringConcat Parallel PerMethod PerfDataSave
    PerfDisableSharedMem PreserveFramePointer SegmentedCodeCache Shenandoah ShowCodeDetails SoftMax SoftRef Survivor Tier Unlock
    UseAVX UseAdaptive UseBiasedLocking UseCodeCache UseCompact UseCompressed UseContainer UseCounted UseG1GC UseGCOverhead
    UseLargePages UseNUMA UseOnStack UseParallelGC UsePerfData UseSSE UseSerialGC UseShenandoahGC UseString UseSuperWord
    UseTLAB UseTransparent UseZGC Z";
/// Limits, each with the least value that leaves Flight Recorder plenty. It needs a heap of about 8 MiB.
const LEAST_LIMITS: [(&str, f64); 9] = [
    ("-Xmx", 64e6),
    ("-XX:MaxHeapSize=", 64e6),
    ("-XX:MaxRAM=", 256e6),
    ("-XX:MaxRAMPercentage=", 5.0),
    ("-Xss", 256e3),
    ("-XX:ThreadStackSize=", 256.0),
    ("-XX:MaxMetaspaceSize=", 64e6),
    ("-XX:CompressedClassSpaceSize=", 32e6),
    ("-XX:ReservedCodeCacheSize=", 32e6),
];

#[derive(Default)]
pub struct Options {
    /// Without the values that are words of their own.
    pub all: Vec<String>,
    pub class_path: Option<String>,
    /// The word after the launcher's options: a class, a jar, a source file or a module.
    pub main: Option<String>,
}

/// The words of an `@` file. Java's rules are GCC's, but for comments and for backslashes in values.
fn words_of_file(text: &str) -> Result<Vec<String>> {
    let text = (text.lines().filter(|it| !it.trim_start().starts_with('#'))).join("\n");
    // A quote that is still open at the end of a line is closed there.
    let has_open_quote =
        |line: &str| line.matches('"').count() % 2 + line.matches('\'').count() % 2 > 0;
    ensure!(
        !text.contains('#')
            && !text
                .lines()
                .any(|it| it.ends_with('\\') || has_open_quote(it)),
        "it takes options from a file that timevar cannot read as it does"
    );
    Ok(words::split(&text))
}

/// The options before the main class, which end the launcher's own.
fn of_launcher(program: &Program, mut words: VecDeque<String>) -> Result<Options> {
    let (mut options, mut is_value) = (Options::default(), false);
    while let Some(word) = words.pop_front() {
        let file = word
            .strip_prefix('@')
            .map(|it| words::read(&program.folder.join(it)));
        if let Some(text) = file.transpose()?.flatten() {
            let more = words_of_file(&text)?;
            ensure!(!more.iter().any(|it| it.starts_with('@')), unknown("@"));
            more.into_iter().rev().for_each(|it| words.push_front(it));
        } else if std::mem::take(&mut is_value) {
            if options
                .all
                .last()
                .is_some_and(|it| is_among(it, "-cp -classpath --class-path"))
            {
                options.class_path = Some(word);
            }
        } else if word.starts_with('-') && !word.starts_with("--module=") {
            is_value = is_among(&word, WITH_A_VALUE);
            if let Some(path) = word.strip_prefix("--class-path=") {
                options.class_path = Some(path.into());
            }
            options.all.push(word);
        } else {
            options.main = Some(word);
            break;
        }
    }
    Ok(options)
}

/// The JDK's other programs pass on to their JVM only the arguments that begin with `-J`.
pub fn of(program: &Program, is_java: bool) -> Result<Options> {
    let variable = |name| {
        let text = program.variable(name).unwrap_or_default();
        words::split(&text.replace('\\', r"\\"))
    };
    let arguments = program.words[1..].iter();
    let given = match is_java {
        true => of_launcher(
            program,
            variable("JDK_JAVA_OPTIONS")
                .into_iter()
                .chain(arguments.cloned())
                .collect(),
        )?,
        false => Options {
            all: Vec::from_iter(arguments.filter_map(|it| Some(it.strip_prefix("-J")?.into()))),
            ..Options::default()
        },
    };
    let all = [
        variable("JAVA_TOOL_OPTIONS"),
        given.all,
        variable("_JAVA_OPTIONS"),
    ];
    Ok(Options {
        all: all.concat(),
        ..given
    })
}

pub fn runs_no_compiler(options: &[String]) -> bool {
    options.iter().any(|it| is_among(it, NOTHING_TO_TIME))
}

/// A number that may end in `k`, `m`, `g` or `t`.
fn size(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|it| it.eq_ignore_ascii_case(&text[number.len()..]))?;
    Some(number.parse::<f64>().ok()? * 1024f64.powi(power as i32))
}

pub fn check(options: &[String]) -> Result<()> {
    for option in options {
        let limit = LEAST_LIMITS
            .iter()
            .find_map(|(name, least)| Some((option.strip_prefix(name)?, least)));
        let is_harmless = match (limit, option.strip_prefix("-XX:")) {
            (Some((value, least)), _) => size(value).is_some_and(|it| it >= *least),
            (_, Some(name)) => has_prefix_among(name.trim_start_matches(['+', '-']), HARMLESS_XX),
            // These two values install no manager.
            _ if is_among(
                option,
                "-Djava.security.manager=allow -Djava.security.manager=disallow",
            ) =>
            {
                true
            }
            // `-mx` is an old name for `-Xmx`.
            _ if option.starts_with("-mx") => false,
            _ => {
                has_prefix_among(option, HARMLESS) && !has_prefix_among(option, PROPERTIES_IN_DOUBT)
            }
        };
        ensure!(is_harmless, unknown(option));
    }
    Ok(())
}
