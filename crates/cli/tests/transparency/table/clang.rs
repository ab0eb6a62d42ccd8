//! clang, which is asked for a trace. Before version 16 it can put one only beside its output.

use crate::row::{Mode::*, Row, for_each_llvm, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    for_each_llvm(group("clang-{V}", &[Build], vec![
        row("object", "clang-{V} -Werror -O2 -g -c a.c").timed("clang").under(&[Build, RunGcc, NoPtrace]),
        row("direct", "clang++-{V} -Werror -g -c shapes.cc").direct().timed("clang"),
        row("program", "clang-{V} -Werror main.c a.c -o program; ./program").says("42").timed("clang"),
        row("not-compiling", "for flag in -E -M -fsyntax-only --analyze; do clang-{V} -Werror $flag a.c; done
            echo nop >code.S; clang-{V} -Werror -c code.S"),
        row("odd-outputs", "clang-{V} -S a.c -o -; clang-{V} -c a.c -o /dev/null; clang-{V} -c a.c --output=b.o
            echo mine >a.json; clang-{V} -c a.c; mkdir in; clang-{V} -working-directory=$PWD/in -c ../a.c"),
        row("separate-assembler", "clang-{V} -fno-integrated-as -c a.c -o a.o"),
        row("own-trace", "clang-{V} -ftime-trace -c a.c 2>/dev/null; test -s a.json").varying(".json").timed("clang"),

        row("msvc", "clang-{V} --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible -g -c a.c"),
        row("cl", "clang-{V} --driver-mode=cl /Brepro /WX /Z7 /c a.c
            ln -s $(command -v clang-{V}) ./clang-cl; ./clang-cl /Brepro /Z7 /c /Fob.obj a.c"),
        row("mingw", "clang-{V} --target=x86_64-w64-mingw32 -g -c a.c
            clang-{V} --target=x86_64-w64-mingw32 -g -gcodeview -c a.c -o b.o"),
        row("darwin", "RC_DEBUG_OPTIONS=1 clang-{V} --target=arm64-apple-macos11 -g -c a.c; grep -q -e --target a.o"),
        row("wasm", "clang-{V} --target=wasm32 -g -c a.c"),
        row("aarch64", "clang-{V} --target=aarch64-linux-gnu -O2 -g -c a.c").timed("clang"),

        row("header-made-and-used", "clang++-{V} -x c++-header shapes.h -o shapes.pch
            clang++-{V} -Werror -include-pch shapes.pch -c shapes.cc").timed("clang"),
        row("header-beside-source", "mkdir in; cp -p a.h in; clang-{V} -c in/a.h; clang-{V} -include in/a.h -c a.c"),
        row("standard-modules", "clang++-{V} -std=c++20 --precompile twice.cppm
            clang++-{V} -std=c++20 -fprebuilt-module-path=. -c imports.cc twice.pcm"),
        row("header-modules", r#"echo 'module a { header "a.h" }' >module.modulemap
            clang-{V} -fmodules -fmodules-cache-path=cache -c a.c; ls cache/*/a-*.pcm"#)
            .varying(".pcm").varying(".idx"),
        row("sanitizers", "clang-{V} -fsanitize=address,undefined main.c a.c -o program; ./program").timed("clang"),

        row("record-command-line", "clang-{V} -g -grecord-command-line -c a.c; grep -q -e -grecord a.o
            clang-{V} -frecord-gcc-switches -c main.c; grep -q GCC.command.line main.o"),
        row("database", "clang-{V} -MJ entry.json -MD -c a.c; grep -q arguments entry.json"),
        row("embed-bitcode", "clang-{V} -fembed-bitcode -c a.c; grep -q llvmcmd a.o"),
        row("verbose", "clang-{V} -v -c a.c; clang-{V} -### -c a.c").says("-cc1"),
        row("print-options", "CC_PRINT_OPTIONS=1 CC_PRINT_OPTIONS_FILE=log clang-{V} -c a.c; grep -q cc1 log"),
        row("save-temps", "clang-{V} -save-temps -gsplit-dwarf -g -c a.c; test -s a.bc"),
        row("error", "clang-{V} -c wrong.c || clang-{V} -Wall -Werror -c warns.c").fails(1).says("unused variable"),
        // Only the lines that quote the command are kept, since the backtrace has addresses.
        // clang lists its arguments when it crashes, and the manual says that ours is among them.
        row("crash", "echo '#pragma clang __debug crash' >crash.c; export LLVM_DISABLE_SYMBOLIZATION=1
            clang-{V} -fno-crash-diagnostics -c crash.c 2>log || echo $?; grep -e arguments -e error: log | sed 's/ -Xclang -ftime-trace[^ ]*//'; rm log")
            .says("Program arguments"),

        row("response-files", r#"printf '\357\273\277-c @inner' >outer; echo "a.c -o 'a b.o'" >inner
            clang-{V} -Werror @outer"#),
        row("recording-in-response-file", r#"echo '-g "-grecord-command"-line' >inner; echo @inner >outer
            clang-{V} @outer -c a.c; grep -q -e -grecord a.o"#),
        row("configuration-file", "echo -frecord-command-line >my.cfg; clang-{V} --config ./my.cfg -c a.c
            grep -q GCC.command.line a.o"),
        row("override-options", "CCC_OVERRIDE_OPTIONS=+-frecord-command-line clang-{V} -c a.c").says("Adding argument"),
        row("xclang", "clang-{V} -Xclang -fembed-bitcode=all -c a.c; grep -q llvmcmd a.o"),
        row("stdin", "clang-{V} -Werror -xc -c - <a.c; clang-{V} -Werror -c -- main.c"),
        row("ccache", "ccache clang-{V} -c a.c; ccache clang-{V} -c a.c; ccache --print-stats | grep cache_hit")
            .says("direct_cache_hit\t1").timed("clang"),

        row("file-size-limit", "ulimit -f 3; clang-{V} -c a.c"),
        row("bare-process", "ulimit -v 1000000; env -i $(command -v clang-{V}) -c a.c <&- >&- 2>&-"),
        row("emptied-tmpdir", "clang-{V} -c a.c; rm -rf $TMPDIR/*; clang-{V} -c main.c"),
    ]))
}
