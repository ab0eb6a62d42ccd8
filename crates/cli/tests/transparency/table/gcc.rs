//! GCC's compilers, which get a plugin.

use crate::row::{Mode::*, Row, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    group("gcc", &[Build, RunGcc], vec![
        row("program", "gcc-12 -O2 -g main.c a.c -o program; ./program")
            .says("42").timed("cc1").under(&[Build, RunGcc, NoPtrace]),
        row("direct", "gcc -Wall -c warns.c").direct().says("unused variable").timed("cc1"),
        row("version-11", "gcc-11 -O2 -g3 -c a.c; g++-11 -g -c shapes.cc").timed("cc1").timed("cc1plus"),
        row("c++", "g++ -O2 -g -pipe -c shapes.cc").timed("cc1plus"),
        row("fortran", "gfortran -O1 -g sums.f90 -o program; ./program").says("55").timed("f951"),
        row("lto", "gcc -O2 -flto=2 -flto-partition=max main.c a.c -o program; ./program")
            .timed("ltrans").under(&[Build, RunGcc, NoPtrace]),
        row("lto-objects", "gcc-11 -O2 -flto -frandom-seed=1 -fPIC -c a.c; gcc-11 -flto -shared a.o -o a.so")
            .timed("cc1").timed("ltrans"),
        row("make", "make -j2 -s CC=gcc; ./program").timed("cc1"),
        row("header-made-and-used", "g++ -x c++-header shapes.h; g++ -H -Winvalid-pch -c shapes.cc")
            .says("! shapes.h.gch").varying(".gch"),
        row("modules", "g++ -std=c++20 -fmodules-ts -c -x c++ twice.cppm imports.cc").varying(".gcm"),
        row("address-sanitizer", "gcc -fsanitize=address main.c a.c -o program; ./program").timed("cc1"),
        row("leak-found", "gcc -fsanitize=address leaks.c -o program; ./program 2>&1 | grep SUMMARY").says("leaked"),
        row("sanitizer-through-loader", r"gcc -fsanitize=address main.c a.c -o program
            $(readelf -l program | sed -n 's/.*interpreter: \(.*\)]/\1/p') ./program").says("42"),
        row("coverage", "gcc --coverage -frandom-seed=1 main.c a.c -o program; ./program"),
        row("record-switches", "gcc -O1 -frecord-gcc-switches -c a.c; grep -q GCC.command.line a.o"),
        row("verbose-asm", "gcc -S -fverbose-asm a.c; grep -q 'options passed' a.s")
            .under(&[Build, RunGcc, NoPtrace]),
        row("optimization-record", "gcc -O2 -fsave-optimization-record -c a.c; gunzip *.json.gz").varying(".json"),
        row("verbose", "gcc -v -S a.c").says("cc1 -quiet"),
        row("dry-run", "gcc -### -pipe -c a.c").says("cc1"),
        row("search-paths", "gcc -print-prog-name=cc1; gcc -print-search-dirs").says("programs:"),
        row("not-quiet", "gcc -Q -S a.c 2>log; sed '/^Time variable/,$d; s/{[^}]*}//g' log; rm log").says("answer"),
        row("list-options", "gcc -Q -O2 --help=common -S -o help.s").says("-fplugin"),
        row("dependencies", "gcc -MD -MP -c a.c; gcc -MM main.c; gcc -E a.c").says("main.o:").timed("cc1"),
        row("save-temps", "gcc -save-temps -g -c a.c; test -s a.i"),
        row("dumps", "gcc -O1 -fdump-tree-optimized -fstack-usage -fdump-passes -c a.c").says("tree-cfg"),
        row("error", "gcc -c wrong.c").fails(1).says("expected expression"),
        row("warning-as-error", "gcc -Wall -Werror -fdiagnostics-format=json -c warns.c").fails(1).says("unused"),
        // GCC cannot do without this pass. The backtrace is left out, since it has addresses.
        row("crash", r"gcc -fdisable-tree-cfg -S a.c 2>log || echo $?; grep -vP '^(0x|\t)' log; rm log")
            .says("internal compiler error"),
        // The compiler has loaded the plugin by the time that it opens the pipe.
        row("abort", r"mkfifo pipe.c; gcc -S pipe.c 2>log & exec 3>pipe.c; kill -ABRT $(cat /proc/$!/task/$!/children)
            wait $! || echo $?; grep -vP '^(0x|\t)' log; rm log").says("internal compiler error").timed("cc1"),
        row("hardened", "gcc -O2 -g3 -fno-builtin-memcmp -fstack-protector-strong -fcf-protection -ffile-prefix-map=a=b -c a.c")
            .timed("cc1"),
        row("response-files", r#"echo "-c '-DWORD=\"two words\"' @inner" >outer; echo 'a.c -o a\ b.o' >inner
            gcc @outer"#).timed("cc1"),
        row("recording-in-response-file", "echo -fverbose-asm >flags; gcc -S @flags a.c; grep -q 'options passed' a.s"),
        row("specs", r"printf '*cc1:\n+ -fverbose-asm\n' >specs; gcc -specs=specs -S a.c; grep -q 'options passed' a.s"),
        row("own-compiler", r#"mkdir bin; printf '#!/bin/sh\necho "$@"; exec %s "$@"' $(gcc -print-prog-name=cc1) >bin/cc1
            chmod +x bin/cc1; gcc -Bbin -S a.c; COMPILER_PATH=bin gcc -S main.c"#).says("-quiet"),
        row("stdin-to-stdout", "gcc -xc -S -o - - <a.c").says("answer:"),
        row("ccache", "ccache gcc -c a.c; ccache gcc -c a.c; ccache --print-stats | grep cache_hit")
            .says("direct_cache_hit\t1").timed("cc1").under(&[Build]),
        row("file-size-limit", "ulimit -f 2; gcc -S a.c"),
        row("memory-limit", "ulimit -v 100000; gcc -c a.c"),
        row("few-descriptors", "ulimit -n 6; gcc -S a.c"),
        row("clean-environment", "env -i PATH=/usr/bin gcc -c a.c"),
        row("closed-streams", "gcc -c a.c <&- >&- 2>&-"),
        row("emptied-tmpdir", "gcc -c a.c; rm -rf $TMPDIR/*; gcc -c main.c"),
    ])
}
