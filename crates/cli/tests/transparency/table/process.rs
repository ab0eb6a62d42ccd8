//! What any process inherits and passes back, whatever its program is.

use crate::row::{Mode::*, Row, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    group("process", &[Build, NoPtrace, Run, RunGcc, RunJit], vec![
        row("streams", "cat; echo said >&2; ls /proc/self/fd; exit 3").after("exec <a.h 7<a.c").fails(3).says("answer"),
        row("closed-streams", "sh -c 'for n in 0 1 2; do test -e /proc/$$/fd/$n || closed=$closed$n; done; echo $closed >closed'")
            .after("exec <&- >&- 2>&-").direct(),
        row("arguments", r#"printf '[%s]' '' -o -- 'two words' "$(printf '\377')""#).direct().says("[][-o][--]"),
        // The manual lists the variables that are left out here.
        row("environment", "env | grep -v -e ^TIMEVAR -e ^DOTNET_JitTimeLog -e ^CCACHE_DISABLE | sort").says("HOME=").under(&[Build, Run, RunGcc, RunJit]),
        row("ignored-signals", "grep -E '^Sig(Ign|Blk)' /proc/self/status").after("trap '' PIPE HUP INT USR1").direct().says("SigIgn"),
        row("limits", "umask; ulimit -a; nice; grep -E '^(NoNewPrivs|Seccomp|Cpus_allowed):' /proc/self/status")
            .after("umask 027; ulimit -S -n 200").says("0027"),
        row("file-size-limit", "echo ran").after("ulimit -f 1").says("ran"),
        row("missing-tmpdir", "echo ran").after("rmdir $TMPDIR").says("ran"),
        row("odd-tmpdir", "echo ran").after(r#"export TMPDIR="$TMPDIR/a b,c"; mkdir "$TMPDIR""#).says("ran"),
        row("killed", "echo ran; kill -KILL $$").dies_of(libc::SIGKILL).says("ran"),
        row("real-time-signal", "echo ran; kill -40 $$").dies_of(40).says("ran"),
        row("broken-pipe", "{ yes || echo $? >status; } | head -1").says("y"),
        row("script-without-interpreter", "./bare").after("echo 'echo ran' >bare; chmod +x bare").direct().says("ran"),
        row("debugger", "gcc -g main.c a.c -o program; gdb -nx -batch -ex 'break answer' -ex run ./program")
            .says("Breakpoint 1, answer").under(&[Build, RunGcc]),
    ])
}
