//! Recognising a program by the content of its file.

use elf::ElfStream;
use elf::endian::AnyEndian;
use regex::bytes::Regex;
use std::path::Path;

/// Whether `program` is an ELF file in which one of these sections has a match for `pattern`.
pub fn sections_match(program: &Path, sections: &[&str], pattern: &Regex) -> bool {
    let file = std::fs::File::open(program).ok();
    let Some(mut elf) = file.and_then(|it| ElfStream::<AnyEndian, _>::open_stream(it).ok()) else {
        return false;
    };
    let mut search = |name| {
        let section = *elf.section_header_by_name(name).ok()??;
        Some(pattern.is_match(elf.section_data(&section).ok()?.0))
    };
    sections.iter().any(|name| search(name) == Some(true))
}
