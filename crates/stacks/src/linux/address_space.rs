//! The code that the process has loaded, as far as samples have met it. It unwinds copies of stacks, and names
//! their frames.

use super::module::{LoadedModule, Mapping};
use super::registers;
use crate::jit::JitCode;
use framehop::{CacheNative, FrameAddress, MayAllocateDuringUnwind, Unwinder, UnwinderNative};
use std::collections::HashMap;
use std::time::{Duration, Instant};
use timevar::host::{CodeBuilder, Location};

const MAX_FRAMES: usize = 1024;
const MAX_KNOWN_LOCATIONS: usize = 1 << 16;
/// A JIT's memory is trusted to stay its own for this long.
const MAPPINGS_LAST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct AddressSpace {
    mappings: Vec<Mapping>,
    mappings_read_at: Option<Instant>,
    /// Whether the mappings, and the perf map, have been read since the samples at hand were taken.
    are_mappings_fresh: bool,
    is_perf_map_fresh: bool,
    modules: Vec<LoadedModule>,
    unwinder: UnwinderNative<Vec<u8>, MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
    jit: JitCode,
    locations: HashMap<u64, Location>,
}

fn executable_mapping(line: &str) -> Option<Mapping> {
    let fields = Vec::from_iter(line.splitn(6, ' '));
    let [range, permissions, offset, _, _, ref path @ ..] = fields[..] else {
        return None;
    };
    let (number, (start, end)) = (
        |text| u64::from_str_radix(text, 16).ok(),
        range.split_once('-')?,
    );
    permissions.contains('x').then_some(())?;
    Some(Mapping {
        range: number(start)?..number(end)?,
        offset: number(offset)?,
        path: path.first().map_or("", |it| it.trim_start()).into(),
    })
}

/// A JIT's code has no file, or one that is only memory.
fn is_module(mapping: &Mapping) -> bool {
    let is_memory = ["/memfd:", "/dev/zero"]
        .iter()
        .any(|it| mapping.path.starts_with(it));
    (mapping.path.starts_with('/') && !is_memory) || mapping.path == "[vdso]"
}

impl AddressSpace {
    pub fn forget_unloaded_code(&mut self) {
        (self.are_mappings_fresh, self.is_perf_map_fresh) = (false, false);
        for gone in self.modules.extract_if(.., |it| !it.is_still_loaded()) {
            self.unwinder.remove_module(gone.range.start);
            self.locations.clear();
        }
        self.jit.take_reports();
    }

    /// The module that `address` is in, if that has been met.
    pub fn known_module(&self, address: u64) -> Option<&LoadedModule> {
        self.modules.iter().find(|it| it.range.contains(&address))
    }

    /// Reads the module with the code at `address`, if there is one and it has not been met.
    fn meet(&mut self, address: u64) {
        if self.known_module(address).is_some() {
            return;
        }
        let find =
            |mappings: &[Mapping]| mappings.iter().position(|it| it.range.contains(&address));
        let is_recent = self
            .mappings_read_at
            .is_some_and(|it| it.elapsed() < MAPPINGS_LAST);
        let is_jit =
            is_recent && find(&self.mappings).is_some_and(|it| !is_module(&self.mappings[it]));
        if !is_jit && !std::mem::replace(&mut self.are_mappings_fresh, true) {
            let text = std::fs::read("/proc/thread-self/maps").unwrap_or_default();
            self.mappings = String::from_utf8_lossy(&text)
                .lines()
                .filter_map(executable_mapping)
                .collect();
            self.mappings_read_at = Some(Instant::now());
        }
        if let Some(mapping) = find(&self.mappings)
            .map(|it| &self.mappings[it])
            .filter(|it| is_module(it))
        {
            let (mut module, tables) = LoadedModule::of(mapping);
            // A damaged file could claim to lie elsewhere, and would then be read again and again.
            match module.range.contains(&address) {
                true => tables
                    .into_iter()
                    .for_each(|it| self.unwinder.add_module(it)),
                false => module.range = mapping.range.clone(),
            }
            self.modules.push(module);
        }
    }

    /// An address within the current instruction of each frame, innermost first, and whether the last is the
    /// thread's start.
    pub fn walk(&mut self, registers: [u64; 4], stack: &[u8]) -> (Vec<u64>, bool) {
        let mut read = |address: u64| {
            let rest = stack.get(address.wrapping_sub(registers[1]) as usize..);
            rest.and_then(|it| it.first_chunk())
                .map(|it| u64::from_ne_bytes(*it))
                .ok_or(())
        };
        let mut frame = FrameAddress::from_instruction_pointer(registers[0]);
        let (mut registers, mut addresses) = (registers::for_unwinding(registers), Vec::new());
        while addresses.len() < MAX_FRAMES {
            let address = frame.address_for_lookup();
            self.meet(address);
            let is_in_module = self.known_module(address).is_some();
            // Code with no tables is unwound by its frame pointer, which may be something else.
            if !(is_in_module
                || addresses.is_empty()
                || self.mappings.iter().any(|it| it.range.contains(&address)))
            {
                break;
            }
            addresses.push(address);
            match self
                .unwinder
                .unwind_frame(frame, &mut registers, &mut self.cache, &mut read)
            {
                Ok(caller) => match caller.and_then(FrameAddress::from_return_address) {
                    Some(caller) => frame = caller,
                    None => return (addresses, is_in_module),
                },
                Err(_) => break,
            }
        }
        (addresses, false)
    }

    /// The frame at an address that `walk` gave.
    pub fn location(&mut self, address: u64, code: &mut CodeBuilder) -> Location {
        if let Some(known) = self.locations.get(&address) {
            return known.clone();
        }
        let Some(module) = self.known_module(address) else {
            if !std::mem::replace(&mut self.is_perf_map_fresh, true) {
                self.jit.read_perf_map();
            }
            return Location::named(self.jit.name_at(address).as_deref().unwrap_or("(unknown)"));
        };
        let file = module.identity.path.rsplit('/').next().unwrap_or_default();
        let name = module
            .symbol_at(address)
            .unwrap_or_else(|| format!("(unknown in {file})"));
        let location = Location {
            address: Some((
                code.module(&module.identity),
                address.wrapping_sub(module.bias),
            )),
            ..Location::named(&name)
        };
        if self.locations.len() == MAX_KNOWN_LOCATIONS {
            self.locations.clear();
        }
        self.locations.insert(address, location.clone());
        location
    }
}
