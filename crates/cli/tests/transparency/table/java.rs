//! The JVM, which refuses to start if it cannot follow an option. Each argument of `Main` is a step.

use crate::row::{Mode::*, Row, group, row};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    group("java", &[RunJit], vec![
        row("program", "java Main work").timed("java").under(&[Build, RunJit]),
        row("direct", "java Main work throw").direct().fails(1).says("thrown").timed("java"),
        row("full-path", "$(realpath $(command -v java)) Main work variables").says("null").timed("java"),
        row("javac", "echo 'class Empty {}' >Empty.java; echo '-g Empty.java' >flags; javac -J-Xss2m @flags").timed("java"),
        row("argument-file", r#"echo '"-Dword=two words" Main work' >flags; java @flags"#).says("worked").timed("java"),
        row("tool-options", "java Main work variables").after("export JAVA_TOOL_OPTIONS=-Dword=tool")
            .says("Picked up JAVA_TOOL_OPTIONS").timed("java"),
        row("launcher-options", "JDK_JAVA_OPTIONS='--limit-modules java.base' java Main work").says("Picked up JDK_JAVA"),
        row("bad-option", "java -XX:+NoSuchOption Main").fails(1).says("Unrecognized"),
        row("print-flags", "java -Xms16m -Xmx64m -XX:+PrintCommandLineFlags -version").says("MaxHeapSize"),
        row("interpreter", "java -Xint Main variables"),
        row("tiny-heap", "java -Xmx4m -XX:+UseSerialGC Main fill work"),
        row("tiny-metaspace", "java -XX:MaxMetaspaceSize=2m Main work"),
        row("limit-modules", "java --limit-modules java.base Main work"),
        row("class-sharing", "java -Xshare:on Main work"),
        row("class-archive", "java -Xshare:dump -XX:SharedClassListFile=/dev/null -XX:SharedArchiveFile=a.jsa >/dev/null")
            .varying(".jsa"),
        row("unwritable-tmpdir", "java -Djava.io.tmpdir=a.c/tmp Main work"),
        row("recorder-forbidden", "echo -XX:-FlightRecorder >flags; java -XX:-PrintWarnings -XX:VMOptionsFile=flags Main work"),
        row("own-counters", "echo -XX:+PerfDataSaveToFile -XX:PerfDataSaveFile=counters >flags; java @flags Main work
            test -s counters").varying("counters"),
        row("own-recording", "java -Xlog:jfr+startup=off -XX:StartFlightRecording=filename=own.jfr Main work; test -s own.jfr")
            .varying(".jfr"),
        row("own-time-zone", r#"java Zone; java Zone.java
            jar -J-Xint -c -f zone.jar -e Zone -C "$CLASSPATH" Zone.class; java -jar zone.jar; java -cp 'none:*' Zone"#)
            .says("Asia/Tokyo").varying(".jar"),
        row("given-time-zone", "java -Duser.timezone=Asia/Tokyo Zone").says("Asia/Tokyo").timed("java"),
        row("halt", "java -Djava.io.tmpdir=$TMPDIR Main work halt").fails(4).says("worked"),
        row("signal", "java Main work hook terminate").fails(143).says("hook ran").timed("java").under(&[Build, RunJit]),
        row("child", "java Main child").says("child ended with 0").timed("java"),
        row("file-size-limit", "ulimit -f 100; java -Djava.io.tmpdir=$TMPDIR Main work"),
        row("emptied-tmpdir", "rm -rf $TMPDIR/*; java Main work"),
    ])
}
