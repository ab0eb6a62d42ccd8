//! Go, whose programs have many threads, take many signals, and call `exec` from any thread.

use crate::row::{Mode::*, Row, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    group("go", &[Build], vec![
        row("program", "go build -o program threads.go; ./program").says("sum").under(&[Build, NoPtrace]),
        row("exec-from-thread", "go build -o program threads.go; ./program /bin/sh -c 'echo replaced; exit 7'")
            .fails(7).says("replaced"),
        row("error", "echo 'package main; func main() { x := 1 }' >wrong.go; go build wrong.go || exit 9")
            .fails(9).says("not used"),
        row("cgo", "CC=$(command -v gcc) go build -o program calls_c.go; ./program").says("42").timed("cc1").under(&[Build, RunGcc]),
    ])
}
