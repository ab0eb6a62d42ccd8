//! lld, which is one file with five drivers that each know other flags.

use crate::row::{Mode::*, Row, for_each_llvm, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    for_each_llvm(group("lld-{V}", &[Build], vec![
        row("elf", "clang-{V} -c a.c; ld.lld-{V} --fatal-warnings --build-id -Map=map --dependency-file=a.d -shared a.o -o a.so")
            .timed("lld"),
        row("lto", "ld.lld-{V} --version; for kind in thin full; do
                clang-{V} -O2 -flto=$kind -fuse-ld=lld -Wl,--gc-sections main.c a.c -o $kind; ./$kind
            done").says("42").timed("lld"),
        row("through-gcc", "mkdir bin; ln -s $(command -v ld.lld-{V}) bin/ld.lld
            gcc -Bbin -fuse-ld=lld main.c a.c -o program; ./program").timed("lld").timed("cc1"),
        row("mingw", "clang-{V} --target=x86_64-w64-mingw32 -c a.c
            ld.lld-{V} -m i386pep --no-insert-timestamp -e answer a.o -o a.exe"),
        row("mingw-in-response-file", "clang-{V} --target=x86_64-w64-mingw32 -c a.c; echo '-m i386pep' >flags
            ld.lld-{V} @flags --no-insert-timestamp -e answer a.o -o a.exe"),
        row("link", "clang-{V} --driver-mode=cl /Brepro /Zl /c a.c
            lld-link-{V} /Brepro /WX /debug /dll /noentry a.obj /out:a.dll"),
        row("darwin", "clang-{V} --target=arm64-apple-macos11 -c a.c
            ld64.lld-{V} -arch arm64 -platform_version macos 11 11 -dylib a.o -o a.dylib"),
        row("wasm", "clang-{V} --target=wasm32 -c a.c; wasm-ld-{V} --no-entry --export-all a.o -o a.wasm"),
        row("flavor", "clang-{V} -c a.c; lld-{V} -flavor gnu -shared a.o -o a.so
            clang-{V} --target=wasm32 -c a.c; ld.lld-{V} -flavor wasm --no-entry a.o -o a.wasm").timed("lld"),
        row("reproduce", "clang-{V} -c a.c; echo --reproduce=flag.tar >flags; ld.lld-{V} @flags -shared a.o -o a.so
            LLD_REPRODUCE=variable.tar ld.lld-{V} -shared a.o -o a.so; test -s flag.tar -a -s variable.tar"),
        row("own-trace", "clang-{V} -c a.c; echo --time-trace >flags; ld.lld-{V} @flags -shared a.o -o a.so
            test -s a.so.time-trace").varying(".time-trace"),
        row("error", "clang-{V} -c main.c; ld.lld-{V} -v main.o -o program").fails(1).says("undefined symbol"),
        row("limits", "clang-{V} -c a.c; rm -rf $TMPDIR/*; ulimit -f 4; ld.lld-{V} -r a.o -o b.o"),
    ]))
}
