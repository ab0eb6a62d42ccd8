//! One loaded program or library: where it lies, its symbols, and its tables for unwinding.
//!
//! Files are read and not mapped, because a mapped file that someone cuts short would kill the host.

use super::memory;
use crate::files::{self, Elf};
use crate::names::readable_name;
use elf::abi;
use framehop::ExplicitModuleSectionInfo;
use std::io::{Cursor, Read, Seek};
use std::ops::Range;
use std::path::Path;
use timevar::host::Module;

/// An executable range of addresses, as `/proc/self/maps` lists it.
#[derive(Clone)]
pub struct Mapping {
    pub range: Range<u64>,
    pub offset: u64,
    pub path: String,
}

/// The headers and the build id lie within this much of a module's start.
const HEAD_BYTES: usize = 1024;

#[derive(Default)]
pub struct LoadedModule {
    pub identity: Module,
    /// All of it, with its data.
    pub range: Range<u64>,
    /// What is added to the addresses in its file.
    pub bias: u64,
    head: Vec<u8>,
    /// The start and the size of each, and the offset of its name, in order.
    symbols: Vec<(u64, u64, u32)>,
    names: Vec<u8>,
}

pub type UnwindTables = framehop::Module<Vec<u8>>;

fn head_at(address: u64) -> Vec<u8> {
    memory::read(address, &mut [0; HEAD_BYTES]).to_vec()
}

impl LoadedModule {
    /// A file that cannot be read gives a module with only a name.
    pub fn of(mapping: &Mapping) -> (Self, Option<UnwindTables>) {
        let path = mapping.path.trim_end_matches(" (deleted)");
        let mut module = Self {
            identity: Module {
                path: path.into(),
                build_id: String::new(),
            },
            range: mapping.range.clone(),
            ..Self::default()
        };
        // A program that has been replaced on the disk can still be read by this name.
        let own = Path::new("/proc/thread-self/exe");
        let is_own = own
            .read_link()
            .is_ok_and(|it| it == Path::new(&mapping.path));
        let tables = if path == "[vdso]" {
            let mut bytes = vec![0; (mapping.range.end - mapping.range.start) as usize];
            let elf = Elf::open_stream(Cursor::new(memory::read(mapping.range.start, &mut bytes)));
            elf.ok().and_then(|elf| module.read(elf, mapping))
        } else {
            let elf = files::open(if is_own {
                own
            } else {
                Path::new(&mapping.path)
            });
            elf.and_then(|elf| module.read(elf, mapping))
        };
        module.head = head_at(module.range.start);
        (module, tables)
    }

    fn read<R: Read + Seek>(&mut self, mut elf: Elf<R>, mapping: &Mapping) -> Option<UnwindTables> {
        let loads = || elf.segments().iter().filter(|it| it.p_type == abi::PT_LOAD);
        let code = loads().find(|it| {
            it.p_flags & abi::PF_X != 0 && mapping.offset < it.p_offset.saturating_add(it.p_filesz)
        })?;
        let mapped_at = code
            .p_vaddr
            .wrapping_sub(code.p_offset)
            .wrapping_add(mapping.offset);
        let bias = mapping.range.start.wrapping_sub(mapped_at);
        let first = loads().map(|it| it.p_vaddr).min()?;
        let end = loads()
            .map(|it| it.p_vaddr.saturating_add(it.p_memsz))
            .max()?;
        (self.bias, self.range) = (bias, first.wrapping_add(bias)..end.wrapping_add(bias));
        // The last page of the code may reach past the last segment.
        self.range.end = self.range.end.max(mapping.range.end);
        self.identity.build_id = files::build_id(&mut elf).unwrap_or_default();
        let debug_file = || files::open(&files::with_section(&self.identity, ".symtab", &[])?);
        (self.symbols, self.names) = symbols(&mut elf, abi::SHT_SYMTAB)
            .or_else(|| symbols(&mut debug_file()?, abi::SHT_SYMTAB))
            .or_else(|| symbols(&mut elf, abi::SHT_DYNSYM))
            .unwrap_or_default();
        let mut section = |name| {
            let found = files::section(&mut elf, name);
            found
                .map(|(at, bytes)| (at..at + bytes.len() as u64, bytes))
                .unzip()
        };
        let (eh_frame_svma, eh_frame) = section(".eh_frame");
        let (eh_frame_hdr_svma, eh_frame_hdr) = section(".eh_frame_hdr");
        let sections = ExplicitModuleSectionInfo {
            base_svma: first,
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            ..Default::default()
        };
        Some(UnwindTables::new(
            String::new(),
            self.range.clone(),
            self.range.start,
            sections,
        ))
    }

    /// Asking the loader would take its lock, which a `fork` at that moment would leave held in the child.
    pub fn is_still_loaded(&self) -> bool {
        head_at(self.range.start) == self.head
    }

    /// The name of the function or the variable that `address` is in.
    pub fn symbol_at(&self, address: u64) -> Option<String> {
        let address = address.wrapping_sub(self.bias);
        let &(start, size, name) =
            self.symbols[..self.symbols.partition_point(|it| it.0 <= address)].last()?;
        let name = self
            .names
            .get(name as usize..)?
            .split(|&it| it == 0)
            .next()?;
        (address - start < size).then(|| readable_name(&String::from_utf8_lossy(name)))
    }
}

type Symbols = (Vec<(u64, u64, u32)>, Vec<u8>);

fn symbols<R: Read + Seek>(elf: &mut Elf<R>, kind: u32) -> Option<Symbols> {
    let headers = elf.section_headers();
    let strings = *headers.get(headers.iter().find(|it| it.sh_type == kind)?.sh_link as usize)?;
    let names = elf.section_data(&strings).ok()?.0.to_vec();
    let table = if kind == abi::SHT_SYMTAB {
        elf.symbol_table()
    } else {
        elf.dynamic_symbol_table()
    };
    let kinds = [abi::STT_FUNC, abi::STT_GNU_IFUNC, abi::STT_OBJECT];
    let named =
        (table.ok()??.0.iter()).filter(|it| kinds.contains(&it.st_symtype()) && !it.is_undefined());
    let mut all = Vec::from_iter(
        named
            .filter(|it| it.st_size > 0)
            .map(|it| (it.st_value, it.st_size, it.st_name)),
    );
    // Of several names for one function, the one with the fewest underscores is the one that people know.
    let underscores = |name: u32| {
        names
            .iter()
            .skip(name as usize)
            .take_while(|&&it| it == b'_')
            .count()
    };
    all.sort_unstable_by(|a, b| {
        a.0.cmp(&b.0)
            .then_with(|| underscores(a.2).cmp(&underscores(b.2)))
    });
    all.dedup_by_key(|it| it.0);
    Some((all, names))
}
