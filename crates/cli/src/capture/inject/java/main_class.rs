//! Whether a program's main class uses a property that Flight Recorder has the JVM read too early.
//!
//! The JVM reads each of these once, when it is first needed. Flight Recorder needs them before `main`
//! begins, even if it is told to delay, so a value that `main` sets would be passed over.

use super::options::Options;
use crate::capture::inject::program::Program;
use crate::capture::scratch::entries_of;
use anyhow::{Result, bail};
use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const READ_EARLY: [&str; 3] = [
    "user.timezone",
    "java.net.preferIPv4Stack",
    "java.security.properties",
];
/// No more than this is read of a class or a manifest.
const MAX_BYTES: u64 = 16 << 20;

/// A class file has each of its strings as plain text.
fn text(file: impl Read) -> Option<String> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// Only an ordinary file is opened, since a pipe's contents would be lost to the program.
fn open(path: &Path) -> Option<File> {
    File::open(Some(path).filter(|it| it.is_file())?).ok()
}

fn read_from_jar(jar: File, name: &str) -> Option<String> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_file(jar, &mut buffer).ok()?;
    let mut entries = archive.entries(&mut buffer);
    loop {
        let entry = entries.next_entry().ok()??;
        if entry.file_path().as_ref() == name.as_bytes() {
            let stored = archive.get_entry(entry.wayfinder()).ok()?;
            return match entry.compression_method() {
                CompressionMethod::DEFLATE => text(DeflateDecoder::new(stored.reader())),
                _ => text(stored.reader()),
            };
        }
    }
}

/// The file `name` in `place`, which is a folder or a jar.
fn read(place: &Path, name: &str) -> Option<String> {
    match open(place) {
        Some(jar) => read_from_jar(jar, name),
        None => text(open(&place.join(name))?),
    }
}

fn file_of(class: &str) -> String {
    class.trim().replace('.', "/") + ".class"
}

fn of_jar(jar: &Path) -> Option<String> {
    // A long line goes on after a space on the next.
    let manifest = read(jar, "META-INF/MANIFEST.MF")?
        .replace('\r', "")
        .replace("\n ", "");
    let class = |key| manifest.lines().find_map(|line| line.strip_prefix(key));
    // The main class of Spring Boot's jars only starts the program's own.
    let file = match class("Start-Class:") {
        Some(class) => format!("BOOT-INF/classes/{}", file_of(class)),
        None => file_of(class("Main-Class:")?),
    };
    read(jar, &file)
}

fn of_class_path(program: &Program, options: &Options, class: &str) -> Option<String> {
    let path = options
        .class_path
        .clone()
        .or_else(|| program.variable("CLASSPATH"));
    let places = |entry: &str| -> Vec<PathBuf> {
        match entry.strip_suffix('*') {
            Some(folder) => entries_of(&program.folder.join(folder)),
            None => vec![program.folder.join(entry)],
        }
    };
    let path = path.unwrap_or_default();
    (path.split(':').flat_map(places)).find_map(|place| read(&place, &file_of(class)))
}

fn main_class(program: &Program, options: &Options) -> Option<String> {
    let main = options.main.as_deref()?;
    if options.all.iter().any(|it| it == "-jar") {
        of_jar(&program.folder.join(main))
    } else if main.ends_with(".java") {
        text(open(&program.folder.join(main))?)
    } else {
        of_class_path(program, options, main)
    }
}

/// A user who gives a property with `-D` has chosen the value that Flight Recorder will find.
pub fn check(program: &Program, options: &Options) -> Result<()> {
    let code = main_class(program, options).unwrap_or_default();
    for name in READ_EARLY.into_iter().filter(|name| code.contains(name)) {
        let setting = format!("-D{name}=");
        if !options.all.iter().any(|it| it.starts_with(&setting)) {
            bail!(
                "its main class uses {name}, which Flight Recorder would have the JVM read before `main` can set it. Give it with {setting}VALUE"
            );
        }
    }
    Ok(())
}
