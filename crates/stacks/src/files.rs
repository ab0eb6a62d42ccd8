//! Finding the file that has a module's symbols and lines. A file counts only if it has the module's build id.

use elf::endian::AnyEndian;
use elf::note::Note;
use elf::{ElfStream, abi};
use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use timevar::host::Module;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

pub(crate) type Elf<R> = ElfStream<AnyEndian, R>;

/// Opening a pipe or a device could wait for ever.
pub(crate) fn open(path: &Path) -> Option<Elf<File>> {
    Elf::open_stream(File::open(path.is_file().then_some(path)?).ok()?).ok()
}

pub(crate) fn section<R: Read + Seek>(elf: &mut Elf<R>, name: &str) -> Option<(u64, Vec<u8>)> {
    let header = *elf.section_header_by_name(name).ok()??;
    let (bytes, compression) = elf.section_data(&header).ok()?;
    (compression.is_none() && !bytes.is_empty()).then(|| (header.sh_addr, bytes.to_vec()))
}

pub(crate) fn build_id<R: Read + Seek>(elf: &mut Elf<R>) -> Option<String> {
    let mut headers = elf.section_headers().clone();
    headers.retain(|it| it.sh_type == abi::SHT_NOTE);
    headers.iter().find_map(|header| {
        elf.section_data_as_notes(header)
            .ok()?
            .find_map(|note| match note {
                Note::GnuBuildId(id) => Some(id.0.iter().map(|it| format!("{it:02x}")).collect()),
                _ => None,
            })
    })
}

/// The build id of the ELF file at `path`, in hexadecimal.
pub fn build_id_of(path: &Path) -> Option<String> {
    build_id(&mut open(path)?)
}

/// The first file of `module` that has `wanted` as a section. It is looked for among `others`, at the module's
/// own path, and wherever gdb looks for a separate debug file.
pub fn with_section(module: &Module, wanted: &str, others: &[PathBuf]) -> Option<PathBuf> {
    let (path, id) = (Path::new(&module.path), &*module.build_id);
    let (first, rest) = id.split_at_checked(2)?;
    let mut places = others.to_vec();
    places.extend([
        path.into(),
        format!("{DEBUG_FOLDER}/.build-id/{first}/{rest}.debug").into(),
    ]);
    let link = open(path).and_then(|mut elf| section(&mut elf, ".gnu_debuglink"));
    let name = link
        .as_ref()
        .and_then(|it| CStr::from_bytes_until_nul(&it.1).ok()?.to_str().ok());
    if let Some((name, folder)) = name.zip(path.parent()) {
        let mirrored = format!("{DEBUG_FOLDER}{}", folder.display()).into();
        places.extend(
            [folder.into(), folder.join(".debug"), mirrored].map(|it: PathBuf| it.join(name)),
        );
    }
    let suits = |mut elf: Elf<File>| {
        let header = elf.section_header_by_name(wanted).ok().flatten();
        header.is_some_and(|it| it.sh_type != abi::SHT_NOBITS)
            && build_id(&mut elf).as_deref() == Some(id)
    };
    places
        .into_iter()
        .find(|place| open(place).is_some_and(suits))
}
