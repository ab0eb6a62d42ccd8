//! Node. Each argument of `program.js` is a step, and `work` gives its JIT something to compile.

use crate::row::{Mode::*, Row, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    group("node", &[RunJit], vec![
        row("program", "node program.js work").timed("node").under(&[Build, RunJit]),
        row("direct", "node program.js work").direct().timed("node"),
        row("eval-and-stdin", "node -p 6*7; echo 'console.log(process.argv.length)' | node -; node --version").says("42"),
        row("exit", "node program.js work exit").fails(3).says("worked").timed("node"),
        row("exception", "node program.js throw").fails(1).says("Error: thrown").under(&[RunJit, RunDeopts]),
        row("bad-option", "node --no-such-option").fails(9).says("bad option"),
        row("sees-no-options", "node program.js options").says("[] undefined").under(&[RunJit, RunDeopts]),
        row("sees-own-options", "node --no-warnings program.js work options")
            .after("export NODE_OPTIONS=--max-old-space-size=200").says("--no-warnings").timed("node").under(&[RunJit, RunDeopts]),
        row("sees-no-listeners", "node program.js listeners").says("SIGTERM 0"),
        row("sees-the-same-flags", "node -p 'v8.cachedDataVersionTag() + ` ${util.types.isProxy(fs.openSync)}`'").says(" false"),
        row("own-preload", "echo 'console.log(`preloaded`)' >first.js; NODE_OPTIONS='-r ./first.js' node program.js work")
            .says("preloaded"),
        row("worker", "node program.js worker").says("worked").timed("node").under(&[RunJit, RunDeopts]),
        row("worker-with-arguments", "node program.js workerWithArguments").says("--no-warnings").under(&[RunJit, RunDeopts]),
        row("worker-with-variable", "node program.js workerWithVariable").says("--enable-source-maps").under(&[RunJit, RunDeopts]),
        row("worker-with-no-variables", "node program.js workerWithNoVariables").says("[] undefined").under(&[RunJit, RunDeopts]),
        row("deoptimised", "node program.js deoptimise").says("deoptimised").timed("node").under(&[RunJit, RunDeopts]),
        row("deoptimised-with-no-descriptors", "ulimit -n 5000; node program.js useUpDescriptors deoptimise").says("deoptimised").under(&[RunDeopts]),
        row("deoptimised-with-few-descriptors", "ulimit -n 100; node program.js useUpDescriptors deoptimise").says("deoptimised").under(&[RunDeopts]),
        row("deoptimised-with-no-tmpdir", r#"node -e 'for (const name of fs.readdirSync(os.tmpdir())) fs.rmSync(`${os.tmpdir()}/${name}`, { recursive: true })
            require("./program.js")' - deoptimise"#).says("deoptimised").under(&[RunDeopts]),
        row("becomes-another-user", r#"node -e 'require("./program.js"); if (process.getuid() === 0) process.setuid(65534)' - deoptimise"#).says("deoptimised").under(&[RunJit, RunDeopts]),
        row("own-deoptimisations", "node --trace-deopt program.js deoptimise | grep -om1 bailout").says("bailout").under(&[RunDeopts]),
        row("own-optimisations", "node --trace-opt program.js work | grep -om1 compiling").says("compiling").under(&[RunDeopts]),
        row("own-flags-from-code", r#"node -e 'v8.setFlagsFromString("--trace-deopt"); require("./program.js")' - deoptimise | grep -om1 bailout"#)
            .says("bailout").under(&[RunDeopts]),
        row("own-log", "node --log-code --logfile=mine.log --no-logfile-per-isolate program.js work").varying(".log").under(&[RunDeopts]),
        row("child-inherits-no-log", r#"node -p 'String(child_process.execSync("ls /proc/self/fd"))'"#).says("2").under(&[RunDeopts]),
        row("fork", "node program.js fork").says("child ended with 3").timed("node").under(&[Build, RunJit, RunDeopts]),
        row("cluster", "node program.js cluster").says("child ended with 3").timed("node").under(&[RunJit, RunDeopts]),
        row("own-trace", "node --trace-event-categories node.perf program.js work; ! grep -q turbofan node_trace.1.log || exit 1
            test -s node_trace.1.log").varying(".log"),
        row("own-trace-in-variable", "NODE_OPTIONS=--trace-events-enabled node program.js work; test -s node_trace.1.log")
            .varying(".log"),
        row("own-trace-from-code", "node program.js trace work; test -s node_trace.1.log").varying(".log"),
        row("permissions", "flag=$(node --help | grep -om1 -E -e '--(experimental-)?permission')
            node --no-warnings $flag --allow-fs-read=* program.js work").says("worked"),
        row("own-pool-size", r#"node -e 'process.env.UV_THREADPOOL_SIZE = 9; const before = fs.readdirSync("/proc/self/task").length
            fs.stat(".", () => console.log(fs.readdirSync("/proc/self/task").length - before))'"#).says("9"),
        row("blocked-pool", r#"mkfifo pipe; UV_THREADPOOL_SIZE=1 node -e 'fs.readFile("pipe", "utf8", (_, text) => console.log(text))
            setTimeout(() => fs.writeFileSync("pipe", "sent"), 700)'"#).says("sent"),
        row("replaced-functions", r#"node -e 'let calls = 0; for (const name of Object.keys(fs)) if (name.endsWith("Sync")) fs[name] = () => calls++
            setTimeout(() => { const seen = calls; process.exit(seen ? 1 : 0) }, 700)'; echo ended"#).says("ended").under(&[RunJit, RunDeopts]),
        row("empties-tmpdir-itself", r#"node -e 'for (const name of fs.readdirSync(os.tmpdir())) fs.rmSync(`${os.tmpdir()}/${name}`, { recursive: true })'
            echo ended"#).says("ended"),
        row("jitless", "node --jitless -p 6*7").says("42"),
        row("signal", "exec node program.js work terminate").dies_of(libc::SIGTERM).says("worked").under(&[Build, RunJit]),
        row("signal-while-busy", "exec node program.js interrupt spin").dies_of(libc::SIGINT).says("interrupting"),
        row("signal-handled", "node program.js work handle terminate").fails(5).says("handled 1").timed("node"),
        row("signal-raised-again", "exec node program.js raiseAgain terminate").dies_of(libc::SIGTERM).says("last listener"),
        row("file-size-limit", "ulimit -f 1; node program.js work"),
        row("bare-process", "env -i $(command -v node) program.js work <&- 2>&-"),
        row("emptied-tmpdir", "rm -rf $TMPDIR/*; node program.js work"),
    ])
}
