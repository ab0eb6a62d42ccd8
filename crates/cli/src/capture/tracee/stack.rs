//! Adding arguments and variables to a program that has been loaded and has not yet run.
//!
//! At that point they are only a table at the top of its stack: the number of arguments, their
//! addresses, a zero, the addresses of the variables, a zero, and the kernel's pairs of auxiliary
//! values, which end in a pair of zeros. A longer copy of the table is written below it, and the stack
//! pointer is moved there. `/proc` still shows the original command line.
//!
//! Invariant: moving the pointer is the last step, so after any failure the program runs as it was.

use super::Additions;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

const WORD: u64 = 8;
const STACK_ALIGNMENT: u64 = 16;

/// The entries of `width` words up to the first that begins with zero, which is read and left out.
fn read_list(table: &mut impl Read, width: usize) -> io::Result<Vec<u64>> {
    let mut words = Vec::new();
    loop {
        for _ in 0..width {
            let mut bytes = [0; WORD as usize];
            table.read_exact(&mut bytes)?;
            words.push(u64::from_ne_bytes(bytes));
        }
        if words[words.len() - width] == 0 {
            words.truncate(words.len() - width);
            return Ok(words);
        }
    }
}

/// Whether the text at `address` begins with `prefix`.
fn begins_with(memory: &File, address: u64, prefix: &str) -> bool {
    let mut text = vec![0; prefix.len()];
    memory.read_exact_at(&mut text, address).is_ok() && text == prefix.as_bytes()
}

/// Gives the address of the new table.
pub fn write_table(mut memory: &File, old: u64, additions: &Additions) -> io::Result<u64> {
    memory.seek(SeekFrom::Start(old + WORD))?;
    let mut table = BufReader::new(memory);
    let arguments = read_list(&mut table, 1)?;
    let (mut variables, auxiliary) = (read_list(&mut table, 1)?, read_list(&mut table, 2)?);
    let split = arguments.split_at_checked(additions.position);
    let (before, after) = split.ok_or(io::ErrorKind::InvalidData)?;
    let mut lowest = old;
    let mut store = |text: &OsString| {
        let bytes = [text.as_encoded_bytes(), &[0]].concat();
        lowest -= bytes.len() as u64;
        memory.write_all_at(&bytes, lowest).map(|()| lowest)
    };
    let added: io::Result<Vec<u64>> = additions.arguments.iter().map(&mut store).collect();
    let arguments = [before, &added?, after].concat();
    for (name, value) in &additions.variables {
        let prefix = format!("{name}=");
        let address = store(&OsString::from_iter([prefix.as_ref(), value.as_os_str()]))?;
        let mut earlier = variables.iter_mut();
        match earlier.find(|text| begins_with(memory, **text, &prefix)) {
            Some(earlier) => *earlier = address,
            None => variables.push(address),
        }
    }
    let count = [arguments.len() as u64];
    let words = [
        &count[..],
        &arguments,
        &[0],
        &variables,
        &[0],
        &auxiliary,
        &[0, 0],
    ]
    .concat();
    let new = (lowest - WORD * words.len() as u64) / STACK_ALIGNMENT * STACK_ALIGNMENT;
    let bytes = Vec::from_iter(words.into_iter().flat_map(u64::to_ne_bytes));
    memory.write_all_at(&bytes, new).map(|()| new)
}
